//! One thread's provider as the hub knows it, across respawns and server restarts.

use std::sync::{Arc, Mutex, MutexGuard};

use contracts::{
    Provider,
    hub::{self, Instruction, Ticket},
    journal::{Entry, Event},
    lock,
};
use nix::sys::signal::Signal;
use tokio::sync::watch;

use super::peer::Peer;
use crate::process::ProcessId;

/// Where the agents of one row leave what they did, until its history takes it in.
#[derive(Default)]
pub struct Inbox {
    /// Each entry after its agent's key.
    entries: Mutex<Vec<(String, Entry)>>,
    /// Told of each entry, and of each change in an agent's state.
    pub news: watch::Sender<()>,
}

pub struct Agent {
    pub key: String,
    /// The thread's name. An agent without one is only listened to, and never held.
    pub name: Option<String>,
    inbox: Arc<Inbox>,
    state: Mutex<AgentState>,
}

#[derive(Clone, Debug, Default)]
pub struct AgentState {
    /// Whether the next prompt can do without the marker.
    pub tied: bool,
    /// The turn that waits for instructions.
    pub held: Option<Turn>,
    /// The process in which a turn is going on, held or not.
    pub playing: Option<u32>,
    /// Why the turn cannot go on by itself.
    pub stuck: Option<String>,
    /// Whether that is a request to the user.
    pub is_asking: bool,
    /// Whether the host waits, in this turn, for an answer that a fault keeps from it.
    pub withholds: bool,
    pub sessions: Vec<String>,
    pub providers: Vec<(Provider, ProcessId)>,
    pub shells: Vec<Shell>,
    /// How many of its requests the host has answered.
    pub answers: usize,
    /// Set once its row is over.
    dismissed: Option<Sweep>,
}

/// Which provider processes end with a row.
#[derive(Clone, Copy, Debug)]
pub enum Sweep {
    /// Those that serve one thread.
    Unshared,
    All,
    /// None. Their turns stay held until the server stops, which costs it less than to see them fail.
    Nothing,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub(super) peer: Peer,
    pub(super) ticket: Ticket,
}

impl Turn {
    /// Has it play its own script and end.
    pub fn let_go(&self) {
        self.peer.send(&Instruction::Proceed { ticket: self.ticket });
    }
}

#[derive(Clone, Debug)]
pub struct Shell {
    pub id: String,
    pub process: ProcessId,
    /// The provider process that started it.
    pub provider_pid: u32,
    /// Whether the provider has seen it end.
    pub ended: bool,
}

impl Shell {
    /// Whether it has ended, and its provider has seen that or has gone too.
    pub fn is_over(&self) -> bool {
        self.ended || [self.process, ProcessId::of(self.provider_pid)].iter().all(|process| process.facts().is_none())
    }
}

impl Inbox {
    pub fn take(&self) -> Vec<(String, Entry)> {
        std::mem::take(&mut lock(&self.entries))
    }
}

impl Agent {
    pub(super) fn new(name: Option<&str>, inbox: &Arc<Inbox>) -> Self {
        let key = uuid::Uuid::new_v4().simple().to_string()[..16].to_owned();
        Self { key, name: name.map(str::to_owned), inbox: inbox.clone(), state: Mutex::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, AgentState> {
        lock(&self.state)
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut AgentState) -> T) -> T {
        let changed = change(&mut self.state());
        self.inbox.news.send_replace(());
        changed
    }

    /// `text`, after the marker if no session is tied to this agent.
    pub fn with_marker(&self, text: &str) -> String {
        if self.state().tied { text.to_owned() } else { format!("{}\n{text}", hub::marker(&self.key)) }
    }

    /// Lets the held turn play its own script and end. Returns whether one was held.
    pub fn finish(&self) -> bool {
        let turn = self.change(|state| state.held.take());
        turn.inspect(Turn::let_go).is_some()
    }

    /// Writes off a turn that the target has ended, whether or not the provider has.
    pub fn write_off(&self, turn: &Turn) {
        self.change(|state| state.held.take_if(|held| held == turn));
    }

    /// Ends its shells and the processes that `sweep` names, now and whenever the target starts another. In any other
    /// process its turn stays held for good.
    pub fn dismiss(&self, sweep: Sweep) {
        let mut state = self.state();
        state.dismissed = Some(sweep);
        for (provider, process) in state.providers.drain(..) {
            sweep.end(provider, process);
        }
        for shell in state.shells.drain(..).filter(|_| !matches!(sweep, Sweep::Nothing)) {
            shell.process.signal_group(Signal::SIGKILL);
        }
    }

    /// Takes in an entry of this agent's session, or the end of its process. It answers the start of a turn.
    pub(super) fn hear(&self, entry: &Entry, peer: &Peer, ticket: Option<Ticket>) {
        let starts = ticket.filter(|_| matches!(entry.event, Event::TurnStarted { .. }));
        let dismissed = self.state().dismissed;
        if let Some(sweep) = dismissed {
            if let Some(ticket) = starts {
                peer.send(&Instruction::Hold { ticket });
                sweep.end(peer.provider, peer.process);
            }
            return;
        }
        let holds = self.name.is_some();
        if let Some(ticket) = starts {
            peer.send(&if holds { Instruction::Hold { ticket } } else { Instruction::Proceed { ticket } });
        }
        lock(&self.inbox.entries).push((self.key.clone(), entry.clone()));
        self.change(|state| match &entry.event {
            Event::TurnStarted { .. } => {
                state.sessions.extend(entry.session.clone().filter(|session| !state.sessions.contains(session)));
                if state.providers.last() != Some(&(peer.provider, peer.process)) {
                    state.providers.push((peer.provider, peer.process));
                }
                (state.tied, state.playing, state.stuck, state.withholds) = (true, Some(entry.pid), None, false);
                state.held = starts.filter(|_| holds).map(|ticket| Turn { peer: peer.clone(), ticket });
            }
            // An old process may end after its successor has begun.
            Event::TurnEnded { .. } | Event::Gone if state.playing == Some(entry.pid) => {
                (state.held, state.playing, state.stuck) = (None, None, None);
            }
            Event::GateReached { gate } => {
                (state.stuck, state.is_asking) = (Some(format!("at the gate `{gate}`")), false)
            }
            Event::Asked { .. } => {
                (state.stuck, state.is_asking) = (Some("waiting for the user's answer".into()), true)
            }
            Event::Hung => (state.stuck, state.is_asking) = (Some("hung".into()), false),
            Event::Withheld { .. } => state.withholds = true,
            Event::GateLeft { .. } => state.stuck = None,
            Event::Answered { .. } => (state.stuck, state.answers) = (None, state.answers + 1),
            Event::AnsweredLate => state.answers += 1,
            Event::ShellStarted { id, shell_pid, .. } => {
                let process = ProcessId::of(*shell_pid);
                state.shells.push(Shell { id: id.clone(), process, provider_pid: entry.pid, ended: false });
            }
            Event::ShellEnded { id, .. } => {
                state.shells.iter_mut().rfind(|shell| shell.id == *id).into_iter().for_each(|shell| shell.ended = true);
            }
            Event::Forgot => state.tied = false,
            _ => {}
        });
    }
}

impl Sweep {
    fn end(self, provider: Provider, process: ProcessId) {
        if matches!((self, provider.shares_its_process()), (Self::All, _) | (Self::Unshared, false)) {
            process.signal(Signal::SIGKILL);
        }
    }
}
