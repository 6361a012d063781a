//! Threads and what happens to them. Every change is an event, stored before any client hears of it.

mod records;
mod recovery;
mod runs;
mod store;
mod tasks;
mod thread;
mod turns;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::{Mutex, MutexGuard},
};

use contracts::{
    lock,
    t3::{Refusal, model::ThreadId},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::records::Event;
pub use self::{
    records::{Author, Message, ModelSelection, Task, ThreadInfo},
    store::Store,
    thread::Thread,
};
use crate::{
    Slot,
    hosts::Hosts,
    new_id, now,
    rules::{Rule, Rules},
    settings::Settings,
};

/// What takes a run out of the queue.
#[derive(Clone, Copy)]
pub enum Start {
    AtOnce,
    /// The run before it has ended.
    Drained,
    Resumed,
    ByHand,
}

/// Whom an MCP token stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Caller {
    Thread(Slot),
    Outside,
}

pub struct Server(Mutex<State>);

pub struct State {
    pub rules: Rules,
    pub settings: Settings,
    pub hosts: Hosts,
    pub threads: Vec<Thread>,
    pub callers: HashMap<String, Caller>,
    slots: HashMap<ThreadId, Slot>,
    projects: HashMap<String, PathBuf>,
    store: Store,
    /// The number of the last event.
    pub sequence: i64,
    uncommitted: Vec<(i64, Slot, Event)>,
    shell_subscribers: Vec<mpsc::UnboundedSender<Value>>,
}

impl Server {
    /// For looking only: an event emitted through this is not committed.
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    /// Makes a change as one transaction, then tells the subscribers.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        state.commit();
        result
    }

    /// Resolves once `done` holds for the thread.
    pub async fn until(&self, slot: Slot, done: impl Fn(&Thread) -> bool) {
        let mut changed = self.state().threads[slot].changed.subscribe();
        while !done(&self.state().threads[slot]) && changed.changed().await.is_ok() {}
    }
}

impl State {
    pub fn find(&self, id: &ThreadId) -> Result<Slot, Refusal> {
        self.slots.get(id).copied().ok_or_else(|| Refusal::new("thread_not_found", format!("There is no thread {id}.")))
    }

    pub fn create_project(&mut self, id: String, root: PathBuf) -> Result<(), Refusal> {
        let stored = self.store.add_project(&id, &root);
        stored.map_err(|error| Refusal::new("invalid_request", format!("Cannot create the project {id}: {error}")))?;
        self.projects.insert(id, root);
        Ok(())
    }

    pub fn create_thread(&mut self, info: ThreadInfo) -> Result<Slot, Refusal> {
        if !self.projects.contains_key(&info.project_id) {
            return Err(Refusal::new("invalid_request", format!("There is no project {}.", info.project_id)));
        }
        let instance = &info.model_selection.instance_id;
        if !self.settings.instances.contains_key(instance) {
            return Err(Refusal::new("provider_unavailable", format!("The provider {instance} is not ready.")));
        }
        let slot = self.add_thread(info.clone());
        self.emit(slot, Event::ThreadCreated(info));
        Ok(slot)
    }

    fn add_thread(&mut self, info: ThreadInfo) -> Slot {
        let (slot, token) = (self.threads.len(), new_id("token"));
        let instance = self.settings.instances.get(&info.model_selection.instance_id).cloned();
        self.slots.insert(info.id.clone(), slot);
        self.callers.insert(token.clone(), Caller::Thread(slot));
        self.threads.push(Thread::new(info, instance, token));
        slot
    }

    fn emit(&mut self, slot: Slot, event: Event) {
        self.sequence += 1;
        self.threads[slot].apply(event.clone(), now());
        self.uncommitted.push((self.sequence, slot, event));
    }

    fn commit(&mut self) {
        let events = std::mem::take(&mut self.uncommitted);
        if events.is_empty() {
            return;
        }
        let rows = events.iter().map(|(sequence, slot, event)| (*sequence, &self.threads[*slot].info.id, event));
        if let Err(error) = self.store.append(rows) {
            // To go on would be to tell clients what the database does not hold. The next start recovers.
            eprintln!("understudy: cannot write to the database: {error}");
            std::process::exit(1);
        }
        let mut changed = BTreeSet::new();
        for (sequence, slot, mut event) in events {
            if let Event::RunCreated(run) | Event::RunUpdated(run) = &mut event
                && self.rules.breaks(Rule::ThreadStream)
            {
                run.work_started_at = None;
            }
            let item = || json!({"kind": "event", "sequence": sequence, "event": event});
            self.threads[slot].subscribers.retain(|subscriber| subscriber.send(item()).is_ok());
            changed.insert(slot);
        }
        for thread in changed.into_iter().map(|slot| &self.threads[slot]) {
            thread.changed.send_replace(());
            let row = thread.shell_row(self.rules);
            let item =
                json!({"kind": "thread.updated", "sequence": self.sequence, "location": "active", "thread": row});
            self.shell_subscribers.retain(|subscriber| subscriber.send(item.clone()).is_ok());
        }
    }

    pub fn subscribe_shell(&mut self) -> mpsc::UnboundedReceiver<Value> {
        let rows: Vec<_> = self.threads.iter().map(|thread| thread.shell_row(self.rules)).collect();
        let snapshot = json!({"kind": "snapshot", "snapshot": {"snapshotSequence": self.sequence, "threads": rows}});
        subscribe(&mut self.shell_subscribers, snapshot)
    }

    pub fn subscribe_thread(&mut self, slot: Slot) -> mpsc::UnboundedReceiver<Value> {
        let thread = &mut self.threads[slot];
        let mut projection = thread.projection();
        if self.rules.breaks(Rule::ThreadStream) {
            let runs = projection["runs"].as_array_mut().into_iter().flatten();
            runs.filter_map(Value::as_object_mut).for_each(|run| drop(run.remove("workStartedAt")));
        }
        let snapshot = json!({"kind": "snapshot", "snapshotSequence": self.sequence, "projection": projection});
        subscribe(&mut thread.subscribers, snapshot)
    }
}

fn subscribe(subscribers: &mut Vec<mpsc::UnboundedSender<Value>>, snapshot: Value) -> mpsc::UnboundedReceiver<Value> {
    let (subscriber, items) = mpsc::unbounded_channel();
    subscribers.extend(subscriber.send(snapshot).is_ok().then_some(subscriber));
    items
}
