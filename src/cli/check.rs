//! `understudy check`.

use std::path::{Path, PathBuf};

use contracts::{
    rules::Rules,
    script,
    yaml::{self, Mistake},
};
use harness::{build::Contracts, explore::Invariants, scenario::Misfits};
use serde_json::Value;

use super::{Exit, Problem, arguments::target, catalogue, print, terminal::harmless};

/// Reports on every file, even after a bad one.
pub fn check(paths: &[PathBuf], t3: Option<&str>) -> Result<Exit, Problem> {
    let target = target(t3)?;
    let (build, mut exit) = (target.described()?, Exit::Success);
    if t3.is_some() && build.is_none() {
        let unchecked = "so commands, methods, payloads, fields and statuses are not checked against it";
        anstream::eprintln!("{} has no contracts to read, {unchecked}", harmless(&target.to_string()));
    }
    let contracts = build.as_ref().map(|build| &build.contracts);
    for path in paths {
        let problems = match catalogue::files(path) {
            Ok(files) => {
                files.iter().flat_map(|file| check_file(file, contracts).unwrap_or_else(|it| vec![it])).collect()
            }
            Err(problem) => vec![problem],
        };
        for problem in problems {
            exit = problem.report();
        }
    }
    Ok(exit)
}

/// Gives the mistakes that the contracts show.
fn check_file(path: &Path, contracts: Option<&Contracts>) -> Result<Vec<Problem>, Problem> {
    let text = catalogue::read(path)?;
    let kind = kind_of(path, &text)?;
    let against = |contracts| Some(catalogue::parse(path, &text).ok()?.against(contracts, &text));
    let Misfits { mistakes, lacking, .. } = contracts.and_then(against).unwrap_or_default();
    if mistakes.is_empty() {
        print(harmless(&format!("{}: {kind}\n", path.display())));
    }
    for Mistake { line, message, .. } in lacking {
        print(harmless(&format!("{}:{line}: {message}\n", path.display())));
    }
    Ok(mistakes.iter().map(|mistake| Problem::in_file(path, &text, mistake)).collect())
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
