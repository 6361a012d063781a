//! A subagent: a thread of its own, which its parent spawns and then waits for.

use serde_json::{Map, Value, json};

use super::{items, params::UserMessage, voice::Speaker};
use crate::engine::{Tool, ToolEnd, TurnOutcome};

impl Speaker<'_> {
    fn collab_call(&self, id: String, tool: &str, receivers: &[&str]) -> Value {
        json!({"type": "collabAgentToolCall", "id": id, "tool": tool, "status": "inProgress",
               "senderThreadId": self.thread.id, "receiverThreadIds": receivers, "prompt": null, "model": null,
               "reasoningEffort": null, "agentsStates": {}})
    }

    pub fn spawn(&self, tool: &Tool) {
        let task = tool.action.command();
        let mut call = self.collab_call(items::call_id(tool), "spawnAgent", &[]);
        (call["prompt"], call["model"]) = (json!(task), json!(""));
        call["reasoningEffort"] = "medium".into();
        let mut call = self.start(call);

        let child = self.thread.add_subagent(&self.turn);
        child.announce(child.status());
        (call["status"], call["receiverThreadIds"]) = (json!("completed"), json!([child.id]));
        call["model"] = json!(child.state().history.settings.model);
        call["agentsStates"] = json!({&child.id: {"status": "pendingInit", "message": null}});
        self.complete(call);
        self.report_usage();
        if !tool.action.is_a_background_subagent() {
            let wait = self.collab_call(format!("call_{}", crate::hex_id()), "wait", &[&child.id]);
            self.keep_open(tool, self.start(wait), None);
        }

        let turn = crate::uuid();
        let text = Map::from_iter([("type".to_owned(), json!("text")), ("text".to_owned(), json!(task))]);
        child
            .state()
            .messages
            .insert(turn.clone(), UserMessage { input: vec![text], client_user_message_id: None, output_schema: None });
        child.state().active = Some(turn.clone());
        Speaker { thread: &child, turn }.turn_started();
    }

    /// Ends the subagent's turn, and the wait for it.
    pub fn collect(&self, tool: &Tool, end: &ToolEnd) {
        let Some(child) = self.thread.state().at_work.take() else { return };
        let (status, message) = match end {
            ToolEnd::Text(report) => ("completed", Some(report).filter(|report| !report.is_empty())),
            ToolEnd::Broken(cause) => ("errored", Some(cause)),
            _ => ("interrupted", None),
        };
        Speaker::of(&child).turn_ended(&TurnOutcome::of_subagent(end));
        // An interrupted wait reports nothing.
        if let Some(mut wait) = self.take_open(tool).map(|open| open.item).filter(|_| status != "interrupted") {
            wait["status"] = if status == "completed" { "completed" } else { "failed" }.into();
            wait["agentsStates"] = json!({&child.id: {"status": status, "message": message}});
            self.complete(wait);
        }
        self.report_usage();
    }
}
