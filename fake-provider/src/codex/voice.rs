//! The engine's events as Codex's notifications.

use std::sync::Weak;

use contracts::{fault::Failure, lock, time};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    catalogue,
    history::{Turn, TurnStatus},
    items::{self, TurnError},
    thread::{NO_TURN_TO_STEER, OpenItem, Thread},
};
use crate::{
    engine::{self, Action, Cause, Ending, Event, Finished, Prompt, Tool, ToolEnd, Voice},
    host::{ShellEnd, Started},
    jsonrpc::Question,
};

pub struct CodexVoice(pub Weak<Thread>);

impl Voice for CodexVoice {
    fn tell(&mut self, event: Event<'_>) {
        let Some(thread) = self.0.upgrade() else { return };
        let turn = thread.state().history.turns.last().map(|turn| turn.id.clone()).unwrap_or_default();
        let speaker = Speaker { thread: &thread, turn };
        match event {
            Event::Accepted(prompt) => speaker.accepted(key(prompt)),
            Event::Refused(prompt) => speaker.refused(key(prompt)),
            Event::TurnStarted(Cause::Prompt(prompt)) => Speaker { turn: key(prompt).into(), ..speaker }.turn_started(),
            Event::Joined(prompt) => speaker.user_message(key(prompt)),
            Event::Said(text) => speaker.said(text),
            Event::Thought(text) => speaker.thought(text),
            Event::ToolStarted(tool) => {
                // A command is announced later, when it has a process or needs approval.
                if let Action::Call { server, call } = &tool.action {
                    speaker.keep_open(tool, speaker.start(items::mcp_call(tool, server, call)), None);
                }
            }
            Event::Asked { tool, answer } => speaker.ask(tool, answer),
            Event::ShellStarted { tool, shell } => speaker.shell_started(tool, shell),
            Event::ToolEnded { tool, end } => speaker.tool_ended(tool, end),
            Event::BackgroundEnded(Finished { job, end }) => speaker.shell_ended(&job.tool, &job.shell, end),
            Event::TurnEnded(ending) => speaker.turn_ended(ending),
            Event::TurnStarted(Cause::Wake(_)) | Event::ShellIsSlow { .. } | Event::Idle => {}
        }
    }
}

fn key(prompt: &Prompt) -> &str {
    prompt.id.as_deref().unwrap_or_default()
}

/// Speaks for one turn of a thread.
struct Speaker<'a> {
    thread: &'a Thread,
    turn: String,
}

impl Speaker<'_> {
    fn notify(&self, method: &str, mut params: Value) {
        params["turnId"] = self.turn.clone().into();
        self.thread.notify(method, params);
    }

    /// Works on the turn's record, unless the host has reverted the turn.
    fn record<T>(&self, work: impl FnOnce(&mut Turn) -> T) -> Option<T> {
        self.thread.state().history.turns.iter_mut().rfind(|turn| turn.id == self.turn).map(work)
    }

    fn start(&self, mut item: Value) -> Value {
        let now = time::now_ms();
        item["startedAtMs"] = now.into();
        item["completedAtMs"] = Value::Null;
        self.notify("item/started", json!({"item": item, "startedAtMs": now}));
        item
    }

    fn complete(&self, mut item: Value) {
        let now = time::now_ms();
        item["completedAtMs"] = now.into();
        self.notify("item/completed", json!({"item": item, "contentTokenCount": null, "completedAtMs": now}));
        self.record(|turn| turn.items.push(item));
    }

    fn accepted(&self, prompt: &str) {
        let Some(join) = self.thread.state().joins.remove(prompt) else { return };
        let result = match join.may_start {
            true => json!({"turn": Turn::new(&join.turn).brief()}),
            false => json!({"turnId": join.turn}),
        };
        self.thread.reply(&join.request, result);
    }

    /// A steer that was accepted and then overtaken by the turn's end is dropped, as Codex drops it.
    fn refused(&self, prompt: &str) {
        let message = self.thread.state().messages.remove(prompt);
        let Some((join, message)) = self.thread.state().joins.remove(prompt).zip(message) else { return };
        match join.may_start {
            true => self.thread.start_turn(&join.request, message),
            false => self.thread.wire.reply(Some(&self.thread.id), &join.request, Err(NO_TURN_TO_STEER.into())),
        }
    }

    fn turn_started(&self) {
        let turn = Turn { started_ms: Some(time::now_ms()), ..Turn::new(&self.turn) };
        let brief = turn.brief();
        self.thread.state().history.turns.push(turn);
        self.thread.announce(self.thread.status());
        self.thread.notify("turn/started", json!({"turn": brief}));
        self.user_message(&self.turn);
        self.thread.save();
    }

    fn user_message(&self, prompt: &str) {
        let Some(message) = self.thread.state().messages.remove(prompt) else { return };
        self.complete(self.start(items::user_message(message)));
    }

    fn said(&self, text: &str) {
        let mut item = self.start(items::agent_message());
        for delta in engine::deltas(text) {
            self.notify("item/agentMessage/delta", json!({"itemId": item["id"], "delta": delta}));
        }
        item["text"] = text.into();
        self.complete(item);
    }

    fn thought(&self, text: &str) {
        let mut item = self.start(items::reasoning());
        self.notify("item/reasoning/summaryPartAdded", json!({"itemId": item["id"], "summaryIndex": 0}));
        for delta in engine::deltas(text) {
            let params = json!({"itemId": item["id"], "delta": delta, "summaryIndex": 0});
            self.notify("item/reasoning/summaryTextDelta", params);
        }
        item["summary"] = json!([text]);
        self.complete(item);
    }

    fn command(&self, tool: &Tool) -> Value {
        items::command(tool, tool.action.command(), &self.thread.state().history.cwd.to_string_lossy())
    }

    fn keep_open(&self, tool: &Tool, item: Value, shell: Option<String>) {
        self.thread.state().open.insert(tool.id.clone(), OpenItem { turn: self.turn.clone(), item, shell });
    }

    fn take_open(&self, tool: &Tool) -> Option<OpenItem> {
        self.thread.state().open.remove(&tool.id)
    }

    fn ask(&self, tool: &Tool, answer: oneshot::Sender<bool>) {
        let Thread { id: thread, wire, .. } = self.thread;
        let item = self.start(self.command(tool));
        let mut params = items::approval(&item, tool.action.command());
        params["threadId"] = thread.clone().into();
        params["turnId"] = self.turn.clone().into();
        self.keep_open(tool, item, None);
        self.thread.announce(json!({"type": "active", "activeFlags": ["waitingOnApproval"]}));
        let id = lock(&wire.approvals).add(Question::new(thread, tool, answer));
        let method = "item/commandExecution/requestApproval";
        wire.host.send(Some(thread), json!({"method": method, "id": id, "params": params}));
    }

    fn shell_started(&self, tool: &Tool, shell: &Started) {
        let with_process = |mut item: Value| {
            item["processId"] = shell.pid.to_string().into();
            item["source"] = "unifiedExecStartup".into();
            item
        };
        let item = match self.take_open(tool) {
            Some(approved) => with_process(approved.item),
            None => self.start(with_process(self.command(tool))),
        };
        self.keep_open(tool, item, Some(shell.id.clone()));
    }

    fn shell_ended(&self, tool: &Tool, shell: &Started, end: &ShellEnd) {
        let Some(OpenItem { turn, mut item, .. }) = self.take_open(tool) else { return };
        let speaker = Speaker { turn, ..*self };
        if !end.output.is_empty() {
            speaker.notify("item/commandExecution/outputDelta", json!({"itemId": item["id"], "delta": end.output}));
            item["aggregatedOutput"] = end.output.clone().into();
        }
        item["exitCode"] = end.exit_code.unwrap_or(-1).into();
        items::conclude(&mut item, end.exit_code == Some(0));
        // The wait for approval does not count.
        item["durationMs"] = time::now_ms().saturating_sub(shell.at).into();
        speaker.complete(item);
    }

    fn tool_ended(&self, tool: &Tool, end: &ToolEnd) {
        let has_shell = self.thread.state().open.get(&tool.id).is_some_and(|open| open.shell.is_some());
        match end {
            ToolEnd::Exited { shell, end } => self.shell_ended(tool, shell, end),
            // The item stays open until the shell ends, which may be after the turn.
            _ if has_shell => {}
            _ => {
                let mut item = self.take_open(tool).map_or_else(|| self.start(self.command(tool)), |open| open.item);
                match (end, &tool.action) {
                    (ToolEnd::Replied(reply), _) => {
                        item["result"] = items::mcp_result(reply);
                        items::conclude(&mut item, !reply.is_error);
                    }
                    (ToolEnd::Broken(message), _) => {
                        item["aggregatedOutput"] = message.clone().into();
                        items::conclude(&mut item, false);
                    }
                    (_, Action::Call { .. }) => {
                        item["error"] = json!({"message": "the call was interrupted"});
                        items::conclude(&mut item, false);
                    }
                    (_, Action::Shell(_)) => item["status"] = "declined".into(),
                }
                self.complete(item);
            }
        }
        self.report_usage();
    }

    /// Codex does this after each reply of the model, and a reply ends with a tool or with the turn.
    fn report_usage(&self) {
        self.thread.state().history.replies += 1;
        let usage = catalogue::token_usage(self.thread.state().history.replies);
        self.notify("thread/tokenUsage/updated", json!({"tokenUsage": usage}));
        self.report_rate_limits();
    }

    fn report_rate_limits(&self) {
        self.thread.wire.notify(Some(&self.thread.id), "account/rateLimits/updated", catalogue::rate_limits());
    }

    fn mark_unread(&self) {
        let first = self.thread.state().history.first_unread.get_or_insert(self.turn.clone()).clone();
        let state = json!({"firstUnread": {"type": "turn", "turnId": first}, "revision": crate::uuid()});
        self.thread.notify("thread/readState/changed", json!({"readState": state}));
    }

    fn turn_ended(&self, ending: &Ending) {
        let error = TurnError::of(ending);
        let status = match (&error, ending) {
            (Some(error), _) => {
                for notice in error.retries(ending) {
                    self.notify("error", json!({"error": notice, "willRetry": true}));
                }
                if matches!(ending, Ending::Failed(Failure::UsageLimit)) {
                    self.report_rate_limits();
                }
                self.thread.announce(json!({"type": "systemError"}));
                self.notify("error", json!({"error": error, "willRetry": false}));
                self.mark_unread();
                TurnStatus::Failed
            }
            (None, Ending::Interrupted) => {
                if self.record(|turn| turn.last_message().is_some()) == Some(true) {
                    self.report_rate_limits();
                    self.mark_unread();
                }
                TurnStatus::Interrupted
            }
            (None, _) => {
                self.report_usage();
                self.mark_unread();
                TurnStatus::Completed
            }
        };
        let brief = self.record(|turn| {
            (turn.status, turn.error, turn.completed_ms) = (status, error, Some(time::now_ms()));
            turn.brief()
        });
        self.thread.save();

        self.thread.state().active.take_if(|active| *active == self.turn);
        let interrupt = self.thread.state().interrupts.remove(&self.turn);
        if let Some(request) = interrupt {
            self.thread.reply(&request, json!({}));
        }
        if status != TurnStatus::Failed {
            self.thread.announce(self.thread.status());
        }
        self.thread.notify("turn/completed", json!({"turn": brief}));
        if status == TurnStatus::Interrupted {
            let withdrawn = lock(&self.thread.wire.approvals).withdraw(&self.thread.id);
            for request in withdrawn {
                self.thread.notify("serverRequest/resolved", json!({"requestId": request}));
            }
        }
    }
}
