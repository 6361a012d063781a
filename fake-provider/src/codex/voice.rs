//! The engine's events as Codex's notifications.

use std::sync::Weak;

use contracts::{fault::Failure, lock, script::Step, time};
use serde_json::{Value, json};

use super::{
    catalogue, diff,
    items::{self, TurnError},
    thread::{NO_TURN_TO_STEER, Thread},
    turn::{Turn, TurnStatus},
};
use crate::{
    engine::{self, Event, Finished, Lack, Prompt, Trigger, TurnOutcome, Voice},
    oneshot,
};

pub struct CodexVoice(pub Weak<Thread>);

impl Voice for CodexVoice {
    fn tell(&mut self, event: Event<'_>) {
        let Some(root) = self.0.upgrade() else { return };
        let thread = if event.is_subagents() { root.speaking() } else { root.clone() };
        let speaker = Speaker::of(&thread);
        match event {
            Event::Accepted(prompt) => speaker.accepted(key(prompt)),
            Event::Refused(prompt) => speaker.refused(key(prompt)),
            Event::TurnStarted(Trigger::Prompt(prompt)) => {
                Speaker { turn: key(prompt).into(), ..speaker }.turn_started()
            }
            Event::Joined(prompt) => speaker.user_message(key(prompt)),
            Event::Said(text) => {
                let conforming = thread.state().output_schema.as_ref().map(|schema| oneshot::structured(schema, text));
                speaker.said(&conforming.map_or(text.to_owned(), |value| value.to_string()));
            }
            Event::Thought(text) => speaker.thought(text),
            Event::ToolStarted(tool) => speaker.tool_started(tool),
            Event::Asked { tool, answer } => speaker.ask(tool, answer),
            Event::Questioned { tool, answer } => speaker.question(tool, answer),
            Event::SubagentStarted(tool) => speaker.spawn(tool),
            Event::ToolEnded { tool, end } if matches!(tool.action, engine::Action::Subagent { .. }) => {
                speaker.collect(tool, end);
            }
            Event::SubagentPaused(tool) => {
                let mut state = root.state();
                let own = state.at_work.take();
                state.beside.extend(own.map(|own| (tool.id.clone(), own)));
            }
            Event::SubagentResumed(tool) => {
                let mut state = root.state();
                state.at_work = state.beside.remove(&tool.id);
            }
            Event::SubagentEnded { end, .. } => {
                let own = root.state().at_work.take();
                own.inspect(|own| Speaker::of(own).turn_ended(&TurnOutcome::of_subagent(end)));
            }
            Event::Retrying => {
                let outage = TurnOutcome::Failed(Failure::Server);
                let notice = TurnError::of(&outage).and_then(|error| error.retries(&outage).into_iter().next());
                speaker.notify("error", json!({"error": notice, "willRetry": true}));
            }
            Event::Compacted => speaker.compact(),
            Event::Used(usage) => thread.state().reply_usage = Some(usage),
            Event::NearLimit(percent) => thread.state().limit_used = Some(percent),
            Event::ShellStarted { tool, shell } => speaker.shell_started(tool, shell),
            Event::ToolEnded { tool, end } => speaker.tool_ended(tool, end),
            Event::BackgroundEnded(Finished { job, end }) => {
                let subagents = root.state().subagents.clone();
                for thread in subagents.iter().chain([&root]) {
                    Speaker::of(thread).shell_ended(&job.tool, &job.shell, end);
                }
            }
            Event::TurnEnded(ending) => speaker.turn_ended(ending),
            Event::TurnStarted(Trigger::Wake(_))
            | Event::ShellIsSlow { .. }
            | Event::Forgot
            | Event::NewId
            | Event::EmptyResult
            | Event::Finished
            | Event::Idle => {}
        }
    }

    fn lacks(&self, step: &Step) -> Option<Lack> {
        let thread = self.0.upgrade()?;
        thread
            .missing_tool(step)
            .map(|reason| Lack::Tool(reason.to_owned()))
            .or(thread.lacked(step).map(Lack::Protocol))
    }
}

fn key(prompt: &Prompt) -> &str {
    prompt.id.as_deref().unwrap_or_default()
}

/// Speaks for one turn of a thread.
pub struct Speaker<'a> {
    pub thread: &'a Thread,
    pub turn: String,
}

impl<'a> Speaker<'a> {
    /// For the thread's latest turn.
    pub fn of(thread: &'a Thread) -> Self {
        Self { thread, turn: thread.state().history.turns.last().map(|turn| turn.id.clone()).unwrap_or_default() }
    }

    pub fn notify(&self, method: &str, mut params: Value) {
        params["turnId"] = self.turn.clone().into();
        self.thread.notify(method, params);
    }

    /// Works on the turn's record, unless the host has reverted the turn.
    fn record<T>(&self, work: impl FnOnce(&mut Turn) -> T) -> Option<T> {
        self.thread.state().history.turns.iter_mut().rfind(|turn| turn.id == self.turn).map(work)
    }

    pub fn start(&self, mut item: Value) -> Value {
        let now = time::now_ms();
        item["startedAtMs"] = now.into();
        item["completedAtMs"] = Value::Null;
        self.notify("item/started", json!({"item": item, "startedAtMs": now}));
        item
    }

    pub fn complete(&self, mut item: Value) {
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

    pub fn turn_started(&self) {
        let root = self.thread.parent_turn.clone();
        let turn = Turn { started_ms: Some(time::now_ms()), root, ..Turn::new(&self.turn) };
        self.thread.state().changes.clear();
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

    pub fn said(&self, text: &str) {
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

    /// Codex does this after each reply of the model, and a reply ends with a tool or with the turn.
    pub fn report_usage(&self) {
        let scripted = self.thread.state().reply_usage.take();
        self.thread.state().history.count_reply(scripted);
        self.repeat_usage();
    }

    fn repeat_usage(&self) {
        let usage = self.thread.state().history.token_usage();
        self.notify("thread/tokenUsage/updated", json!({"tokenUsage": usage}));
        self.report_rate_limits();
    }

    fn compact(&self) {
        let item = self.start(json!({"type": "contextCompaction", "id": crate::uuid()}));
        // The summary is a reply, and Codex reports before it, after it, and once the history is replaced.
        self.repeat_usage();
        self.report_usage();
        self.repeat_usage();
        self.complete(item);
    }

    /// All that the turn's edits have changed so far.
    pub fn report_diff(&self) {
        let diff: String = self.thread.state().changes.values().map(diff::git_diff).collect();
        if !diff.is_empty() {
            self.notify("turn/diff/updated", json!({"diff": diff}));
        }
    }

    fn report_rate_limits(&self) {
        if !self.thread.state().subscribed {
            return;
        }
        let limits = catalogue::rate_limits(self.thread.state().limit_used);
        self.thread.wire.notify(Some(&self.thread.owner), "account/rateLimits/updated", limits);
    }

    fn mark_unread(&self) {
        let is_only_a_plan =
            |turn: &mut Turn| turn.last_message().is_none() && turn.items.iter().any(|item| item["type"] == "plan");
        if self.thread.parent_turn.is_some() || self.record(is_only_a_plan) == Some(true) {
            return;
        }
        self.thread.state().history.first_unread.get_or_insert(self.turn.clone());
        let state = self.thread.state().history.read_state();
        self.thread.notify("thread/readState/changed", json!({"readState": state}));
    }

    pub fn turn_ended(&self, ending: &TurnOutcome) {
        let error = TurnError::of(ending);
        let status = match (&error, ending) {
            (Some(error), _) => {
                for notice in error.retries(ending) {
                    self.notify("error", json!({"error": notice, "willRetry": true}));
                }
                if matches!(ending, TurnOutcome::Failed(Failure::UsageLimit)) {
                    self.report_rate_limits();
                }
                if matches!(ending, TurnOutcome::Failed(Failure::TooLong)) {
                    let mut usage = self.thread.state().history.token_usage();
                    let full = usage["modelContextWindow"].clone();
                    (usage["total"]["totalTokens"], usage["last"]["totalTokens"]) = (full.clone(), full);
                    self.notify("thread/tokenUsage/updated", json!({"tokenUsage": usage}));
                }
                self.thread.announce(json!({"type": "systemError"}));
                self.notify("error", json!({"error": error, "willRetry": false}));
                self.mark_unread();
                TurnStatus::Failed
            }
            (None, TurnOutcome::Interrupted) => {
                if self.record(|turn| turn.last_message().is_some()) == Some(true) {
                    self.report_rate_limits();
                    self.mark_unread();
                }
                TurnStatus::Interrupted
            }
            // Only `thread/compact/start` makes a turn with no message, and the model has no last word in it.
            (None, _)
                if self.record(|turn| turn.items.iter().all(|item| item["type"] == "contextCompaction"))
                    == Some(true) =>
            {
                TurnStatus::Completed
            }
            (None, _) => {
                self.report_usage();
                self.report_diff();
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
