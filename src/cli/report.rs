//! `understudy report`, and the writing of a run's reports.

use std::{fs, path::Path};

use harness::{
    Error, report,
    results::{Exploration, ResultFile},
};

use super::{Exit, Problem, print};

/// Renders the reports again from the `result.json` in `folder`.
pub fn report(folder: &Path) -> Result<Exit, Problem> {
    let path = folder.join(report::RESULT);
    let refuse = |why: String| Problem::bad_input(format!("cannot read {}: {why}", path.display()));
    let text = fs::read_to_string(&path).map_err(|error| refuse(error.to_string()))?;
    match Exploration::parse(&text) {
        Some(search) => write_all(report::explored::render(&search.map_err(refuse)?)?, folder)?,
        None => write(&ResultFile::parse(&text).map_err(refuse)?, folder)?,
    }
    point_at(folder);
    Ok(Exit::Success)
}

pub fn write(file: &ResultFile, folder: &Path) -> Result<(), Error> {
    write_all(report::render(file)?, folder)
}

pub fn write_all(reports: [(&str, String); 3], folder: &Path) -> Result<(), Error> {
    reports.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        fs::write(&path, text).map_err(|error| Error::Harness(format!("cannot write {}: {error}", path.display())))
    })
}

pub fn point_at(folder: &Path) {
    print(format_args!("Report: {}\n", report::words::one_line(&folder.join(report::PAGE).to_string_lossy())));
}
