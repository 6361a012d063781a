//! `understudy check`.

use std::path::{Path, PathBuf};

use contracts::{
    rules::Rules,
    script,
    yaml::{self, Mistake},
};
use harness::explore::Invariants;
use serde_json::Value;

use super::{Exit, Problem, catalogue, print, terminal::harmless};

/// Reports on every file, even after a bad one.
pub fn check(paths: &[PathBuf]) -> Exit {
    let mut exit = Exit::Success;
    for path in paths {
        let checked = match catalogue::files(path) {
            Ok(files) => files.iter().map(|file| check_file(file)).collect(),
            Err(problem) => vec![Err(problem)],
        };
        for problem in checked.into_iter().filter_map(Result::err) {
            exit = problem.report();
        }
    }
    exit
}

fn check_file(path: &Path) -> Result<(), Problem> {
    let text = catalogue::read(path)?;
    let kind = kind_of(path, &text)?;
    print(harmless(&format!("{}: {kind}\n", path.display())));
    Ok(())
}

fn kind_of(path: &Path, text: &str) -> Result<String, Problem> {
    let in_file = |mistake: Mistake| Problem::in_file(path, text, &mistake);
    Ok(match yaml::parse::<Value>(text).map_err(in_file)? {
        Value::Array(_) => script::parse(text).map(|_| "a valid script".to_owned()).map_err(in_file)?,
        Value::Object(fields) if fields.contains_key("rules") => {
            Rules::parse(text).map(|_| "valid rules".to_owned()).map_err(in_file)?
        }
        Value::Object(fields) if fields.contains_key("invariants") || fields.contains_key("known") => {
            Invariants::parse(text).map(|_| "valid invariants".to_owned()).map_err(in_file)?
        }
        Value::Object(_) => format!("a valid scenario, {}", catalogue::parse(path, text)?.id),
        _ => {
            let expected = "expected a scenario (`id` and `steps`), rules (`rules`) or a script (a list)";
            return Err(in_file(Mistake::new(1, expected)));
        }
    })
}
