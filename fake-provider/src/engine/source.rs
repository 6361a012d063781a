//! Chooses the script for a prompt: its own, else a rule's, else an echo.

use std::path::Path;

use contracts::{
    hub,
    rules::{Rules, ambient_path},
    script::{self, Step},
    yaml,
};

pub fn script_for(prompt: &str) -> Result<Vec<Step>, String> {
    if let Some(text) = script::find(prompt) {
        return script::parse(text).map_err(|mistake| format!("understudy script, {mistake}"));
    }
    let prompt = hub::unmarked(prompt);
    let rule = match ambient_path() {
        Some(path) => rules(&path)?
            .script_for(&prompt)
            .map_err(|cause| format!("understudy rules {}: {cause}", path.display()))?,
        None => None,
    };
    Ok(rule.unwrap_or_else(|| vec![Step::Say(prompt)]))
}

/// Read for each prompt, so that an edit counts without a restart.
fn rules(path: &Path) -> Result<Rules, String> {
    let text = yaml::read(path).map_err(|error| format!("understudy rules {}: {error}", path.display()))?;
    Rules::parse(&text).map_err(|mistake| format!("understudy rules {}, {mistake}", path.display()))
}

/// What the rules have for a process with these arguments. Their mistakes are left for the first prompt to report.
pub fn script_at_start(arguments: &str) -> Vec<Step> {
    let rules = ambient_path().and_then(|path| rules(&path).ok());
    rules.map(|rules| rules.script_at_start(arguments)).unwrap_or_default()
}
