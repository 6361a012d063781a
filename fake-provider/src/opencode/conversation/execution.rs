//! Says the engine's turns as OpenCode's executions. One execution works through the inbox until it is empty.

use contracts::{fault::Failure, lock, time};
use serde_json::{Map, Value, json};

use super::Conversation;
use crate::{
    engine::{Arrival, Event, Prompt, Trigger, TurnOutcome},
    opencode::{
        new_id,
        record::{Delivery, Item, ItemKind, Location, Model, Tokens, place, project_id},
    },
};

const SUMMARY: &str = "## Objective\n- Play the script.";

impl Conversation {
    pub fn tell(&mut self, event: Event<'_>) {
        if let Some(child) = self.subagent.as_ref().filter(|_| event.is_subagents()) {
            return lock(child).tell(event);
        }
        match event {
            Event::TurnStarted(cause) => self.start_turn(cause),
            Event::Joined(prompt) => {
                self.end_step();
                self.deliver(|item| Some(&item.id) == prompt.id.as_ref());
            }
            Event::Said(text) => self.say(text),
            Event::Thought(text) => self.think(text),
            Event::ToolStarted(tool) => self.start_tool(tool),
            Event::Asked { tool, answer } => self.ask(tool, answer),
            Event::ShellStarted { tool, shell } => self.start_shell(tool, shell),
            Event::Questioned { tool, answer } => self.open_form(tool, answer),
            Event::SubagentStarted(tool) => self.start_subagent(tool),
            Event::ToolEnded { tool, end } => self.end_tool(tool, end),
            Event::SubagentPaused(tool) => self.beside.extend(self.subagent.take().map(|own| (tool.id.clone(), own))),
            Event::SubagentResumed(tool) => self.subagent = self.beside.remove(&tool.id),
            Event::SubagentEnded { tool, end } => self.report_subagent(tool, end),
            Event::Retrying => self.retry(api_error(Failure::Server)),
            Event::Compacted => self.compact_unasked(),
            Event::Used(usage) => self.step_tokens = Some(Tokens::of(usage)),
            Event::TurnEnded(ending) => {
                self.end_turn(ending);
                self.end_subagent(ending);
            }
            Event::BackgroundEnded(finished) => self.report_shell(finished),
            Event::Idle => self.succeed(),
            Event::Accepted(_)
            | Event::Refused(_)
            | Event::ShellIsSlow { .. }
            | Event::NearLimit(_)
            | Event::Finished
            | Event::NewId
            | Event::EmptyResult
            | Event::Forgot => {}
        }
    }

    pub fn is_running(&self) -> bool {
        self.common.state().active.contains(self.id())
    }

    pub fn enqueue(&mut self, item: Item) {
        let shown = json!({"type": item.kind, "payload": item.payload, "delivery": item.delivery});
        self.emit("inbox.enqueued", json!({"inboxID": item.id, "item": shown}));
        self.record.inbox.push(item);
    }

    /// Enqueues a text, and has the engine play it.
    pub fn prompt(&mut self, item: Item, text: String) {
        let arrival = if item.delivery == Delivery::Queue { Arrival::Queue } else { Arrival::Join };
        self.session.prompt(Prompt { id: Some(item.id.clone()), text, arrival });
        self.enqueue(Item { scripted: true, ..item });
        self.begin();
    }

    /// Runs an execution that has nothing to play, unless one is running.
    pub fn drain(&mut self) {
        if self.begin() {
            self.succeed();
        }
    }

    /// Starts an execution, unless one is running.
    pub fn begin(&mut self) -> bool {
        let is_new = self.common.state().active.insert(self.id().to_owned());
        if is_new {
            self.record.info.time.busy = Some(time::now_ms());
            self.emit("execution.started", json!({}));
        }
        is_new
    }

    fn start_turn(&mut self, cause: &Trigger) {
        let is_taken = |item: &Item| match cause {
            Trigger::Prompt(prompt) => Some(&item.id) == prompt.id.as_ref(),
            Trigger::Wake(news) => news.iter().any(|news| match &news.shell {
                Some(shell) => item.payload["metadata"]["shellID"] == *shell,
                None => item.payload["metadata"]["source"] == "subagent",
            }),
        };
        // The engine queues a steer that came too late, and the real server gives that an execution of its own.
        let is_queued = matches!(cause, Trigger::Prompt(prompt) if prompt.arrival == Arrival::Queue);
        if is_queued && self.record.inbox.iter().any(|item| is_taken(item) && item.delivery == Delivery::Steer) {
            self.succeed();
        }
        self.begin();
        self.announce_instructions();
        self.deliver(is_taken);
    }

    pub fn announce_instructions(&mut self) {
        let is_first = self.record.announced.is_empty();
        let changed =
            self.record.instructions.iter().filter(|(key, hash)| self.record.announced.get(*key) != Some(hash));
        let delta: Map<_, _> = changed.map(|(key, hash)| (key.clone(), hash.clone().into())).collect();
        if !delta.is_empty() {
            self.record.announced = self.record.instructions.clone();
            let mut event = self.event("instructions.updated", json!({"delta": delta}));
            if is_first {
                event["metadata"] = json!({"instructions": {"initial": true}});
            }
            self.common.host.send(Some(self.id()), event);
        }
    }

    /// Moves into the history the chosen items, and all that the engine does not have.
    pub fn deliver(&mut self, is_chosen: impl Fn(&Item) -> bool) {
        let items: Vec<_> = self.record.inbox.extract_if(.., |item| !item.scripted || is_chosen(item)).collect();
        for Item { id, kind, payload, .. } in items {
            self.emit("inbox.delivered", json!({"inboxID": id}));
            match kind {
                ItemKind::User => self.record.add_message(&id, "user", payload),
                ItemKind::Synthetic => self.record.add_message(&id, "synthetic", payload),
                ItemKind::Move => self.relocate(&id, payload["location"]["directory"].as_str().unwrap_or_default()),
                ItemKind::Compaction => self.compact(&id),
            }
        }
    }

    fn relocate(&mut self, id: &str, directory: &str) {
        let place = place(directory);
        self.record.add_message(id, "location-switched", place.clone());
        self.emit("moved", place);
        self.record.info.location = Location { directory: directory.to_owned() };
        self.record.info.project_id = project_id(directory);
        self.session.setup().cwd = directory.into();
    }

    /// Scripts read no history, so there is nothing to sum up.
    fn compact(&mut self, id: &str) {
        self.common.host.store.set_full(self.id(), false);
        self.emit("compaction.started", json!({"reason": "manual", "recent": "", "inputID": id}));
        self.emit("compaction.ended", json!({"reason": "manual", "recent": "", "text": ""}));
        let message = json!({"status": "completed", "reason": "manual", "recent": "", "summary": ""});
        self.record.add_message(id, "compaction", message);
    }

    fn compact_unasked(&mut self) {
        self.end_step();
        let model = self.record.info.settings.model.clone().unwrap_or_else(|| Model::listed().with_variant());
        self.emit("compaction.started", json!({"reason": "auto"}));
        self.emit("compaction.delta", json!({"text": SUMMARY}));
        self.count_tokens(Tokens::STEP);
        self.emit(
            "compaction.ended",
            json!({"reason": "auto", "model": model, "text": SUMMARY, "tokens": Tokens::STEP, "cost": 0}),
        );
        let message = json!({"status": "completed", "reason": "auto", "recent": "", "summary": SUMMARY});
        self.record.add_message(&new_id("msg"), "compaction", message);
    }

    pub fn end_turn(&mut self, ending: &TurnOutcome) {
        let declined = std::mem::take(&mut self.declined);
        let error = match ending {
            TurnOutcome::Completed | TurnOutcome::Steered => {
                // Even after a tool, the model has the last word.
                self.open_step();
                return self.end_step();
            }
            TurnOutcome::Interrupted => {
                self.fail_step(json!({"type": "aborted", "message": "Step interrupted"}));
                return self.finish("interrupted", json!({"reason": if declined { "shutdown" } else { "user" }}));
            }
            TurnOutcome::Failed(failure) => api_error(*failure),
            TurnOutcome::Error(message) => json!({"type": "unknown", "message": message}),
        };
        self.open_step();
        self.fail_step(error.clone());
        self.finish("failed", json!({"error": error}));
    }

    pub fn succeed(&mut self) {
        if self.is_running() {
            self.deliver(|_| false);
            self.finish("succeeded", json!({}));
        }
    }

    fn finish(&mut self, outcome: &str, data: Value) {
        self.common.state().active.remove(self.id());
        let now = time::now_ms();
        let info = &mut self.record.info;
        (info.outcome, info.time.updated, info.time.idle) = (Some(outcome.to_owned()), now, Some(now));
        self.record.add_message(&new_id("msg"), "idle", json!({"outcome": outcome, "error": data["error"]}));
        self.emit(&format!("execution.{outcome}"), data);
        self.save();
    }
}

/// How OpenCode reports a failure of an API in OpenAI's form.
fn api_error(failure: Failure) -> Value {
    let (kind, message, api_kind, code) = match failure {
        Failure::Auth => ("auth", "Incorrect API key provided", "invalid_request_error", "invalid_api_key"),
        Failure::UsageLimit => ("quota", "The quota is used up", "insufficient_quota", "insufficient_quota"),
        Failure::Server => ("internal", "The server had an error", "server_error", "server_error"),
        Failure::TooLong => (
            "invalid-request",
            "Your input exceeds the context window of this model.",
            "invalid_request_error",
            "context_length_exceeded",
        ),
    };
    let body = json!({"error": {"message": message, "type": api_kind, "code": code}});
    json!({"type": format!("provider.{kind}"), "message": message, "status": failure.status(),
           "response": {"body": body.to_string()}})
}
