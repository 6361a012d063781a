//! What the answers of an event's hooks come to.

use serde_json::{Value, json};

use super::Hook;
use crate::claude::frames::with;

#[derive(Default)]
pub struct Said {
    /// The reason for a denial or a block.
    pub block: Option<String>,
    /// The reason why the host is to be asked.
    pub ask: Option<Value>,
    pub allows: bool,
    /// The reason why the turn is to end.
    pub stop: Option<String>,
    pub input: Option<Value>,
    pub output: Option<Value>,
    /// The answer to a request for permission.
    pub decision: Option<Value>,
    pub context: Vec<String>,
    /// Frames that tell the user something.
    pub notices: Vec<Value>,
    pub is_unanswered: bool,
    /// What a hook is, or wants, that the fake cannot do.
    pub lacked: Option<String>,
}

pub fn notice(content: &str, level: &str) -> Value {
    json!({"type": "system", "subtype": "informational", "content": content, "level": level})
}

impl Said {
    pub(super) fn take(&mut self, label: &str, answer: &Value) {
        let own = &answer["hookSpecificOutput"];
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let reason = text(&own["permissionDecisionReason"]).or(text(&answer["reason"]));
        match own["permissionDecision"].as_str().or(answer["decision"].as_str()) {
            Some("deny" | "block") => drop(self.block.get_or_insert(reason.unwrap_or("Blocked by hook".into()))),
            Some("ask") => self.ask = Some(reason.into()),
            Some("allow" | "approve") => self.allows = true,
            Some(other) => self.lacked = Some(format!("the decision `{other}` of a hook")),
            None => {}
        }
        if answer["continue"] == false {
            self.stop = Some(text(&answer["stopReason"]).unwrap_or_default());
        }
        self.input = own.get("updatedInput").cloned().or(self.input.take());
        self.output = own.get("updatedToolOutput").or(own.get("updatedMCPToolOutput")).cloned().or(self.output.take());
        self.decision = self.decision.take().or(own.get("decision").cloned());
        self.context.extend(text(&own["additionalContext"]));
        self.notices.extend(text(&answer["systemMessage"]).map(|it| notice(&format!("{label} says: {it}"), "notice")));
    }

    pub(super) fn fail(&mut self, hook: &Hook, id: &str) {
        let cause = format!("Hook callback {id} failed: the SDK host replied with an error or an invalid answer.");
        let effect = match hook.blocks_on_failure {
            true => "onFailure is \"block\", so this failure counts as a block.",
            false => "Its answer was treated as empty.",
        };
        let content = format!("{}: {cause} {effect}", hook.event);
        self.notices.push(with(notice(&content, "warning"), json!({"tag": "hook_callback_failed"})));
        if hook.blocks_on_failure {
            self.block = Some(format!("[callback]: failed; blocking because onFailure is \"block\"\n{cause}"));
        }
    }
}
