//! Printing a run's or a comparison's result, and writing the reports of any result.

use std::path::Path;

use harness::{
    Error,
    report::{self, Pair, pictures},
    results::ResultFile,
    run::write_whole,
};

use super::{Exit, Problem, print, terminal};

/// Prints and writes what there is, and gives the exit code. It prints first, since the disk may be full.
pub fn publish(file: &ResultFile, out: &Path, prints_json: bool) -> Result<Exit, Problem> {
    let sides = file.sides();
    let breakdown = sides.iter().find_map(|side| side.incomplete.clone().filter(|_| !side.interrupted));
    if breakdown.is_none() || sides.iter().any(|side| !side.rows.is_empty()) {
        let json = serde_json::to_string_pretty(file).map_err(std::io::Error::from)? + "\n";
        print(if prints_json { json.clone() } else { terminal::table(file) });
        write_whole(&out.join(report::RESULT), &json)?;
        write_pictures(&Pair::all(file), out)?;
        write_all(report::render(file)?, out)?;
        if !prints_json {
            point_at(out);
        }
    }
    if let ResultFile::Compared(comparison) = file {
        comparison.unproved.iter().for_each(|claim| anstream::eprintln!("{}", terminal::harmless(claim)));
    }
    breakdown.map_or(Ok(file.conclusion().into()), |why| Err(Error::Target(why).into()))
}

pub fn write_all(reports: [(&str, String); 3], folder: &Path) -> Result<(), Error> {
    reports.iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text))
}

pub fn write_pictures(pairs: &[Pair], folder: &Path) -> Result<(), Error> {
    let mut all = pictures::of(pairs).into_iter().flat_map(|shown| shown.sides).flatten();
    all.try_for_each(|image| write_whole(&folder.join(image.path), image.bytes))
}

pub fn point_at(folder: &Path) {
    print(format_args!("Report: {}\n", report::words::one_line(&folder.join(report::PAGE).to_string_lossy())));
}
