//! A subagent: a task whose messages come whole, each marked with the call that started it.

use std::collections::BTreeSet;

use contracts::time;
use serde_json::{Value, json};

use super::{
    Conversation,
    frames::{self, with},
    message,
    outcome::Outcome,
    permission::Permission,
    result,
    tools::{self, AGENT_TYPE, Use},
};
use crate::engine::{Action, Tool, ToolEnd};

pub struct Subagent {
    pub id: String,
    pub tool: Tool,
    started_at: u64,
    used: Vec<Action>,
    /// The uuid of its last message.
    last: Option<String>,
}

impl Subagent {
    pub fn start(conversation: &Conversation, tool: &Tool) -> Self {
        let id = format!("a{}", &crate::hex_id()[..16]);
        let this = Self { id, tool: tool.clone(), started_at: time::now_ms(), used: Vec::new(), last: None };
        let task = tool.action.command();
        if this.is_in_background() {
            let listed = json!({"task_id": this.id, "run_id": tool.id, "task_type": "local_agent", "subagent_type": AGENT_TYPE,
                                "description": task, "start_time": this.started_at});
            conversation.state().agents.push(listed);
            conversation.list_tasks();
        }
        let fields = json!({"description": task, "subagent_type": AGENT_TYPE, "is_backgrounded": this.is_in_background(),
                            "spawn_depth": 1,
                            "task_type": "local_agent", "prompt": task});
        conversation.emit(this.task("task_started", fields));
        this
    }

    fn is_in_background(&self) -> bool {
        self.tool.action.is_a_background_subagent()
    }

    /// Where the real one keeps its transcript.
    fn output_file(&self, conversation: &Conversation) -> String {
        conversation.host.store.folder().join(format!("tasks/{}.output", self.id)).to_string_lossy().into_owned()
    }

    /// The result of the call that has left it in the background.
    pub fn launched(&self, conversation: &Conversation) -> Outcome {
        let (task, file) = (self.tool.action.command(), self.output_file(conversation));
        let text = format!("Async agent launched successfully.\nagentId: {}\noutput_file: {file}", self.id);
        let details = json!({"isAsync": true, "status": "async_launched", "agentId": self.id, "description": task,
                             "resolvedModel": conversation.state().model, "prompt": task, "outputFile": file,
                             "canReadOutputFile": true, "canContinueAgent": true});
        Outcome::new(json!([{"type": "text", "text": text}]), details)
    }

    pub fn take_task(&self, conversation: &Conversation) {
        if !self.is_in_background() {
            self.forward(conversation, frames::user(json!({"type": "text", "text": self.tool.action.command()})));
        }
    }

    fn task(&self, subtype: &str, fields: Value) -> Value {
        let frame = json!({"type": "system", "subtype": subtype, "task_id": self.id, "run_id": self.tool.id});
        let call =
            if subtype == "task_updated" { json!({}) } else { json!({"tool_use_id": tools::use_id(&self.tool)}) };
        with(with(frame, call), fields)
    }

    fn usage(&self) -> Value {
        json!({"total_tokens": 0, "tool_uses": self.used.len(),
               "duration_ms": time::now_ms().saturating_sub(self.started_at)})
    }

    fn forward(&self, conversation: &Conversation, frame: Value) {
        let marks = json!({"parent_tool_use_id": tools::use_id(&self.tool), "agent_id": self.id,
                           "subagent_type": AGENT_TYPE, "task_description": self.tool.action.command()});
        conversation.emit(with(frame, marks));
    }

    fn reply(&self, conversation: &Conversation, block: Value) {
        self.forward(conversation, message::assistant(conversation, &format!("msg_{}", crate::hex_id()), block));
    }

    /// A text or a thought. Of one in the foreground, the host hears only if it has asked to.
    pub fn speak(&mut self, conversation: &Conversation, block: Value) {
        let is_wanted = conversation.state().forwards_subagent_text;
        if is_wanted || self.is_in_background() {
            let frame = message::assistant(conversation, &format!("msg_{}", crate::hex_id()), block);
            let uuid = self.last.insert(crate::uuid()).clone();
            self.forward(conversation, with(frame, json!({"uuid": uuid})));
        }
    }

    pub fn start_tool(&mut self, conversation: &Conversation, tool: &Tool) {
        self.used.push(tool.action.clone());
        let call = Use::of(tool);
        let description = match &tool.action {
            Action::Edit(change) => format!("Writing {}", change.file.name),
            Action::Read(file) => format!("Reading {}", file.name),
            _ => format!("Running {}", tools::label(tool)),
        };
        let fields = json!({"description": description, "subagent_type": AGENT_TYPE, "usage": self.usage(),
                            "last_tool_name": call.name});
        conversation.emit(self.task("task_progress", fields));
        self.reply(conversation, call.block());
    }

    pub fn end_tool(&self, conversation: &Conversation, mut frame: Value) {
        // Only an error's text is passed on.
        if !frame["tool_use_result"].is_string()
            && let Some(fields) = frame.as_object_mut()
        {
            fields.shift_remove("tool_use_result");
        }
        self.forward(conversation, frame);
    }

    /// Reports the task's end, and returns the result of the call that started it.
    pub fn end(self, conversation: &Conversation, end: &ToolEnd, permission: Option<&Permission>) -> Outcome {
        let task = self.tool.action.command();
        let (patch, notice, outcome) = match end {
            ToolEnd::Text(report) => (
                "completed",
                json!({"status": "completed", "summary": report, "usage": self.usage()}),
                self.report(conversation, report).allowed(permission),
            ),
            ToolEnd::Broken(cause) => {
                ("failed", json!({"status": "failed", "summary": cause}), Outcome::failure(cause).allowed(permission))
            }
            _ => ("killed", json!({"status": "stopped", "summary": task}), Outcome::interrupted(permission)),
        };
        conversation.emit(self.task("task_updated", json!({"patch": {"status": patch, "end_time": time::now_ms()}})));
        let output = match (self.is_in_background(), &self.last) {
            (false, _) => json!({"output_file": ""}),
            (_, Some(last)) if patch == "completed" => {
                json!({"output_file": self.output_file(conversation), "summary_is_report": true, "report_message_uuids": [last]})
            }
            _ => json!({"output_file": self.output_file(conversation)}),
        };
        conversation.emit(self.task("task_notification", with(notice, output)));
        if self.is_in_background() {
            conversation.state().agents.retain(|listed| listed["task_id"] != self.id);
            conversation.list_tasks();
        }
        outcome
    }

    fn tool_stats(&self) -> Value {
        let count = |name: &str| self.used.iter().filter(|action| tools::name(action).starts_with(name)).count();
        let sizes = self.used.iter().filter_map(|action| match action {
            Action::Edit(change) => Some(change.size()),
            _ => None,
        });
        let (added, removed) = sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
        json!({"readCount": count("Read"), "searchCount": 0, "bashCount": count("Bash"),
               "editFileCount": count("Write"),
               "linesAdded": added, "linesRemoved": removed, "otherToolCount": count("mcp__")})
    }

    fn report(&self, conversation: &Conversation, report: &str) -> Outcome {
        let content = json!([{"type": "text", "text": report}]);
        let names: BTreeSet<_> = self.used.iter().map(tools::name).collect();
        let details = json!({
            "status": "completed", "prompt": self.tool.action.command(), "agentId": self.id, "agentType": AGENT_TYPE,
            "toolsUsed": names, "content": content, "resolvedModel": conversation.state().model,
            "totalDurationMs": self.usage()["duration_ms"], "totalTokens": 0, "totalToolUseCount": self.used.len(),
            "usage": result::usage(), "toolStats": self.tool_stats(),
        });
        Outcome::new(content, details)
    }
}
