//! `understudy report`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use harness::{
    report,
    results::{Exploration, Proof, ResultFile},
    run::{FINDINGS, OutDir},
};

use super::{
    Exit, Problem, explore,
    publish::{point_at, publish, write_all},
};

#[derive(Args)]
pub struct ReportArgs {
    /// The folder that a command wrote, or those of all its shards
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Merge the shards into this folder, and exit as one whole run would have
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

enum Stored {
    Rows(ResultFile),
    Search(Box<Exploration>),
    Proof(Box<Proof>),
}

fn read(folder: &Path) -> Result<Stored, Problem> {
    let path = folder.join(report::RESULT);
    let refuse = |why: String| Problem::bad_input(format!("cannot read {}: {why}", path.display()));
    let text = fs::read_to_string(&path).map_err(|error| refuse(error.to_string()))?;
    match Exploration::parse(&text) {
        _ if let Some(proof) = Proof::parse(&text) => proof.map(Box::new).map(Stored::Proof),
        Some(search) => search.map(Box::new).map(Stored::Search),
        None => ResultFile::parse(&text).map(Stored::Rows),
    }
    .map_err(refuse)
}

pub fn report(args: &ReportArgs) -> Result<Exit, Problem> {
    let ([folder], None) = (&args.folders[..], &args.out) else { return merge(args) };
    match read(folder)? {
        Stored::Search(search) => write_all(report::explored::render(&search)?, folder)?,
        Stored::Proof(proof) => write_all(report::proved::render(&proof)?, folder)?,
        Stored::Rows(file) => write_all(report::render(&file)?, folder)?,
    }
    point_at(folder);
    Ok(Exit::Success)
}

fn merge(ReportArgs { folders, out }: &ReportArgs) -> Result<Exit, Problem> {
    let refuse = |why: String| Problem::bad_input(format!("cannot merge: {why}"));
    let (mut runs, mut searches) = (Vec::new(), Vec::new());
    for folder in folders {
        if out
            .as_ref()
            .is_some_and(|out| out.canonicalize().is_ok_and(|out| folder.canonicalize().is_ok_and(|own| own == out)))
        {
            return Err(refuse(format!("--out would replace the shard in {}", folder.display())));
        }
        match read(folder)? {
            Stored::Proof(_) => {
                return Err(refuse(format!("{} is from `prove`, which has no shards", folder.display())));
            }
            Stored::Rows(file) => runs.push((folder.display().to_string(), file)),
            Stored::Search(search) => searches.push((folder.display().to_string(), *search)),
        }
    }
    match (runs.first(), searches.first()) {
        (Some((run, _)), Some((search, _))) => Err(refuse(format!("{run} and {search} are from different commands"))),
        (Some(_), None) => {
            let whole = ResultFile::merge(&runs).map_err(refuse)?;
            publish(&whole, OutDir::claim(out.as_deref())?.path(), false)
        }
        (None, _) => {
            let whole = Exploration::merge(searches, FINDINGS).map_err(refuse)?;
            explore::publish(&whole, OutDir::claim(out.as_deref())?.path(), false)
        }
    }
}
