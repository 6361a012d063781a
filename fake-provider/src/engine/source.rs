//! Chooses the script for a prompt: its own, else a rule's, else an echo.

use contracts::{
    hub,
    script::{self, Step},
};

use crate::host::script_by_rule;

pub fn script_for(prompt: &str) -> Result<Vec<Step>, String> {
    if let Some(text) = script::find(prompt) {
        return script::parse(text).map_err(|mistake| format!("understudy script, {mistake}"));
    }
    let prompt = hub::unmarked(prompt);
    Ok(script_by_rule(&prompt)?.unwrap_or_else(|| vec![Step::Say(prompt)]))
}
