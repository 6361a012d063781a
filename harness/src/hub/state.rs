//! The hub's books: agents, gates and plays.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use contracts::{
    hub::{self, Instruction, Report, StepResult, Ticket},
    journal::{Entry, Event, SPAWN},
    lock,
    secrets::{self, MASK, Secrets},
    t3::model::ThreadId,
    time::Clock,
};
use tokio::sync::{oneshot, watch};

use super::{Agent, Inbox, Shared, journal::Journal, peer::Peer, served::Served};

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
    pub keeps_environments: bool,
    pub clock: Clock,
    last_play: Ticket,
    /// By the provider's own session id. Never by pid: one process may serve many threads, and one thread many processes.
    sessions: HashMap<String, Arc<Agent>>,
    /// By pid.
    pub served: HashMap<u32, Served>,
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
            clock: Clock::default(),
            secrets: Secrets::default(),
            agents: HashMap::new(),
            plays: BTreeMap::new(),
            trouble: None,
            unclaimed: None,
            of_thread: HashMap::new(),
            thread_of_session: Box::new(|_| None),
            keeps_environments: false,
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
        let agent = (!self.sessions.contains_key(session)).then(|| Arc::new(Agent::new(None, inbox)))?;
        self.give(session, agent.clone());
        Some(agent)
    }

    /// Gives each session of `old` to `new`.
    pub fn hand_over(&mut self, old: &Arc<Agent>, new: &Arc<Agent>) {
        *new.state() = old.state().clone();
        self.sessions.values_mut().filter(|owner| Arc::ptr_eq(owner, old)).for_each(|owner| *owner = new.clone());
    }

    /// Gives a session to an agent, with what it has done while it had none.
    fn give(&mut self, session: &str, agent: Arc<Agent>) {
        let earlier = self.unclaimed.as_mut().and_then(|unclaimed| unclaimed.remove(session));
        earlier.into_iter().flatten().for_each(|(entry, peer)| agent.hear(&entry, &peer, None));
        self.sessions.insert(session.to_owned(), agent);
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
            self.give(session, agent.clone());
        }
    }

    pub fn hear(&mut self, peer: &Peer, report: Report) {
        match report {
            Report::Secret(secret) => drop(self.secrets.add(&secret)),
            Report::Serves(session) => self.meet(peer, &session),
            Report::Played { play, results } => drop(self.plays.remove(&play).map(|waiter| waiter.send(results))),
            Report::Event { session, event, ticket } => self.record(peer, session, event, ticket),
        }
    }

    pub fn lose(&mut self, peer: &Peer) {
        self.waiters.retain(|waiter| waiter.peer != *peer);
        for session in self.served.remove(&peer.process.pid).unwrap_or_default().played {
            self.record(peer, Some(session), Event::Gone, None);
        }
    }

    /// Tells a session that is new to a process what was asked of that whole process.
    fn meet(&mut self, peer: &Peer, session: &str) {
        for event in self.served.entry(peer.process.pid).or_default().add_session(session) {
            // It counts from now, and not from the start of a process that may be far older than the thread.
            let entry = self.entry(peer, None, event);
            self.deliver(session, &entry, peer, None);
        }
    }

    fn entry(&self, peer: &Peer, session: Option<String>, event: Event) -> Entry {
        let thread = session.as_ref().and_then(|session| self.sessions.get(session)?.name.clone());
        let (seq, at) = (self.journal.next_position(), self.clock.now_ms());
        Entry { seq, at, provider: peer.provider, pid: peer.process.pid, session, thread, event }
    }

    fn deliver(&mut self, session: &str, entry: &Entry, peer: &Peer, ticket: Option<Ticket>) {
        match (self.sessions.get(session), &mut self.unclaimed) {
            (Some(agent), _) => agent.hear(entry, peer, ticket),
            (None, Some(unclaimed)) => {
                unclaimed.entry(session.to_owned()).or_default().push((entry.clone(), peer.clone()))
            }
            (None, None) => {}
        }
    }

    fn record(&mut self, peer: &Peer, session: Option<String>, mut event: Event, ticket: Option<Ticket>) {
        let pid = peer.process.pid;
        match (&session, &mut event) {
            (Some(session), Event::TurnStarted { prompt }) => {
                self.meet(peer, session);
                self.served.entry(pid).or_default().played.insert(session.clone());
                self.tie(session, prompt.as_deref());
            }
            (Some(session), Event::Requested { .. }) => self.meet(peer, session),
            (None, Event::Requested { method, params }) if method == SPAWN && !self.keeps_environments => {
                params.get_mut("env").into_iter().for_each(secrets::mask_texts);
            }
            _ => {}
        }
        let agent = session.as_ref().and_then(|session| self.sessions.get(session)).cloned();
        let entry = self.entry(peer, session, event);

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
        match (&entry.session, &entry.event) {
            (_, event) if event.is_frame() => {}
            (Some(session), _) => self.deliver(session, &entry, peer, ticket),
            (None, request @ Event::Requested { .. }) => {
                for session in self.served.entry(pid).or_default().add_common(request) {
                    self.deliver(&session, &entry, peer, None);
                }
            }
            (None, _) => {}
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
