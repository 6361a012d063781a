//! The hub: where every fake provider reports, and learns whether to hold a turn or pass a gate.
//!
//! ```text
//! director ── hold, play, finish, release ──► hub ◄── Unix socket ── fake providers, command lines
//! ```

mod agent;
mod connection;
mod journal;
mod peer;
mod served;
mod state;

use std::{
    collections::HashMap,
    fs,
    io::{self, ErrorKind},
    os::unix::{
        fs::{FileTypeExt, PermissionsExt},
        net::UnixStream,
    },
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use contracts::{
    hub::{Instruction, StepResult, Ticket},
    journal::{Entry, Event},
    lock,
    script::Step,
    secrets::Secrets,
    t3::model::ThreadId,
    time::Clock,
};
use tokio::{net::UnixListener, sync::oneshot};
use tokio_util::task::AbortOnDropHandle;

pub use self::agent::{Agent, AgentState, Inbox, Sweep, Turn};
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
    pub fn detach(&mut self) {
        self.abandon = false;
    }

    /// Whether the fake has yet to report their end.
    pub fn is_open(&self) -> bool {
        lock(&self.state).plays.contains_key(&self.play)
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
        clear_stale(socket).cannot(&listen)?;
        let listener = UnixListener::bind(socket).cannot(&listen)?;
        fs::set_permissions(socket, fs::Permissions::from_mode(0o600)).cannot(&listen)?;
        let state = Arc::new(Mutex::new(State::new(journal::Journal::new(journal_file)?)));
        let task = tokio::spawn(connection::accept(listener, state.clone()));
        Ok(Self { state, socket: socket.to_owned(), _listener: AbortOnDropHandle::new(task) })
    }

    /// From now on, keeps what sessions without an agent do, for [`Hub::follow`].
    pub fn keep_unclaimed(&self) {
        lock(&self.state).unclaimed.get_or_insert_default();
    }

    /// From now on, keeps the values of the providers' environments. Only a server that inherits nothing can be known
    /// to pass on no secret of the user's.
    pub fn keep_environments(&self) {
        lock(&self.state).keeps_environments = true;
    }

    /// From now on, entries have their times from this.
    pub fn use_clock(&self, clock: Clock) {
        lock(&self.state).clock = clock;
    }

    /// Has a named agent take over from one that was only listened to.
    pub fn hand_over(&self, old: &Arc<Agent>, new: &Arc<Agent>) {
        lock(&self.state).hand_over(old, new);
    }

    /// The pid of each provider process that is connected.
    pub fn providers(&self) -> Vec<u32> {
        lock(&self.state).served.keys().copied().collect()
    }

    /// An agent for a named thread. The session whose first prompt has its marker is tied to it, and is held.
    pub fn agent(&self, name: &str, inbox: &Arc<Inbox>) -> Arc<Agent> {
        let agent = Arc::new(Agent::new(Some(name), inbox));
        lock(&self.state).agents.insert(agent.key.clone(), agent.clone());
        agent
    }

    /// Ties any further session that the target gives to `thread` to this agent too.
    pub fn assign(&self, thread: &ThreadId, agent: &Arc<Agent>) {
        lock(&self.state).of_thread.insert(thread.clone(), agent.clone());
    }

    /// Sets how the target is asked which thread a session is.
    pub fn ask_with(&self, thread_of_session: impl Fn(&str) -> Option<ThreadId> + Send + 'static) {
        lock(&self.state).thread_of_session = Box::new(thread_of_session);
    }

    /// An agent that listens to a session, from its start, unless it has one already.
    pub fn follow(&self, session: &str, inbox: &Arc<Inbox>) -> Option<Arc<Agent>> {
        lock(&self.state).follow(session, inbox)
    }

    /// What last kept the hub from its work, if anything has.
    pub fn trouble(&self) -> Option<String> {
        lock(&self.state).trouble.clone()
    }

    /// Sends steps to an agent's held turn, if it has one.
    pub fn play(&self, agent: &Agent, steps: Vec<Step>) -> Option<Playing> {
        let turn = agent.state().held.clone()?;
        let (sender, results) = oneshot::channel();
        let play = lock(&self.state).add_play(sender);
        turn.peer.send(&Instruction::Play { ticket: turn.ticket, play, steps });
        Some(Playing { results, turn, play, state: self.state.clone(), abandon: true })
    }

    /// Waits until one of `agents` is at `gate`, and releases all of them that are.
    pub async fn release(&self, gate: &str, agents: &[Arc<Agent>]) {
        let ours =
            |agent: Option<&Arc<Agent>>| agent.is_some_and(|agent| agents.iter().any(|our| Arc::ptr_eq(our, agent)));
        state::at_gate(&self.state, gate, ours, true).await;
    }

    /// The entries that are still in memory and that `wanted` accepts.
    pub fn journal(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        lock(&self.state).journal.entries().filter(|entry| wanted(entry)).cloned().collect()
    }

    /// The newest entries of these agents since the time `since`, frames too, oldest first.
    pub fn journal_of(&self, agents: &[Arc<Agent>], since: u64, most: usize) -> Vec<Entry> {
        let (mut sessions, mut processes) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for agent in agents {
            let state = agent.state();
            sessions.extend(state.sessions.iter().map(|session| (session.clone(), agent)));
            for (_, process) in &state.providers {
                processes.entry(process.pid).or_default().push((agent, state.sessions.clone()));
            }
        }
        // A frame that comes in has no session yet, so it is told by its process or by the id in it.
        let owner = |entry: &Entry| match (&entry.session, &entry.event) {
            // The frames say the same, cut short.
            (_, Event::Requested { .. }) => None,
            (Some(session), _) => sessions.get(session).copied(),
            (_, Event::FrameIn { frame } | Event::FrameOut { frame }) if entry.provider.shares_its_process() => {
                let mut candidates = processes.get(&entry.pid)?.iter();
                candidates.find(|(_, ids)| ids.iter().any(|id| frame.contains(id))).map(|(agent, _)| *agent)
            }
            _ => processes.get(&entry.pid)?.first().map(|(agent, _)| *agent),
        };
        let state = lock(&self.state);
        let recent = state.journal.entries().rev().take_while(|entry| entry.at >= since);
        let own = recent.filter_map(|entry| Some(Entry { thread: owner(entry)?.name.clone(), ..entry.clone() }));
        let mut entries: Vec<_> = own.take(most).collect();
        entries.reverse();
        entries
    }

    /// Remembers a credential that must stay out of the journal.
    pub fn keep_secret(&self, secret: &str) {
        lock(&self.state).secrets.add(secret);
    }

    pub fn mask(&self, text: String) -> String {
        lock(&self.state).secrets.mask(text)
    }

    /// Every credential that the hub has heard of.
    pub fn secrets(&self) -> Secrets {
        lock(&self.state).secrets.clone()
    }
}

/// Removes the socket of a hub that was killed, and nothing else.
fn clear_stale(socket: &Path) -> io::Result<()> {
    let Ok(found) = socket.symlink_metadata() else { return Ok(()) };
    if !found.file_type().is_socket() {
        return Err(io::Error::other("it exists, and is not a socket"));
    }
    match UnixStream::connect(socket) {
        Ok(_) => Err(io::Error::other("something is already listening there")),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(socket),
        Err(error) => Err(error),
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
    }
}
