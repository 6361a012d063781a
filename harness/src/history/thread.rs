//! One thread as its events have left it. No question here costs more for a longer queue, unless its answer is as long.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use contracts::{
    Provider, journal,
    t3::model::{MessageId, RunId, RunStatus},
};
use indexmap::{IndexMap, IndexSet};

use super::{NamedRun, Snapshot, receipts::Receipts};
use crate::driver::{
    events::{Change, Event, RunChange},
    records::{Absent, Found, Message, Origin, Run},
};

#[derive(Default)]
pub struct ThreadState {
    pub name: Option<String>,
    /// The fakes that have had its turns, the latest last.
    pub providers: IndexSet<Provider>,
    pub events: Vec<Event>,
    /// What they received and did.
    pub journal: Vec<journal::Event>,
    /// The last event that a client's view of it depends on.
    pub sequence: i64,
    /// Counts the times that one of its runs has moved on.
    pub progress: usize,
    /// The first event that could not be understood. Nothing else here can then be trusted.
    pub unreadable: Option<Absent>,
    /// The ids of the requests that wait for the user, each with the run that was active when it came.
    pub open_requests: IndexMap<String, Option<RunId>>,
    /// The ids of its shells.
    pub shells: Vec<String>,
    /// The names of its runs and messages.
    pub names: Vec<String>,
    pub receipts: Receipts,
    pub snapshot: Arc<Snapshot>,
    /// Whether its parent still takes it to be at work on a task.
    pub(super) is_task_open: bool,
    /// Whether it is archived or deleted.
    pub is_shelved: bool,
    /// How many runs it had when it was last shelved. T3 lets a message start another.
    pub runs_when_shelved: usize,
    runs: IndexMap<RunId, RunState>,
    /// These are sets of places in `runs`.
    active: BTreeSet<usize>,
    due: BTreeSet<usize>,
    unnamed: BTreeSet<usize>,
    /// The last run to be active, and the last to meet a usage limit.
    executed: Option<RunId>,
    limited: Option<RunId>,
    planned_wakes: HashMap<RunId, MessageId>,
    running_attempts: BTreeSet<String>,
    /// The id of each request that T3 has stored.
    requests: BTreeSet<String>,
    /// How many it is to have stored: one for each time that the provider asked, unless that was settled without one.
    asks: usize,
    messages: HashMap<MessageId, (Message, Option<RunId>)>,
}

pub struct RunState {
    /// Its place among its thread's runs, from 0.
    pub ordinal: usize,
    pub status: RunStatus,
    /// A restart replaces a run's message.
    pub first_message: MessageId,
    pub record: Run,
    attempt: Option<String>,
    has_retried: bool,
    is_named: bool,
}

impl ThreadState {
    pub(super) fn take_event(&mut self, event: &Event, change: Found<Change>) {
        self.events.push(event.clone());
        match change {
            Ok(Change::Other | Change::Task { .. }) => return,
            Ok(Change::Shelved(is_shelved)) => {
                (self.is_shelved, self.runs_when_shelved) = (is_shelved, self.runs.len())
            }
            Ok(Change::Limited(run)) => self.limited = Some(run),
            Ok(Change::Run(run)) => self.take_run(run),
            Ok(Change::Turn { attempt, is_running: true }) => drop(self.running_attempts.insert(attempt)),
            Ok(Change::Turn { attempt, .. }) => drop(self.running_attempts.remove(&attempt)),
            Ok(Change::Request { id, is_open: true }) => {
                let run = self.active().map(|(run, _)| run.clone());
                self.requests.insert(id.clone());
                self.open_requests.entry(id).or_insert(run);
            }
            Ok(Change::Request { id, .. }) => {
                self.open_requests.shift_remove(&id);
                self.requests.insert(id);
            }
            Ok(Change::Message { id, run, record }) => {
                match record.text() {
                    Ok(text) => self.receipts.store(&id, run.as_ref(), text, record.origin() == Ok(Origin::Target)),
                    Err(absent) => drop(self.unreadable.get_or_insert(absent)),
                }
                self.messages.insert(id, (record, run));
            }
            Err(absent) => drop(self.unreadable.get_or_insert(absent)),
        }
        self.sequence = event.sequence;
    }

    fn take_run(&mut self, change: RunChange) {
        let RunChange { id, status, message, attempt, is_queue_held, planned_wake, record } = change;
        let old = self.runs.get(&id);
        let (ordinal, is_named) = old.map_or((self.runs.len(), false), |old| (old.ordinal, old.is_named));
        let first_message = old.map_or(message, |old| old.first_message.clone());
        let has_retried = old.is_some_and(|old| old.has_retried || old.attempt.is_some() && old.attempt != attempt);
        self.progress += usize::from(old.is_none_or(|old| old.status != status));
        if status.is_active() {
            self.receipts.activate(&id, &first_message);
            self.executed = Some(id.clone());
        }
        let has_started = status.is_active() || self.unnamed.contains(&ordinal);
        for (set, belongs) in [
            (&mut self.active, status.is_active()),
            (&mut self.due, status == RunStatus::Queued && !is_queue_held),
            (&mut self.unnamed, has_started && !is_named),
        ] {
            let _ = if belongs { set.insert(ordinal) } else { set.remove(&ordinal) };
        }
        match planned_wake {
            Some(message) => self.planned_wakes.insert(id.clone(), message),
            None => self.planned_wakes.remove(&id),
        };
        self.runs.insert(id, RunState { ordinal, status, first_message, record, attempt, has_retried, is_named });
    }

    pub(super) fn take_entry(&mut self, entry: &journal::Entry) {
        self.journal.push(entry.event.clone());
        match &entry.event {
            journal::Event::TurnStarted { prompt } => {
                self.providers.shift_remove(&entry.provider);
                self.providers.insert(entry.provider);
                prompt.iter().for_each(|text| self.receipts.receive(entry.at, text));
            }
            journal::Event::Steered { prompt } => self.receipts.receive(entry.at, prompt),
            journal::Event::ShellStarted { id, .. } => self.shells.push(id.clone()),
            journal::Event::Asked { .. } => self.asks += 1,
            journal::Event::Answered { .. } | journal::Event::TurnEnded { .. } | journal::Event::Gone => {
                self.asks = self.asks.min(self.requests.len());
            }
            _ => {}
        }
    }

    pub(super) fn take_name(&mut self, named: &NamedRun) {
        self.names.push(named.name.clone());
        if let Some(run) = self.runs.get_mut(&named.run).filter(|_| named.joined.is_none()) {
            run.is_named = true;
            self.unnamed.remove(&run.ordinal);
        }
    }

    /// Oldest first.
    pub fn runs(&self) -> &IndexMap<RunId, RunState> {
        &self.runs
    }

    pub fn message(&self, id: &MessageId) -> Option<&Message> {
        self.messages.get(id).map(|(message, _)| message)
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.messages.values().map(|(message, _)| message)
    }

    pub fn run_of(&self, message: &MessageId) -> Option<&RunId> {
        self.messages.get(message)?.1.as_ref()
    }

    pub fn status(&self, run: &RunId) -> Option<RunStatus> {
        self.runs.get(run).map(|run| run.status)
    }

    pub fn active(&self) -> Option<(&RunId, &RunState)> {
        self.runs.get_index(*self.active.first()?)
    }

    /// Whether its provider has asked the user something, and has had no answer.
    pub fn is_asking(&self) -> bool {
        let mut marks = self.journal.iter().filter_map(|event| match event {
            journal::Event::Asked { .. } => Some(true),
            journal::Event::Answered { .. } | journal::Event::Gone => Some(false),
            _ => None,
        });
        marks.next_back() == Some(true) && !self.open_requests.is_empty()
    }

    /// Whether its provider waits for an answer to something that T3 has stored no request for.
    pub fn has_unstored_ask(&self) -> bool {
        self.asks > self.requests.len()
    }

    /// Whether T3 has stored any request for it, open or not.
    pub fn has_had_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Whether the active run is past its first attempt.
    pub fn has_retried(&self) -> bool {
        self.active().is_some_and(|(_, run)| run.has_retried)
    }

    /// The run whose provider turn is running, so that the target would let a steer into it.
    pub fn steerable(&self) -> Option<&RunId> {
        let (id, run) = self.active().filter(|(_, run)| run.status == RunStatus::Running)?;
        self.running_attempts.contains(run.attempt.as_ref()?).then_some(id)
    }

    /// Whether no run is active, and none is about to leave the queue.
    pub fn is_idle(&self) -> bool {
        let has_failed =
            |run: &RunId| self.executed.as_ref() == Some(run) && self.status(run) == Some(RunStatus::Failed);
        self.active.is_empty()
            && (self.due.is_empty() || self.is_shelved || self.limited.as_ref().is_some_and(has_failed))
    }

    /// The runs that have started and have no name, oldest first.
    pub fn unnamed_runs(&self) -> impl Iterator<Item = (&RunId, &RunState)> {
        self.unnamed.iter().filter_map(|&place| self.runs.get_index(place))
    }

    /// What T3 is about to do for a child's end. It does both from memory, with no effect in its outbox.
    pub fn owed(&self) -> Option<&'static str> {
        if self.is_task_open && !self.runs.is_empty() && self.runs.values().rev().all(|run| run.status.has_ended()) {
            return Some("its parent's record of its task is still open");
        }
        let is_unsent = self.planned_wakes.values().any(|message| !self.messages.contains_key(message));
        (is_unsent && !self.is_shelved).then_some("a wake is planned, and not yet sent")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn take(thread: &mut ThreadState, kind: &str, payload: Value) -> bool {
        let event = json!({"sequence": 1, "thread": "T", "type": kind, "payload": payload});
        let event: Event = serde_json::from_value(event).unwrap();
        thread.take_event(&event, event.change());
        thread.is_idle()
    }

    fn run(thread: &mut ThreadState, id: &str, status: &str) -> bool {
        take(thread, "run.updated", json!({"id": id, "status": status, "userMessageId": id, "activeAttemptId": null}))
    }

    #[test]
    fn a_queue_may_wait_behind_a_usage_limit_and_behind_no_other_failure() {
        let mut thread = ThreadState::default();
        let error = |run: &str, class: &str| json!({"type": "error", "runId": run, "failure": {"class": class}});
        for (id, status) in [("a", "running"), ("b", "queued"), ("c", "queued"), ("a", "failed")] {
            assert!(!run(&mut thread, id, status));
        }
        assert!(take(&mut thread, "turn-item.updated", error("a", "usage_limit")));
        assert!(!run(&mut thread, "b", "running") && !run(&mut thread, "b", "failed"));
        assert!(!take(&mut thread, "turn-item.updated", error("b", "provider_error")));
    }
}
