//! The hub's books: agents, gates and plays.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry::Vacant},
    sync::Arc,
};

use contracts::{
    hub::{self, Instruction, Report, StepResult, Ticket},
    journal::{Entry, Event},
    lock,
    secrets::{MASK, Secrets},
    t3::model::ThreadId,
    time,
};
use tokio::sync::{oneshot, watch};

use super::{Agent, Inbox, Shared, connection::Peer, journal::Journal};

/// Asks the target which thread a session is.
type ThreadOfSession = Box<dyn Fn(&str) -> Option<ThreadId> + Send>;

pub struct State {
    pub journal: Journal,
    pub secrets: Secrets,
    /// By the key in their marker.
    pub agents: HashMap<String, Arc<Agent>>,
    pub plays: BTreeMap<Ticket, oneshot::Sender<Vec<StepResult>>>,
    /// What last kept the hub from its work.
    pub trouble: Option<String>,
    /// What each session without an agent has done, if a row may yet come to follow it.
    pub unclaimed: Option<HashMap<String, Vec<(Entry, Peer)>>>,
    /// The agents of named threads.
    pub of_thread: HashMap<ThreadId, Arc<Agent>>,
    pub thread_of_session: ThreadOfSession,
    last_play: Ticket,
    /// By the provider's own session id. Never by pid: one process may serve many threads, and one thread many processes.
    sessions: HashMap<String, Arc<Agent>>,
    /// The sessions that have had a turn in each living process.
    served: HashMap<u32, Vec<String>>,
    waiters: Vec<Waiter>,
    gate_reached: watch::Sender<()>,
}

struct Waiter {
    gate: String,
    entry: Entry,
    peer: Peer,
    ticket: Ticket,
    agent: Option<Arc<Agent>>,
}

impl State {
    pub fn new(journal: Journal) -> Self {
        Self {
            journal,
            secrets: Secrets::default(),
            agents: HashMap::new(),
            plays: BTreeMap::new(),
            trouble: None,
            unclaimed: None,
            of_thread: HashMap::new(),
            thread_of_session: Box::new(|_| None),
            last_play: 0,
            sessions: HashMap::new(),
            served: HashMap::new(),
            waiters: Vec::new(),
            gate_reached: watch::Sender::default(),
        }
    }

    pub fn add_play(&mut self, results: oneshot::Sender<Vec<StepResult>>) -> Ticket {
        self.last_play += 1;
        self.plays.insert(self.last_play, results);
        self.last_play
    }

    pub fn follow(&mut self, session: &str, inbox: &Arc<Inbox>) -> Option<Arc<Agent>> {
        let Vacant(place) = self.sessions.entry(session.to_owned()) else { return None };
        let agent = place.insert(Arc::new(Agent::new(None, inbox))).clone();
        let earlier = self.unclaimed.as_mut().and_then(|unclaimed| unclaimed.remove(session));
        earlier.into_iter().flatten().for_each(|(entry, peer)| agent.hear(&entry, &peer, None));
        Some(agent)
    }

    /// Gives a session that is no named thread's to the one that it belongs to, if any.
    fn tie(&mut self, session: &str, prompt: Option<&str>) {
        if self.sessions.get(session).is_some_and(|owner| owner.name.is_some()) {
            return;
        }
        // A prompt may quote a marker that has been used, as the summary for a fork or another provider does.
        let marked = prompt.and_then(hub::marked_key).and_then(|key| self.agents.get(key));
        let unused = marked.filter(|agent| !agent.state().tied);
        let by_target = || self.of_thread.get(&(self.thread_of_session)(session)?);
        if let Some(agent) = unused.or_else(by_target) {
            self.sessions.insert(session.to_owned(), agent.clone());
        }
    }

    pub fn hear(&mut self, peer: &Peer, report: Report) {
        match report {
            Report::Secret(secret) => drop(self.secrets.add(&secret)),
            Report::Played { play, results } => drop(self.plays.remove(&play).map(|waiter| waiter.send(results))),
            Report::Event { session, event, ticket } => self.record(peer, session, event, ticket),
        }
    }

    pub fn lose(&mut self, peer: &Peer) {
        self.waiters.retain(|waiter| waiter.peer != *peer);
        for session in self.served.remove(&peer.process.pid).unwrap_or_default() {
            self.record(peer, Some(session), Event::Gone, None);
        }
    }

    fn record(&mut self, peer: &Peer, session: Option<String>, event: Event, ticket: Option<Ticket>) {
        let pid = peer.process.pid;
        if let (Some(session), Event::TurnStarted { prompt }) = (&session, &event) {
            let served = self.served.entry(pid).or_default();
            if !served.contains(session) {
                served.push(session.clone());
            }
            self.tie(session, prompt.as_deref());
        }
        let agent = session.as_ref().and_then(|session| self.sessions.get(session)).cloned();
        let thread = agent.as_ref().and_then(|agent| agent.name.clone());
        let (seq, at) = (self.journal.next_position(), time::now_ms());
        let entry = Entry { seq, at, provider: peer.provider, pid, session, thread, event };

        match (&entry.event, ticket) {
            (Event::TurnStarted { .. }, Some(ticket)) if agent.is_none() => peer.send(&Instruction::Proceed { ticket }),
            (Event::GateReached { gate }, Some(ticket)) => {
                let (gate, entry, peer, agent) = (gate.clone(), entry.clone(), peer.clone(), agent.clone());
                self.waiters.push(Waiter { gate, entry, peer, ticket, agent });
                self.gate_reached.send_replace(());
            }
            (Event::GateLeft { .. }, Some(ticket)) => {
                self.waiters.retain(|waiter| (&waiter.peer, waiter.ticket) != (peer, ticket));
            }
            _ => {}
        }
        match (agent, &entry.session, &mut self.unclaimed) {
            _ if entry.event.is_frame() => {}
            (Some(agent), ..) => agent.hear(&entry, peer, ticket),
            (None, Some(session), Some(unclaimed)) => {
                unclaimed.entry(session.clone()).or_default().push((entry.clone(), peer.clone()));
            }
            (None, ..) => {}
        }
        // A fake masks only its own credentials, and a message may quote any other.
        let line = self.secrets.mask(serde_json::to_string(&entry).unwrap_or_default());
        let masked = line.contains(MASK).then(|| serde_json::from_str(&line).ok()).flatten();
        self.journal.push(masked.unwrap_or(entry));
    }
}

/// Waits until a script that `counts` is at `gate`, and returns the entries of all that are.
pub async fn at_gate(
    state: &Shared,
    gate: &str,
    counts: impl Fn(Option<&Arc<Agent>>) -> bool,
    release: bool,
) -> Vec<Entry> {
    let mut reached = lock(state).gate_reached.subscribe();
    let is_there = |waiter: &Waiter| waiter.gate == gate && counts(waiter.agent.as_ref());
    loop {
        {
            let waiters = &mut lock(state).waiters;
            let entries: Vec<_> = waiters.iter().filter(|waiter| is_there(waiter)).map(|w| w.entry.clone()).collect();
            for waiter in waiters.extract_if(.., |waiter| release && is_there(waiter)) {
                waiter.agent.inspect(|agent| agent.change(|state| state.stuck = None));
                waiter.peer.send(&Instruction::Proceed { ticket: waiter.ticket });
            }
            if !entries.is_empty() {
                return entries;
            }
        }
        let _ = reached.changed().await;
    }
}
