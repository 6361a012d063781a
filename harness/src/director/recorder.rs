//! Feeds a history with T3's events and with what the fakes did.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use contracts::{journal, t3::model::ThreadId, time::Clock};

use crate::{
    Result,
    history::{Entry, Fact, History, Place, StepId},
    hub::{Agent, Inbox},
    stage::Stage,
};

#[derive(Default)]
pub struct Recorder {
    pub history: History,
    /// The ids of the row's projects.
    pub projects: Vec<String>,
    /// The folder in which each was made, by its id.
    pub folders: HashMap<String, std::path::PathBuf>,
    /// The last event of the whole server that has been looked at.
    pub cursor: i64,
    /// Each thread that has not come to rest since the last `expect`, in words.
    pub untold_unrest: Vec<String>,
    /// Where each step stands that holds others.
    pub holders: HashMap<StepId, Place>,
    clock: Clock,
    threads: HashSet<ThreadId>,
    /// Every agent, by its key, with its thread once that is known.
    agents: HashMap<String, (Arc<Agent>, Option<ThreadId>)>,
    /// The agent of each thread's newest session, or that of its name.
    of_thread: HashMap<ThreadId, Arc<Agent>>,
    /// What agents did before their threads were known.
    early: Vec<(String, journal::Entry)>,
    /// The requests to a whole process that each thread has, since two of its sessions in that process both tell them.
    common: HashSet<(ThreadId, u32, String)>,
}

impl Recorder {
    pub fn new(clock: Clock) -> Self {
        Self { clock, ..Self::default() }
    }

    pub fn log(&mut self, fact: Fact) {
        self.history.push(Entry { at: self.clock.now_ms(), fact });
    }

    /// An agent whose thread is about to be made.
    pub fn expect_agent(&mut self, agent: &Arc<Agent>) {
        self.agents.insert(agent.key.clone(), (agent.clone(), None));
    }

    pub fn assign(&mut self, agent: Arc<Agent>, thread: &ThreadId) {
        if agent.name.is_some() || self.of_thread.get(thread).is_none_or(|old| old.name.is_none()) {
            self.of_thread.insert(thread.clone(), agent.clone());
        }
        self.agents.insert(agent.key.clone(), (agent, Some(thread.clone())));
    }

    pub fn agent(&self, thread: &ThreadId) -> Option<&Arc<Agent>> {
        self.of_thread.get(thread)
    }

    pub fn agents(&self) -> Vec<Arc<Agent>> {
        self.agents.values().map(|(agent, _)| agent.clone()).collect()
    }

    /// Takes in all that is new, merged by time. T3 stores a cause before a provider can feel it, and the events are
    /// read after the fakes have spoken, so no effect comes before its cause.
    pub fn catch_up(&mut self, stage: &Stage, inbox: &Arc<Inbox>) -> Result<()> {
        if self.projects.is_empty() {
            return Ok(());
        }
        let mut heard = std::mem::take(&mut self.early);
        heard.append(&mut inbox.take());
        let events = stage
            .server()
            .and_then(|server| server.database.events(&self.projects, &mut self.threads, &mut self.cursor));
        let (events, failure) = events.map_or_else(|error| (Vec::new(), Some(error)), |events| (events, None));
        for (_, event) in &events {
            // The threads that scripts make have no name, but what they do counts.
            if let Some(agent) = event.session().and_then(|session| stage.hub.follow(session, inbox)) {
                self.assign(agent, &event.thread);
                heard.append(&mut inbox.take());
            }
        }
        heard.sort_by_key(|(_, entry)| entry.seq);

        let mut events = events.into_iter().map(|(at, event)| Entry { at, fact: Fact::Event(event) }).peekable();
        for (key, entry) in heard {
            let Some((_, Some(thread))) = self.agents.get(&key) else {
                self.early.push((key, entry));
                continue;
            };
            let key = || (thread.clone(), entry.pid, serde_json::json!(entry.event).to_string());
            if entry.session.is_none() && !self.common.insert(key()) {
                continue;
            }
            while let Some(event) = events.next_if(|event| event.at <= entry.at) {
                self.history.push(event);
            }
            self.history.push(Entry { at: entry.at, fact: Fact::Provider { thread: thread.clone(), entry } });
        }
        events.for_each(|event| self.history.push(event));
        failure.map_or(Ok(()), Err)
    }
}
