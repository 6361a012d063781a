//! Chooses the script for a prompt: its own, else a rule's, else an echo.

use std::io::Write;

use contracts::{
    hub,
    script::{self, Step},
};

use crate::host::script_by_rule;

const MAY_BE_QUOTED: &str = "understudy: playing a script that has more text after it. If the host is quoting an earlier \
                             turn, end this prompt with a script of its own, which may be empty";

pub fn script_for(prompt: &str, echoes: bool) -> Result<Vec<Step>, String> {
    if let Some(text) = script::find(prompt) {
        // Nothing tells a quoted turn from a prompt that goes on after its script.
        let rest = prompt.rsplit_once(text).and_then(|(_, rest)| rest.split_once('\n'));
        if rest.is_some_and(|(_, rest)| !hub::unmarked(rest).trim().is_empty()) {
            let _ = writeln!(std::io::stderr(), "{MAY_BE_QUOTED}");
        }
        return script::parse(text).map_err(|mistake| format!("understudy script, {mistake}"));
    }
    let prompt = hub::unmarked(prompt);
    Ok(script_by_rule(&prompt)?.unwrap_or_else(|| Vec::from_iter(echoes.then_some(Step::Say(prompt)))))
}
