//! What the hub knows of one thread's provider, across respawns and server restarts.

use contracts::{
    hub::{self, Instruction, Ticket},
    journal::{Entry, Event},
};
use tokio::sync::watch;

use super::connection::Peer;
use crate::process::ProcessId;

pub struct Seat {
    pub name: String,
    pub(super) key: String,
    pub state: watch::Sender<SeatState>,
}

#[derive(Clone, Debug, Default)]
pub struct SeatState {
    /// Whether the next prompt can do without the marker.
    pub tied: bool,
    /// The turn that waits for orders.
    pub held: Option<Turn>,
    /// The process in which a turn is going on, held or not.
    pub playing: Option<u32>,
    /// Why the turn cannot go on by itself.
    pub stuck: Option<String>,
    pub inputs: Vec<Input>,
    pub sessions: Vec<String>,
    pub providers: Vec<ProcessId>,
    pub shells: Vec<Shell>,
    /// How many permission requests the host has answered.
    pub answers: usize,
    /// Whether its turns now pass without being held.
    dismissed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub(super) peer: Peer,
    pub(super) ticket: Ticket,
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

/// A text that the provider received.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Input {
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    pub text: String,
}

impl Seat {
    pub(super) fn new(name: &str) -> Self {
        let key = uuid::Uuid::new_v4().simple().to_string()[..16].to_owned();
        Self { name: name.to_owned(), key, state: watch::Sender::default() }
    }

    /// `text`, after the marker if no session is tied to this seat.
    pub fn mark(&self, text: &str) -> String {
        if self.state.borrow().tied { text.to_owned() } else { format!("{}\n{text}", hub::marker(&self.key)) }
    }

    /// Lets the held turn play its own script and end. Returns whether one was held.
    pub fn finish(&self) -> bool {
        self.state.send_if_modified(|state| {
            state.held.take().inspect(|turn| turn.peer.send(&Instruction::Proceed { ticket: turn.ticket })).is_some()
        })
    }

    /// Writes off a turn that the target has ended, whether or not the provider has.
    pub fn write_off(&self, turn: &Turn) {
        self.state.send_if_modified(|state| state.held.take_if(|held| held == turn).is_some());
    }

    /// Finishes this turn, and holds no later one.
    pub fn dismiss(&self) {
        self.state.send_modify(|state| state.dismissed = true);
        self.finish();
    }

    /// Takes in an entry of this seat's session, or the end of its process. It answers the start of a turn.
    pub(super) fn observe(&self, entry: &Entry, peer: &Peer, ticket: Option<Ticket>) {
        if matches!(entry.event, Event::FrameIn { .. } | Event::FrameOut { .. }) {
            return;
        }
        self.state.send_modify(|state| match &entry.event {
            Event::TurnStarted { prompt } => {
                state.inputs.extend(prompt.clone().map(|text| Input { at: entry.at, text }));
                state.sessions.extend(entry.session.clone().filter(|session| !state.sessions.contains(session)));
                if state.providers.last() != Some(&peer.process) {
                    state.providers.push(peer.process);
                }
                (state.tied, state.playing, state.stuck) = (true, Some(entry.pid), None);
                state.held = ticket.filter(|_| !state.dismissed).map(|ticket| Turn { peer: peer.clone(), ticket });
                if let Some(ticket) = ticket {
                    peer.send(&if state.dismissed {
                        Instruction::Proceed { ticket }
                    } else {
                        Instruction::Hold { ticket }
                    });
                }
            }
            Event::Steered { prompt } => state.inputs.push(Input { at: entry.at, text: prompt.clone() }),
            // An old process may end after its successor has begun.
            Event::TurnEnded { .. } | Event::Gone if state.playing == Some(entry.pid) => {
                (state.held, state.playing, state.stuck) = (None, None, None);
            }
            Event::GateReached { gate } => state.stuck = Some(format!("at the gate `{gate}`")),
            Event::Asked { .. } => state.stuck = Some("waiting for permission".into()),
            Event::Hung => state.stuck = Some("hung".into()),
            Event::GateLeft { .. } => state.stuck = None,
            Event::Answered { .. } => (state.stuck, state.answers) = (None, state.answers + 1),
            Event::ShellStarted { id, shell_pid, .. } => {
                let process = ProcessId::of(*shell_pid);
                state.shells.push(Shell { id: id.clone(), process, provider_pid: entry.pid, ended: false });
            }
            Event::ShellEnded { id, .. } => {
                state.shells.iter_mut().filter(|shell| shell.id == *id).for_each(|shell| shell.ended = true);
            }
            Event::Forgot => state.tied = false,
            _ => {}
        });
    }
}
