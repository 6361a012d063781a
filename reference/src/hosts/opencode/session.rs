//! What one OpenCode session has done, learnt from its events or, after a gap in those, from its history.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::{
    Slot,
    hosts::{Link, Report, Shell, TurnEnd, list, text},
};

pub struct Session {
    link: Link,
    slot: Slot,
    /// The input behind each message that this process was sent.
    pub sent: HashMap<String, String>,
    /// The history and a new stream overlap, so each fact is reported only the first time.
    seen: HashSet<String>,
    /// The message that the model took last.
    latest: Option<String>,
    in_turn: bool,
    /// The command of each tool call that has not returned.
    calls: HashMap<String, String>,
    shells: Vec<Shell>,
}

impl Session {
    pub fn new(link: Link, slot: Slot) -> Self {
        let (sent, seen, calls, shells) = Default::default();
        Self { link, slot, sent, seen, latest: None, in_turn: false, calls, shells }
    }

    pub fn read_event(&mut self, kind: &str, data: &Value) {
        match kind {
            "session.inbox.delivered" => self.took(text(&data["inboxID"])),
            "session.inbox.enqueued" => self.shell_ended(&data["item"]["payload"]["metadata"]),
            "session.text.ended" => {
                let ordinal = data["ordinal"].as_u64().unwrap_or_default();
                self.said(text(&data["assistantMessageID"]), ordinal, &data["text"]);
            }
            "session.tool.called" => {
                self.calls.insert(text(&data["id"]).into(), text(&data["input"]["command"]).into());
            }
            "session.tool.success" | "session.tool.failed" => {
                let command = self.calls.remove(text(&data["id"])).unwrap_or_default();
                self.tool_returned(&command, &data["metadata"]);
            }
            "permission.asked" => self.asked(data),
            _ => {
                if let Some(outcome) = kind.strip_prefix("session.execution.") {
                    self.ended(outcome, data);
                }
            }
        }
    }

    /// `messages` has the newest first.
    pub fn read_history(&mut self, messages: &[Value]) {
        // Only what follows the last message known to be taken is news. Older ones may be another process's.
        let known = match &self.latest {
            Some(latest) => Some(messages.iter().position(|message| message["id"] == *latest).unwrap_or(usize::MAX)),
            None => messages.iter().rposition(|message| self.sent.contains_key(text(&message["id"]))),
        };
        for message in messages.iter().take(known.map_or(0, |index| index.saturating_add(1))).rev() {
            let id = text(&message["id"]);
            match text(&message["type"]) {
                "user" | "synthetic" => {
                    self.shell_ended(&message["metadata"]);
                    self.took(id);
                }
                "assistant" if !message["time"]["completed"].is_null() => {
                    let parts = |kind| list(&message["content"]).iter().filter(move |part| part["type"] == kind);
                    (0..).zip(parts("text")).for_each(|(ordinal, part)| self.said(id, ordinal, &part["text"]));
                    for state in parts("tool").map(|part| &part["state"]) {
                        self.tool_returned(text(&state["input"]["command"]), &state["metadata"]);
                    }
                }
                "idle" => self.ended(text(&message["outcome"]), message),
                _ => {}
            }
        }
    }

    fn report(&self, report: Report) {
        self.link.report(self.slot, report);
    }

    /// A turn is taken to start here and not at `execution.started`, which has no id by which to know it again.
    fn took(&mut self, message: &str) {
        if !self.seen.insert(message.into()) {
            return;
        }
        self.latest = Some(message.into());
        if let Some(input) = self.sent.remove(message) {
            self.report(Report::Took(input));
        }
        if !std::mem::replace(&mut self.in_turn, true) {
            self.report(Report::TurnStarted);
        }
    }

    fn said(&mut self, message: &str, ordinal: u64, words: &Value) {
        if self.seen.insert(format!("{message} {ordinal}")) {
            self.report(Report::Said(text(words).into()));
        }
    }

    pub fn asked(&mut self, question: &Value) {
        let id = text(&question["id"]);
        if self.seen.insert(id.into()) {
            self.report(Report::Asked(id.into()));
        }
    }

    fn tool_returned(&mut self, command: &str, metadata: &Value) {
        let id = text(&metadata["shellID"]);
        if metadata["status"] == "running" && self.seen.insert(id.into()) {
            self.shells.push(Shell { id: id.into(), label: command.into() });
            self.report(Report::Shells(self.shells.clone()));
        }
    }

    fn shell_ended(&mut self, metadata: &Value) {
        if let Some(id) = metadata["shellID"].as_str() {
            self.seen.insert(id.into());
            self.shells.retain(|shell| shell.id != id);
            self.report(Report::Shells(self.shells.clone()));
        }
    }

    fn ended(&mut self, outcome: &str, details: &Value) {
        let outcome = match outcome {
            "succeeded" => TurnEnd::Completed,
            "interrupted" => TurnEnd::Interrupted,
            "failed" => TurnEnd::Failed(details["error"]["message"].as_str().unwrap_or("the turn failed").into()),
            _ => return,
        };
        if std::mem::take(&mut self.in_turn) {
            self.report(Report::TurnEnded(outcome));
        }
    }
}
