//! The names that a director has given to threads, messages and runs.

use std::{
    collections::{HashMap, HashSet},
    ops::Deref,
    sync::{Arc, Mutex},
};

use contracts::{
    Provider, Short, lock,
    t3::model::{Delivery, MessageId, RunId, RunStatus, ThreadId},
    time, yaml,
};
use indexmap::IndexMap;
use tokio::sync::watch;

use super::{
    Director,
    verbs::{OnThread, Wake},
};
use crate::{
    Error, Result,
    hub::{Seat, SeatState},
    scenario::Step,
    t3::View,
};

#[derive(Default)]
pub struct Cast {
    threads: IndexMap<String, Arc<Thread>>,
    names_by_id: HashMap<ThreadId, String>,
    pub marks: IndexMap<String, Mark>,
    /// The task id of each child.
    pub tasks: HashMap<String, String>,
    /// Names in use, and those that a verb in progress is about to use.
    taken: HashSet<String>,
}

pub struct Thread {
    pub name: String,
    pub id: ThreadId,
    pub provider: Provider,
    pub seat: Arc<Seat>,
    pub view: watch::Sender<View>,
}

impl Thread {
    pub fn active_run(&self) -> Option<RunId> {
        self.view.borrow().active().map(|run| run.id.clone())
    }

    pub fn as_argument(&self) -> Short<OnThread> {
        Short(self.name.clone().into())
    }
}

/// A named message or wake, and the run that it made or joined.
#[derive(Clone)]
pub struct Mark {
    pub thread: Arc<Thread>,
    pub run: RunId,
    pub at: u64,
    /// The sender's name, as the director knows it. What the target stored is observed apart.
    pub from: Option<String>,
    pub text: Option<String>,
    pub message: Option<MessageId>,
    pub delivery: Option<Delivery>,
    /// How many texts the provider had received before.
    pub inputs_before: usize,
    /// Set if the run was there before the message.
    pub joined: Option<Joined>,
}

#[derive(Clone)]
pub struct Joined {
    pub anchor_before: String,
    pub run_count_kept: bool,
}

impl Mark {
    pub fn new(thread: &Arc<Thread>, from: Option<String>, text: Option<String>) -> Self {
        let (thread, run, at) = (thread.clone(), RunId::default(), time::now_ms());
        Self { thread, run, at, from, text, message: None, delivery: None, inputs_before: 0, joined: None }
    }

    /// The texts that the provider has received and that hold this message. A host may put words of its own around it.
    pub fn receipts<'a>(&'a self, seat: &'a SeatState) -> impl Iterator<Item = &'a str> {
        let since = seat.inputs.iter().skip(self.inputs_before).map(|input| input.text.as_str());
        since.filter(|input| self.text.as_ref().is_some_and(|text| input.contains(text.trim())))
    }
}

/// A name that is free again if its verb fails before using it.
pub struct Reserved<'a> {
    name: String,
    cast: &'a Mutex<Cast>,
}

impl Deref for Reserved<'_> {
    type Target = String;

    fn deref(&self) -> &String {
        &self.name
    }
}

impl Drop for Reserved<'_> {
    fn drop(&mut self) {
        let mut cast = lock(self.cast);
        if !cast.threads.contains_key(&self.name) && !cast.marks.contains_key(&self.name) {
            cast.taken.remove(&self.name);
        }
    }
}

impl Director {
    /// Takes `name`, or else the first free one of `kind-1`, `kind-2` and so on.
    pub(super) fn reserve(&self, name: Option<&str>, kind: &str) -> Result<Reserved<'_>> {
        let mut cast = lock(&self.cast);
        let numbered = || (1..).map(|number| format!("{kind}-{number}")).find(|name| !cast.taken.contains(name));
        let name = name.map(str::to_owned).or_else(numbered).unwrap_or_default();
        if name.trim().is_empty() {
            return Err(Error::Invalid("a name cannot be empty".into()));
        }
        if !cast.taken.insert(name.clone()) {
            return Err(Error::Invalid(format!("the name `{name}` is already in use")));
        }
        Ok(Reserved { name, cast: &self.cast })
    }

    pub(super) fn enlist(
        &self,
        name: Reserved,
        id: ThreadId,
        provider: Provider,
        seat: Arc<Seat>,
    ) -> Result<Arc<Thread>> {
        self.stage.life()?.client.watch_thread(&id, &self.stage.views);
        let thread = Arc::new(Thread { name: name.clone(), view: self.stage.views.of(&id), id, provider, seat });
        let mut cast = lock(&self.cast);
        cast.names_by_id.insert(thread.id.clone(), thread.name.clone());
        cast.threads.insert(thread.name.clone(), thread.clone());
        drop(cast);
        Ok(thread)
    }

    /// The thread with this name or id.
    pub(super) fn thread(&self, name: &str) -> Result<Arc<Thread>> {
        let cast = lock(&self.cast);
        let by_id = || cast.threads.get(cast.names_by_id.get(&ThreadId(name.to_owned()))?);
        let found = cast.threads.get(name).or_else(by_id).cloned();
        found.ok_or_else(|| Error::Invalid(yaml::unknown("thread", name, cast.threads.keys().map(String::as_str))))
    }

    pub(super) fn threads(&self) -> Vec<Arc<Thread>> {
        lock(&self.cast).threads.values().cloned().collect()
    }

    /// The name and the mark of the run with this name or id.
    pub(super) fn mark(&self, name: &str) -> Result<(String, Mark)> {
        let cast = lock(&self.cast);
        let found = cast.marks.get_key_value(name).or_else(|| cast.marks.iter().find(|(_, mark)| mark.run.0 == name));
        let found = found.map(|(name, mark)| (name.clone(), mark.clone()));
        found.ok_or_else(|| Error::Invalid(yaml::unknown("run", name, cast.marks.keys().map(String::as_str))))
    }

    pub(super) fn marks_of(&self, thread: &Thread) -> Vec<(String, Mark)> {
        let cast = lock(&self.cast);
        let own = cast.marks.iter().filter(|(_, mark)| mark.thread.id == thread.id);
        own.map(|(name, mark)| (name.clone(), mark.clone())).collect()
    }

    /// The runs that have left the queue and have no name, oldest first.
    pub(super) fn unnamed_runs(&self, view: &View) -> Vec<RunId> {
        let cast = lock(&self.cast);
        let is_named = |id: &RunId| cast.marks.values().any(|mark| mark.run == *id);
        let runs = view.runs_in_order().filter(|run| run.status != RunStatus::Queued && !is_named(&run.id));
        runs.map(|run| run.id.clone()).collect()
    }

    pub(super) fn name_wake(&self, name: Reserved, thread: &Arc<Thread>, run: RunId) -> String {
        lock(&self.cast).marks.insert(name.clone(), Mark { run, ..Mark::new(thread, None, None) });
        self.record(|| Step::Wake(Short(Wake { thread: thread.name.clone(), name: Some(name.clone()) })));
        name.clone()
    }
}
