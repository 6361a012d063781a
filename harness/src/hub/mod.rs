//! The hub: where every fake provider reports, and learns whether to hold a turn or pass a gate.
//!
//! ```text
//! director ── seat, play, finish, release ──► hub ◄── Unix socket ── fake providers, command lines
//! ```

mod connection;
mod journal;
mod seat;
mod state;

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use contracts::{
    hub::{Instruction, StepResult, Ticket},
    journal::Entry,
    lock,
    script::Step,
    secrets::Secrets,
};
use tokio::{net::UnixListener, sync::oneshot};
use tokio_util::task::AbortOnDropHandle;

pub use self::seat::{Input, Seat, SeatState, Turn};
use self::state::State;
use crate::{Result, error::Context};

type Shared = Arc<Mutex<State>>;

pub struct Hub {
    state: Shared,
    socket: PathBuf,
    _listener: AbortOnDropHandle<()>,
}

/// Steps on their way through a held turn. Dropping it gives up an MCP call that they are making.
pub struct Playing {
    pub results: oneshot::Receiver<Vec<StepResult>>,
    /// The held turn that got them.
    pub turn: Turn,
    play: Ticket,
    state: Shared,
    abandon: bool,
}

impl Playing {
    /// Lets the steps play on with nobody waiting.
    pub fn detach(mut self) {
        self.abandon = false;
    }
}

impl Drop for Playing {
    fn drop(&mut self) {
        if lock(&self.state).plays.remove(&self.play).is_some() && self.abandon {
            self.turn.peer.send(&Instruction::Abandon { play: self.play });
        }
    }
}

impl Hub {
    /// Listens on `socket`, for its owner alone. The journal is also appended to `journal_file`.
    pub fn start(socket: &Path, journal_file: Option<&Path>) -> Result<Self> {
        let listen = format!("listen on {}", socket.display());
        let listener = UnixListener::bind(socket).cannot(&listen)?;
        fs::set_permissions(socket, fs::Permissions::from_mode(0o600)).cannot(&listen)?;
        let state = Arc::new(Mutex::new(State::new(journal::Journal::new(journal_file)?)));
        let task = tokio::spawn(connection::accept(listener, state.clone()));
        Ok(Self { state, socket: socket.to_owned(), _listener: AbortOnDropHandle::new(task) })
    }

    /// Reserves a place for a thread. The session whose first prompt has the seat's marker takes it.
    pub fn seat(&self, name: &str) -> Arc<Seat> {
        let seat = Arc::new(Seat::new(name));
        lock(&self.state).seats.insert(seat.key.clone(), seat.clone());
        seat
    }

    /// Sends steps to a seat's held turn, if it has one.
    pub fn play(&self, seat: &Seat, steps: Vec<Step>) -> Option<Playing> {
        let turn = seat.state.borrow().held.clone()?;
        let (sender, results) = oneshot::channel();
        let play = lock(&self.state).add_play(sender);
        turn.peer.send(&Instruction::Play { ticket: turn.ticket, play, steps });
        Some(Playing { results, turn, play, state: self.state.clone(), abandon: true })
    }

    /// Waits until one of `seats` is at `gate`, and releases all of them that are.
    pub async fn release(&self, gate: &str, seats: &[Arc<Seat>]) {
        let ours = |seat: Option<&Arc<Seat>>| seat.is_some_and(|seat| seats.iter().any(|our| Arc::ptr_eq(our, seat)));
        state::at_gate(&self.state, gate, ours, true).await;
    }

    /// The entries that are still in memory and that `wanted` accepts.
    pub fn journal(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        lock(&self.state).journal.entries().filter(|entry| wanted(entry)).cloned().collect()
    }

    /// Remembers a credential that must stay out of the journal.
    pub fn keep_secret(&self, secret: &str) {
        lock(&self.state).secrets.add(secret);
    }

    /// Every credential that the hub has heard of.
    pub fn secrets(&self) -> Secrets {
        lock(&self.state).secrets.clone()
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
    }
}
