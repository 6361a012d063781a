//! One ordered log of a row: its operations, T3's events, what the fakes did, and what was read.
//!
//! Everything else that a history offers is worked out from that log, one entry at a time, so a stored history
//! answers just as the live one did.

mod entry;
mod names;
mod receipts;
mod scripts;
mod thread;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use contracts::{
    journal::Event,
    t3::model::{MessageId, RunId, ThreadId},
};
use indexmap::IndexMap;
use serde_json::Value;

pub use self::{
    entry::{Entry, Fact, Joined, NamedRun, NamedThread, Part, Place, Project, ShellFacts, Snapshot, StepId},
    names::{ID, is_id},
    receipts::Input,
    scripts::Mishap,
    thread::{RunState, ThreadState},
};
use crate::{
    Error, Result,
    driver::{events::Change, records::Origin, tools},
    operation::Operation,
    probe::Commit,
};

#[derive(Default)]
pub struct History {
    entries: Vec<Entry>,
    threads: IndexMap<ThreadId, ThreadState>,
    named_threads: IndexMap<String, NamedThread>,
    named_runs: IndexMap<String, NamedRun>,
    values: IndexMap<String, Arc<Value>>,
    pub project: Project,
    /// The last that was read.
    pub page: Option<Arc<Value>>,
    /// The `$name` of each id that has one.
    placeholders: HashMap<String, String>,
    /// The thread of each provider's session.
    sessions: HashMap<String, ThreadId>,
    /// The messages that a script sent with T3's tool.
    sent_by_scripts: BTreeSet<MessageId>,
    /// The threads that something has happened to since they were last seen at rest.
    pub(crate) stirred: BTreeSet<ThreadId>,
    mistakes: Vec<Error>,
    /// The threads that waited for their users when a step failed or a thread did not rest, by that entry's place.
    asking: HashMap<usize, Vec<ThreadId>>,
}

impl FromIterator<Entry> for History {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut history = Self::default();
        entries.into_iter().for_each(|entry| history.push(entry));
        history
    }
}

impl History {
    pub fn push(&mut self, entry: Entry) {
        match &entry.fact {
            Fact::Thread(named) => {
                self.placeholders.insert(named.id.0.clone(), format!("${}", named.name));
                self.state_of(&named.id).name = Some(named.name.clone());
                self.named_threads.insert(named.name.clone(), named.clone());
            }
            Fact::Task { child, id } => {
                self.placeholders.insert(id.clone(), format!("${child}.task"));
                self.named_threads.entry(child.clone()).and_modify(|child| child.task = Some(id.clone()));
            }
            Fact::Run(named) => {
                self.placeholders.entry(named.run.0.clone()).or_insert_with(|| format!("${}.run", named.name));
                self.placeholders.entry(named.message.0.clone()).or_insert_with(|| format!("${}.message", named.name));
                self.state_of(&named.thread).take_name(named);
                self.named_runs.insert(named.name.clone(), named.clone());
            }
            Fact::Page { page } => self.page = Some(page.clone()),
            Fact::Project(project) => self.project = project.clone(),
            Fact::Value { name, value } => {
                if let Some(id) = value.as_str().filter(|text| is_id(text)) {
                    self.placeholders.entry(id.to_owned()).or_insert_with(|| format!("${name}"));
                }
                self.values.insert(name.clone(), value.clone());
            }
            Fact::Event(event) => {
                self.stirred.insert(event.thread.clone());
                self.sessions.extend(event.session().map(|session| (session.to_owned(), event.thread.clone())));
                let change = event.change();
                if let Ok(Change::Task { child, has_ended }) = &change {
                    self.state_of(child).is_task_open = !has_ended;
                }
                self.state_of(&event.thread).take_event(event, change);
            }
            Fact::Provider { thread, entry } => {
                self.stirred.insert(thread.clone());
                self.state_of(thread).take_entry(entry);
                self.take_script_event(thread, &entry.event);
            }
            Fact::Snapshot { thread, snapshot } => self.state_of(thread).snapshot = snapshot.clone(),
            // What follows a step that the target lacks could only fail for the lack of it.
            Fact::Ended { step, error: Some(lacking @ Error::Unsupported(_)) } if self.counts_on(*step) => {
                self.mistakes.push(lacking.clone());
            }
            Fact::Ended { error: Some(_), .. } | Fact::Restless { .. } => {
                let asking = self.threads().filter(|(_, thread)| thread.is_asking()).map(|(id, _)| id.clone());
                self.asking.insert(self.entries.len(), asking.collect());
            }
            _ => {}
        }
        self.entries.push(entry);
    }

    /// Whether the steps after this one take it as done: its outcome is neither tolerated nor named for a check.
    fn counts_on(&self, step: StepId) -> bool {
        self.place_of(step).is_some_and(|place| !place.is_tolerated && place.name.is_none())
    }

    fn state_of(&mut self, thread: &ThreadId) -> &mut ThreadState {
        self.threads.entry(thread.clone()).or_default()
    }

    fn take_script_event(&mut self, thread: &ThreadId, event: &Event) {
        let name = self.label(thread);
        match event {
            Event::Unplayable { cause } => {
                let is_why =
                    |event: &Event| matches!(event, Event::Unavailable { reason, .. } if cause.ends_with(reason));
                let is_the_targets = self.state(thread).is_some_and(|own| own.journal.iter().any(is_why));
                let error = if is_the_targets { Error::Unsupported } else { Error::Script };
                self.mistakes.push(error(format!("{name} could not play its script: {cause}")));
            }
            Event::Called { tool, reply: Some(reply), .. } => {
                self.sent_by_scripts.extend(tools::sent_message(tool, reply));
                self.mistakes.extend(tools::missing(tool, reply));
            }
            _ => {}
        }
    }

    /// The commits that the `crash` without `at` came to.
    pub fn searched_commits(&self) -> &[Commit] {
        let is_search = |entry: &Entry| matches!(&entry.fact, Fact::Began { operation: Operation::Crash(crash), .. } if crash.at.is_none());
        let mut later = self.entries.iter().skip_while(|entry| !is_search(entry));
        later
            .find_map(|entry| if let Fact::Commits { commits } = &entry.fact { Some(&commits[..]) } else { None })
            .unwrap_or(&[])
    }

    /// Where a scenario has a step.
    pub fn place_of(&self, step: StepId) -> Option<&Place> {
        self.entries.iter().rev().find_map(|entry| match &entry.fact {
            Fact::Began { step: its, place, .. } if *its == step => Some(place),
            _ => None,
        })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The threads that waited for their users at the entry with this place, which tells of a failure or of no rest.
    pub fn asking_at(&self, place: usize) -> &[ThreadId] {
        self.asking.get(&place).map_or(&[], Vec::as_slice)
    }

    /// The scripts that could not be played, and the tools and the features that were not there. Each ends a row.
    pub fn mistakes(&self) -> &[Error] {
        &self.mistakes
    }

    /// Every thread of the row's project, named or not.
    pub fn threads(&self) -> impl Iterator<Item = (&ThreadId, &ThreadState)> {
        self.threads.iter()
    }

    /// The threads that have a run and no name, oldest first.
    pub fn strangers(&self) -> impl Iterator<Item = &ThreadId> {
        self.threads().filter(|(_, thread)| thread.name.is_none() && !thread.runs().is_empty()).map(|(id, _)| id)
    }

    pub fn state(&self, thread: &ThreadId) -> Option<&ThreadState> {
        self.threads.get(thread)
    }

    pub fn thread_of_session(&self, session: &str) -> Option<&ThreadId> {
        self.sessions.get(session)
    }

    /// The runs that the target has started on a thread by itself and that have no name, oldest first. With `task`,
    /// only those that report its end.
    pub fn wakes<'a>(
        &'a self,
        thread: &'a ThreadState,
        task: Option<&'a str>,
    ) -> impl Iterator<Item = Result<&'a RunId>> {
        let is_wake = move |run: &RunState| -> Result<bool> {
            let Some(message) = thread.message(&run.first_message) else { return Ok(false) };
            let is_unasked = match message.origin()? {
                Origin::User => false,
                // Some tools, such as the one that moves a thread to a worktree, go on by a message of their own.
                Origin::Tool => run.ordinal > 0 && !self.sent_by_scripts.contains(&run.first_message),
                Origin::Target => true,
            };
            Ok(is_unasked && task.is_none_or(|task| message.reports_task(task)))
        };
        thread.unnamed_runs().filter_map(move |(id, run)| is_wake(run).map(|is| is.then_some(id)).transpose())
    }
}
