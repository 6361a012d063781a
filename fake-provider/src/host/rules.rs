//! The rules file that the environment names.

use contracts::{
    rules::{Rules, ambient_path},
    script::Step,
    yaml,
};

/// The script of the first rule that matches. The file is read for each prompt, so that an edit needs no restart.
pub fn script_by_rule(prompt: &str) -> Result<Option<Vec<Step>>, String> {
    let Some(path) = ambient_path() else { return Ok(None) };
    let file = format!("understudy rules {}", path.display());
    let text = yaml::read(&path).map_err(|error| format!("{file}: {error}"))?;
    let rules = Rules::parse(&text).map_err(|mistake| format!("{file}, {mistake}"))?;
    rules.script_for(prompt).map_err(|cause| format!("{file}: {cause}"))
}

/// What the rules have for a process with these arguments. Their mistakes are left for the first prompt to report.
pub fn script_at_start(arguments: &str) -> Vec<Step> {
    let rules = ambient_path().and_then(|path| Rules::parse(&yaml::read(&path).ok()?).ok());
    rules.map(|rules| rules.script_at_start(arguments)).unwrap_or_default()
}
