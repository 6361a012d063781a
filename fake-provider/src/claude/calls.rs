//! The voice's part in a tool's life: the call, the hooks before and after it, and the result.

use std::fs;

use serde_json::json;

use super::{
    attempt::Attempt,
    frames::with,
    hooks::Said,
    message::Block,
    outcome::Outcome,
    permission::{Denial, Permission},
    result::Halt,
    tasks,
    tools::{self, Use},
    voice::ClaudeVoice,
};
use crate::{
    engine::{Action, Change, File, Job, Ruling, Tool, ToolEnd},
    surface::lacks,
};

const UNANSWERED: &str = "PreToolUse hook did not respond before its timeout (host client may be unreachable).";

impl ClaudeVoice {
    /// Why the model cannot use the tool for this action.
    fn missing_tool(&self, action: &Action) -> Option<String> {
        let (name, state) = (tools::name(action), self.conversation.state());
        // These are answered through `can_use_tool`, so they are offered only to a host that takes that request.
        let needs_a_host = matches!(action, Action::Question(_) | Action::Plan(_));
        if !state.offers(&name) || needs_a_host && !self.conversation.output.permission_prompts {
            return Some(format!("No such tool available: {name}."));
        }
        (matches!(action, Action::Plan(_)) && state.permission_mode != "plan")
            .then(|| "You are not in plan mode.".into())
    }

    pub async fn start_tool(&mut self, tool: &Tool) -> Ruling {
        let (call, missing) = (Use::of(tool), self.missing_tool(&tool.action));
        match (&mut self.subagent, &tool.action, &missing) {
            (Some(subagent), ..) => subagent.start_tool(&self.conversation, tool),
            (_, Action::Todo(_), None) => return Ruling::Proceed,
            (_, Action::Plan(plan), None) => {
                if let failure @ Ruling::Fail(_) = self.write_plan(tool, plan).await {
                    return failure;
                }
                self.call(&call);
            }
            _ => self.call(&call),
        }
        self.conversation.state().attempts.push(Attempt::new(&call));
        if let Some(reason) = missing {
            return Ruling::Unavailable(reason);
        }
        // A file that a rule denies is refused before any hook hears of it.
        let is_on_a_file = matches!(tool.action, Action::Edit(_) | Action::Read(_));
        if tool.only_asks
            || is_on_a_file && matches!(self.conversation.permission(&tool.action, None), Permission::Denied(_))
        {
            return Ruling::Proceed;
        }
        let said = self.before_tool(&call).await;
        self.rule_on(tool, said)
    }

    fn before_tool(&self, call: &Use) -> impl Future<Output = Said> + use<> {
        self.hooks("PreToolUse", json!({"tool_name": call.name, "tool_input": call.input, "tool_use_id": call.id}))
    }

    fn rule_on(&self, tool: &Tool, said: Said) -> Ruling {
        let lead = format!("PreToolUse:{} hook error: ", tools::name(&tool.action));
        let permission = match (&said.block, said.ask) {
            (Some(reason), _) => Some(Permission::Denied(
                Denial::by_hook(format!("{lead}{reason}"))
                    .noting(&json!({"permission_decision": {"hook_framing": {"lead": lead}}})),
            )),
            _ if said.is_unanswered => {
                let meta = json!({"remedy": {"kind": "host_unanswered_before_run"}});
                Some(Permission::Denied(Denial { message: UNANSWERED.into(), meta, notice: None }))
            }
            (_, Some(reason)) => Some(Permission::Needed(json!({
                "decision_reason": reason, "decision_reason_type": "hook", "decision_reason_hook_event": "PreToolUse",
                "decision_reason_hook_source": "settings",
            }))),
            _ => said.allows.then_some(Permission::Allowed("hook", Some("hook"))),
        };
        let is_denied = matches!(permission, Some(Permission::Denied(_)));
        self.conversation.with_attempt(tool, |attempt| {
            (attempt.permission, attempt.is_last, attempt.notices) = (permission, said.stop.is_some(), said.notices);
        });
        let instead = said.input.filter(|_| !is_denied).and_then(|input| self.conversation.rewrite(tool, &input));
        match said.lacked.map(|what| Err(lacks(what))).or(instead) {
            Some(Err(cause)) => Ruling::Fail(cause),
            Some(Ok(step)) => Ruling::Replace(step),
            None if is_denied => Ruling::Deny,
            None => Ruling::Proceed,
        }
    }

    fn call(&mut self, call: &Use) {
        self.add(&Block::ToolUse(call));
        self.finish_message("tool_use");
    }

    /// A call that is only a part of a step. Hooks may watch it, but cannot change what comes of it.
    async fn side_call(&mut self, call: &Use, outcome: Outcome, permission: Permission) -> Ruling {
        self.call(call);
        let said = self.before_tool(call).await;
        let mut ruling = self.only_watched("PreToolUse", said);
        if let Some((event, fields)) = self.todo.news_of(call) {
            ruling = ruling.or(self.watch(event, fields).await);
        }
        let attempt = Attempt::new(call);
        ruling.or(self.conclude(attempt, outcome.allowed(Some(&permission)), true).await)
    }

    /// The user is shown the plan's file, so the model writes that first.
    async fn write_plan(&mut self, tool: &Tool, plan: &str) -> Ruling {
        let path = tools::plan_file(tool);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, plan));
        let call = Use::new("Write", json!({"file_path": path.to_string_lossy(), "content": plan}));
        let change = Change { file: File { name: "plan".into(), path }, before: None, after: plan.to_owned() };
        let outcome = written.map_or_else(|error| Outcome::failure(&error.to_string()), |()| Outcome::written(&change));
        self.side_call(&call, outcome, Permission::Allowed("config", Some("other"))).await
    }

    pub async fn end_tool(&mut self, tool: &Tool, end: &ToolEnd) -> Ruling {
        let id = tools::use_id(tool);
        let attempt = self.conversation.state().attempts.extract_if(.., |attempt| attempt.id == id).next();
        let Some(attempt) = attempt else { return self.change_list(tool, end).await };
        let was_moved = self.note_end(tool, end, attempt.permission.as_ref());
        let mut ruling = Ruling::Proceed;
        let is_its_subagent = self.subagent.as_ref().is_some_and(|subagent| subagent.tool.id == tool.id);
        if is_its_subagent && let ToolEnd::Text(report) = end {
            ruling = self.subagent_stops(report).await;
        }
        let outcome = match self.subagent.take_if(|_| is_its_subagent) {
            Some(subagent) => {
                self.conversation.state().subagents.count(end);
                subagent.end(&self.conversation, end, attempt.permission.as_ref())
            }
            None if let Some(own) = self.beside.get(&tool.id) => {
                own.launched(&self.conversation).allowed(attempt.permission.as_ref())
            }
            None => Outcome::of(tool, end, &attempt, &self.conversation.cwd).moved(was_moved),
        };
        if tool.only_asks || matches!(end, ToolEnd::Interrupted | ToolEnd::Broken(_)) {
            self.answer_call(&id, outcome);
            return ruling;
        }
        let has_run = !matches!(end, ToolEnd::Denied | ToolEnd::Unavailable(_));
        ruling.or(self.conclude(attempt, outcome, has_run).await)
    }

    /// A to-do list takes a call for each change, so none is made before the step's end.
    async fn change_list(&mut self, tool: &Tool, end: &ToolEnd) -> Ruling {
        let (Action::Todo(items), ToolEnd::Done) = (&tool.action, end) else { return Ruling::Proceed };
        let permission = self.conversation.permission(&tool.action, None);
        for (call, outcome) in self.todo.change_to(items) {
            if let ending @ (Ruling::Halt | Ruling::Fail(_)) = self.side_call(&call, outcome, permission.clone()).await
            {
                return ending;
            }
        }
        Ruling::Proceed
    }

    /// Sends a tool's result, with the hooks on either side of it.
    async fn conclude(&mut self, mut attempt: Attempt, mut outcome: Outcome, has_run: bool) -> Ruling {
        let call = json!({"tool_name": attempt.name, "tool_input": attempt.input, "tool_use_id": attempt.id});
        let mut said = match has_run.then(|| outcome.for_hooks()) {
            Some((event, fields)) => self.hooks(event, with(call.clone(), fields)).await,
            None => Said::default(),
        };
        if said.output.take().is_some_and(|output| !outcome.replace(&attempt.name, output)) {
            said.lacked = Some(format!("`updatedToolOutput` for {}", attempt.name));
        }
        attempt.notices.drain(..).chain(said.notices).for_each(|notice| self.conversation.emit(notice));
        let call = with(call, json!({"tool_response": outcome.content()}));
        self.answer_call(&attempt.id, outcome);

        let batch = self.hooks("PostToolBatch", json!({"tool_calls": [call]})).await;
        batch.notices.into_iter().for_each(|notice| self.conversation.emit(notice));
        let limit = self.conversation.state().max_turns.filter(|limit| self.turn.messages.len() >= *limit);
        let halt = match attempt.is_last || said.stop.or(batch.stop).or(batch.block).is_some() {
            true => Some(Halt::AfterTool),
            false => limit.filter(|_| self.subagent.is_none()).map(Halt::MaxTurns),
        };
        match (said.lacked.or(batch.lacked), halt) {
            (Some(what), _) => Ruling::Fail(lacks(what)),
            (_, Some(halt)) => self.halt(halt),
            _ => Ruling::Proceed,
        }
    }

    fn answer_call(&mut self, id: &str, outcome: Outcome) {
        let frame = outcome.frame(id);
        if let Some(subagent) = &self.subagent {
            return subagent.end_tool(&self.conversation, frame);
        }
        self.turn.after_tool = true;
        self.turn.tools_ended += 1;
        self.conversation.emit(frame);
    }

    /// What a tool's end means for the tasks and for the turn's result. Returns whether a steer has moved its shell.
    fn note_end(&mut self, tool: &Tool, end: &ToolEnd, permission: Option<&Permission>) -> bool {
        let slow = self.slow_shell.take();
        match (end, permission) {
            (ToolEnd::Detached(shell), _) => {
                self.conversation.add_task(Job { tool: tool.clone(), shell: shell.clone() }, slow.is_some());
            }
            (ToolEnd::Denied, Some(Permission::Denied(denial))) if denial.message == UNANSWERED => {}
            (ToolEnd::Denied, _) => {
                self.turn.refused.count(&tool.action);
                self.turn.unpermitted.push(tool.clone());
            }
            (ToolEnd::Interrupted, Some(Permission::Pending)) => {
                self.conversation.announce("running");
                self.turn.unpermitted.push(tool.clone());
            }
            _ => {}
        }
        if !matches!(end, ToolEnd::Denied) && self.subagent.as_ref().is_none_or(|it| it.tool.id == tool.id) {
            self.turn.not_refused.count(&tool.action);
        }
        if !matches!(end, ToolEnd::Interrupted) {
            // News of background shells goes to the model along with a tool's result.
            self.unheard.clear();
        }
        let Some(job) = slow else { return false };
        let status = match end {
            ToolEnd::Detached(_) => return true,
            ToolEnd::Exited { end, .. } if end.exit_code == Some(0) => "completed",
            ToolEnd::Interrupted => "stopped",
            _ => "failed",
        };
        self.conversation.emit(tasks::notification(&job, status));
        false
    }
}
