//! The voice's part in a tool's life: the call, the request to the host, and the result.

use std::fs;

use contracts::script::Step;
use serde_json::json;
use tokio::sync::oneshot;

use super::{
    message::Block,
    outcome::Outcome,
    permission::Permission,
    tasks,
    tools::{self, Use},
    voice::ClaudeVoice,
};
use crate::engine::{Action, Answer, Change, File, Job, Lack, Tool, ToolEnd};

impl ClaudeVoice {
    pub fn missing_tool(&self, step: &Step) -> Option<Lack> {
        let name = match step {
            Step::Question(_) => "AskUserQuestion",
            Step::Plan(_) => "ExitPlanMode",
            _ => return None,
        };
        // Both are answered through `can_use_tool`, so they are offered only to a host that takes that request.
        if !self.conversation.output.permission_prompts {
            return Some(Lack::Tool(format!("No such tool available: {name}.")));
        }
        let is_out_of_place = matches!(step, Step::Plan(_)) && self.conversation.state().permission_mode != "plan";
        is_out_of_place.then(|| Lack::Tool("You are not in plan mode.".into()))
    }

    pub fn start_tool(&mut self, tool: &Tool) {
        let configured = self.conversation.configured(&tool.action);
        self.conversation.state().permission = configured;
        if let Some(subagent) = &mut self.subagent {
            return subagent.start_tool(&self.conversation, tool);
        }
        match &tool.action {
            Action::Todo(_) => return,
            Action::Plan(plan) if self.missing_tool(&Step::Plan(plan.clone())).is_none() => self.write_plan(tool, plan),
            _ => {}
        }
        self.call(&Use::of(tool));
    }

    fn call(&mut self, call: &Use) {
        self.add(&Block::ToolUse(call));
        self.finish_message("tool_use");
    }

    fn answer_call(&mut self, id: &str, outcome: Outcome) {
        self.turn.after_tool = true;
        self.turn.tools_ended += 1;
        self.conversation.emit(outcome.frame(id));
    }

    /// The user is shown the plan's file, so the model writes that first.
    fn write_plan(&mut self, tool: &Tool, plan: &str) {
        let path = tools::plan_file(tool);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, plan));
        let call = Use::new("Write", json!({"file_path": path.to_string_lossy(), "content": plan}));
        let change = Change { file: File { name: "plan".into(), path }, before: None, after: plan.to_owned() };
        let outcome = written.map_or_else(|error| Outcome::failure(&error.to_string()), |()| Outcome::written(&change));
        self.call(&call);
        self.answer_call(&call.id, outcome.allowed(&Permission::Configured(Some("other"))));
    }

    pub fn ask(&self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        if let Some(notice) = self.conversation.denial(tool) {
            let message = notice["message"].as_str().unwrap_or_default().to_owned();
            self.conversation.state().permission = Some(Permission::Unasked(message));
            return self.conversation.emit(notice);
        }
        let request_id = crate::uuid();
        {
            let mut state = self.conversation.state();
            if state.input_ended {
                return;
            }
            state.permission = Some(Permission::Pending);
            state.questions.insert(request_id.clone(), (tool.action.clone(), answer));
        }
        let mut request = self.conversation.permission_request(tool);
        if let Some(subagent) = &self.subagent {
            request["agent_id"] = json!(subagent.id);
        }
        self.conversation.announce("requires_action");
        self.conversation.send(json!({"type": "control_request", "request_id": request_id, "request": request}));
    }

    pub fn end_tool(&mut self, tool: &Tool, end: &ToolEnd) {
        let taken = self.conversation.state().permission.take();
        let permission =
            taken.or_else(|| self.conversation.configured(&tool.action)).unwrap_or(Permission::Configured(None));
        self.note_end(tool, end, &permission);
        if let Action::Todo(items) = &tool.action {
            for (call, outcome) in self.todo.change_to(items) {
                self.call(&call);
                self.answer_call(&call.id, outcome.allowed(&permission));
            }
            return;
        }
        let outcome = match self.subagent.take_if(|subagent| subagent.tool.id == tool.id) {
            Some(subagent) => {
                self.conversation.state().subagents.count(end);
                subagent.end(&self.conversation, end, &permission)
            }
            None => Outcome::of(tool, end, &permission, &self.conversation.cwd),
        };
        match &self.subagent {
            Some(subagent) => subagent.end_tool(&self.conversation, outcome.frame(&tools::use_id(tool))),
            None => self.answer_call(&tools::use_id(tool), outcome),
        }
    }

    /// What a tool's end means for the tasks and for the turn's result.
    fn note_end(&mut self, tool: &Tool, end: &ToolEnd, permission: &Permission) {
        match (end, permission) {
            (ToolEnd::Detached(shell), _) => {
                self.conversation.add_task(Job { tool: tool.clone(), shell: shell.clone() })
            }
            (ToolEnd::Denied, _) => {
                self.turn.refusals += 1;
                self.turn.unpermitted.push(tool.clone());
            }
            (ToolEnd::Interrupted, Permission::Pending) => {
                self.conversation.announce("running");
                self.turn.unpermitted.push(tool.clone());
            }
            _ => {}
        }
        if let Some(job) = self.slow_shell.take() {
            let status = match end {
                ToolEnd::Exited { end, .. } if end.exit_code == Some(0) => "completed",
                ToolEnd::Interrupted => "stopped",
                _ => "failed",
            };
            self.conversation.emit(tasks::notification(&job, status));
        }
        if !matches!(end, ToolEnd::Interrupted) {
            // News of background shells goes to the model along with a tool's result.
            self.unheard.clear();
        }
    }
}
