//! `understudy report`, and the writing of a run's reports.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use harness::{
    Error, report,
    results::{Exploration, ResultFile},
    run::{FINDINGS, OutDir, write_whole},
};

use super::{Exit, Problem, common, explore, print};

#[derive(Args)]
pub struct ReportArgs {
    /// The folder that a run, a comparison or a search wrote, or those of all its shards
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Merge the shards into this folder, and exit as one whole run would have
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

enum Stored {
    Rows(ResultFile),
    Search(Box<Exploration>),
}

fn read(folder: &Path) -> Result<Stored, Problem> {
    let path = folder.join(report::RESULT);
    let refuse = |why: String| Problem::bad_input(format!("cannot read {}: {why}", path.display()));
    let text = fs::read_to_string(&path).map_err(|error| refuse(error.to_string()))?;
    match Exploration::parse(&text) {
        Some(search) => search.map(Box::new).map(Stored::Search),
        None => ResultFile::parse(&text).map(Stored::Rows),
    }
    .map_err(refuse)
}

pub fn report(args: &ReportArgs) -> Result<Exit, Problem> {
    let ([folder], None) = (&args.folders[..], &args.out) else { return merge(args) };
    match read(folder)? {
        Stored::Search(search) => write_all(report::explored::render(&search)?, folder)?,
        Stored::Rows(file) => write(&file, folder)?,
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
            Stored::Rows(file) => runs.push((folder.display().to_string(), file)),
            Stored::Search(search) => searches.push((folder.display().to_string(), *search)),
        }
    }
    match (runs.first(), searches.first()) {
        (Some((run, _)), Some((search, _))) => Err(refuse(format!("{run} and {search} are from different commands"))),
        (Some(_), None) => {
            let whole = ResultFile::merge(&runs).map_err(refuse)?;
            common::publish(&whole, OutDir::claim(out.as_deref())?.path(), false)
        }
        (None, _) => {
            let whole = Exploration::merge(searches, FINDINGS).map_err(refuse)?;
            explore::publish(&whole, OutDir::claim(out.as_deref())?.path(), false)
        }
    }
}

pub fn write(file: &ResultFile, folder: &Path) -> Result<(), Error> {
    write_all(report::render(file)?, folder)
}

pub fn write_all(reports: [(&str, String); 3], folder: &Path) -> Result<(), Error> {
    reports.iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text))
}

pub fn point_at(folder: &Path) {
    print(format_args!("Report: {}\n", report::words::one_line(&folder.join(report::PAGE).to_string_lossy())));
}
