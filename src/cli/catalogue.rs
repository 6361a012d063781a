//! The scenarios that ship in the binary, and how a command line's words select scenarios.

use std::{
    io,
    path::{Path, PathBuf},
};

use contracts::yaml;
use harness::{operation::Attachment, run::Selected, scenario::Scenario};
use include_dir::{Dir, include_dir};

use super::{Exit, Problem, print, terminal::harmless};

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/scenarios");

/// Each is a folder of `SHIPPED`. The first is the default.
const SUITES: [&str; 11] =
    ["matrix", "restart", "faults", "races", "threads", "agents", "time", "crashes", "upgrade", "cost", "tour"];

/// Every scenario that ships, after its suite's name.
pub fn shipped() -> Result<Vec<(&'static str, Scenario)>, Problem> {
    let mut all = Vec::new();
    for suite in SUITES {
        let mut files: Vec<_> = SHIPPED.get_dir(suite).into_iter().flat_map(Dir::files).collect();
        files.retain(|file| file.path().extension() == Some("yaml".as_ref()));
        files.sort_by_key(|file| natural(file.path()));
        for file in files {
            let attachment = |name: &Path| {
                let file = SHIPPED.get_file(Path::new(suite).join(name)).ok_or(io::ErrorKind::NotFound)?;
                Ok(file.contents().to_vec())
            };
            let text = file.contents_utf8().unwrap_or_default();
            let scenario = Scenario::parse_with(text, attachment);
            all.push((suite, scenario.map_err(|mistake| Problem::in_file(file.path(), text, &mistake))?));
        }
    }
    Ok(all)
}

/// A key by which R9 comes before R9b, and that before R10.
fn natural(path: &Path) -> (String, Option<u64>, String) {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let (word, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (word.to_owned(), number.parse().ok(), rest.to_owned())
}

pub fn list() -> Result<Exit, Problem> {
    for (suite, scenario) in shipped()? {
        print(format_args!("{suite:<8} {:<28} {}\n", scenario.id, scenario.title.unwrap_or_default()));
    }
    Ok(Exit::Success)
}

/// The scenarios that `words` name: row ids, suites, files and folders. A shipped name wins over a path.
pub fn select(words: &[String]) -> Result<Vec<Selected>, Problem> {
    let shipped = shipped()?;
    let default = [SUITES[0].to_owned()];
    let mut selected = Vec::<Selected>::new();
    for word in if words.is_empty() { &default } else { words } {
        let named = shipped.iter().filter(|(suite, scenario)| suite == word || scenario.id == *word);
        let mut found: Vec<_> = named.map(|(_, scenario)| Selected::shipped(scenario.clone())).collect();
        if found.is_empty() && (Path::new(word).exists() || word.contains(['/', '.'])) {
            for file in files(Path::new(word))? {
                found.push(Selected { scenario: parse(&file, &read(&file)?)?, argument: file.display().to_string() });
            }
        }
        if found.is_empty() {
            let known = SUITES.into_iter().chain(shipped.iter().map(|(_, scenario)| scenario.id.as_str()));
            return Err(Problem::bad_input(yaml::unknown("scenario", word, known)));
        }
        for new in found {
            match selected.iter().find(|old| old.scenario.id == new.scenario.id) {
                None => selected.push(new),
                Some(old) if old.argument == new.argument => {}
                Some(old) => {
                    let (id, one, other) = (&new.scenario.id, &old.argument, &new.argument);
                    return Err(Problem::bad_input(format!(
                        "{one} and {other} both have the id `{id}`; rows need their own"
                    )));
                }
            }
        }
    }
    Ok(selected)
}

/// The file itself, or the YAML files in a folder and those below it. It says which others it passes over.
pub fn files(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let skip =
        |path: &Path, why: &str| anstream::eprintln!("{}", harmless(&format!("skipped {}: {why}", path.display())));
    let is_visible = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().to_string_lossy().starts_with('.');
        is_hidden.then(|| skip(entry.path(), "it is hidden")).is_none()
    };
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_key(|entry| natural(entry.path()));
    for entry in walk.into_iter().filter_entry(is_visible) {
        let file = entry.map_err(|error| Problem::bad_input(error.to_string()))?.into_path();
        match (file.is_dir(), is_yaml(&file) && file.is_file()) {
            (true, _) => {}
            (_, true) => files.push(file),
            _ => skip(&file, "it is no .yaml or .yml file"),
        }
    }
    if files.is_empty() {
        return Err(Problem::bad_input(format!("{} holds no .yaml or .yml file", path.display())));
    }
    Ok(files)
}

pub fn is_yaml(file: &Path) -> bool {
    file.extension().is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

pub fn read(path: &Path) -> Result<String, Problem> {
    yaml::read(path).map_err(|error| Problem::bad_input(format!("{}: {error}", path.display())))
}

/// The scenario in the file at `path`, which holds `text`.
pub fn parse(path: &Path, text: &str) -> Result<Scenario, Problem> {
    let beside = |name: &Path| Attachment::read(&path.parent().unwrap_or(path).join(name));
    Scenario::parse_with(text, beside).map_err(|mistake| Problem::in_file(path, text, &mistake))
}
