//! The hub's books: seats, gates and plays.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use contracts::{
    hub::{self, Instruction, Report, StepResult, Ticket},
    journal::{Entry, Event},
    lock,
    secrets::{MASK, Secrets},
    time,
};
use tokio::sync::{oneshot, watch};

use super::{Seat, Shared, connection::Peer, journal::Journal};

pub struct State {
    pub journal: Journal,
    pub secrets: Secrets,
    /// By the key in their marker.
    pub seats: HashMap<String, Arc<Seat>>,
    pub plays: BTreeMap<Ticket, oneshot::Sender<Vec<StepResult>>>,
    last_play: Ticket,
    /// By the provider's own session id. Never by pid: one process may serve many threads, and one thread many processes.
    sessions: HashMap<String, Arc<Seat>>,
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
    seat: Option<Arc<Seat>>,
}

impl State {
    pub fn new(journal: Journal) -> Self {
        Self {
            journal,
            secrets: Secrets::default(),
            seats: HashMap::new(),
            plays: BTreeMap::new(),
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
            // Only a first prompt ties: a later one may quote another thread's.
            if let Some(seat) = prompt.as_deref().and_then(hub::marked_key).and_then(|key| self.seats.get(key)) {
                self.sessions.entry(session.clone()).or_insert_with(|| seat.clone());
            }
        }
        let seat = session.as_ref().and_then(|session| self.sessions.get(session)).cloned();
        let thread = seat.as_ref().map(|seat| seat.name.clone());
        let (seq, at) = (self.journal.next_position(), time::now_ms());
        let entry = Entry { seq, at, provider: peer.provider, pid, session, thread, event };

        match (&entry.event, ticket) {
            (Event::TurnStarted { .. }, Some(ticket)) if seat.is_none() => peer.send(&Instruction::Proceed { ticket }),
            (Event::GateReached { gate }, Some(ticket)) => {
                let (gate, entry, peer, seat) = (gate.clone(), entry.clone(), peer.clone(), seat.clone());
                self.waiters.push(Waiter { gate, entry, peer, ticket, seat });
                self.gate_reached.send_replace(());
            }
            (Event::GateLeft { .. }, Some(ticket)) => {
                self.waiters.retain(|waiter| (&waiter.peer, waiter.ticket) != (peer, ticket));
            }
            _ => {}
        }
        if let Some(seat) = seat {
            seat.observe(&entry, peer, ticket);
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
    counts: impl Fn(Option<&Arc<Seat>>) -> bool,
    release: bool,
) -> Vec<Entry> {
    let mut reached = lock(state).gate_reached.subscribe();
    let is_there = |waiter: &Waiter| waiter.gate == gate && counts(waiter.seat.as_ref());
    loop {
        {
            let waiters = &mut lock(state).waiters;
            let entries: Vec<_> = waiters.iter().filter(|waiter| is_there(waiter)).map(|w| w.entry.clone()).collect();
            for waiter in waiters.extract_if(.., |waiter| release && is_there(waiter)) {
                waiter.seat.inspect(|seat| seat.state.send_modify(|state| state.stuck = None));
                waiter.peer.send(&Instruction::Proceed { ticket: waiter.ticket });
            }
            if !entries.is_empty() {
                return entries;
            }
        }
        let _ = reached.changed().await;
    }
}
