//! The turn engine. It plays scripts and tells a [`Voice`] what happens, and knows no protocol.
//!
//! A protocol module opens a [`Session`] and feeds it prompts and interrupts. Each session is one task, which calls
//! its voice directly, so frames leave in the order of the script.

mod action;
mod beside;
mod event;
mod files;
mod mcp;
mod renaming;
mod shell;
mod source;
mod steps;
mod tools;
mod turn;
mod work;

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
};

use contracts::{lock, script::Step};
use tokio::sync::{mpsc, oneshot};

pub use self::{
    action::{Action, Answer, Change, File, Match, Tool, ToolEnd, grep_lines},
    event::{Event, Finished, Job, Lack, News, Ruling, Trigger, TurnOutcome, Voice},
    mcp::{McpServer, McpServers, Relay},
};
use crate::host::Host;

/// Where the real programs differ in what they do, rather than in how they say it.
#[derive(Clone, Copy)]
pub struct Habits {
    /// The end of a background shell starts a turn.
    pub wakes: bool,
    /// An interrupt kills the foreground shell. If not, the shell carries on in the background.
    pub interrupt_kills_shell: bool,
    /// Prompts that were waiting when an interrupt came start a turn at once. If not, they wait for the next prompt.
    pub goes_on_after_interrupt: bool,
    /// Shells die when the provider is killed.
    pub shells_die_with_provider: bool,
    /// The protocol lets a session's id change.
    pub can_change_id: bool,
}

type Asks = Box<dyn Fn(&Action) -> bool + Send>;
type FindMcp = Box<dyn Fn() -> BTreeMap<String, McpServer> + Send>;

/// What the host has set for a session. It may change between any two steps.
#[derive(Default)]
pub struct Setup {
    pub cwd: PathBuf,
    /// Further variables for its shells.
    pub env: BTreeMap<String, String>,
    /// Whether the real program would ask before it does this.
    pub asks: Option<Asks>,
    pub mcp: McpServers,
    /// Fills `mcp` before each call, where the servers belong to the process and not to the session.
    pub find_mcp: Option<FindMcp>,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    /// The protocol's own id for it, if it has one.
    pub id: Option<String>,
    pub text: String,
    pub arrival: Arrival,
}

/// What a prompt does to a turn that is running. With none running, it starts one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// It waits for the turn's end.
    Queue,
    /// It ends the turn after the running tool, and starts the next.
    Cut,
    /// The same, but a slow shell is moved to the background, and then it joins the turn.
    Overtake,
    /// It joins the turn after the running tool.
    Join,
    /// The same, but with no turn to join it is refused.
    JoinOnly,
    /// It joins the turn if a tool ends before the turn does, and cuts nothing.
    JoinAfterTool,
}

impl Arrival {
    fn cuts(self) -> bool {
        matches!(self, Self::Cut | Self::Overtake)
    }

    fn is_steer(self) -> bool {
        !matches!(self, Self::Queue | Self::JoinAfterTool)
    }
}

/// A subagent in the background that has yet to play these steps.
struct Beside {
    tool: Tool,
    steps: VecDeque<Step>,
    report: String,
    /// Why its last pause could not be played.
    mistake: Option<String>,
}

enum Input {
    Prompt(Prompt),
    Withdraw(String),
    Interrupt,
    BackgroundEnded(Box<Finished>),
    /// A subagent's pause is over.
    Ready(Box<Beside>),
    /// Answered once no turn runs or waits and, if the flag is set, no background shell runs.
    Settle(bool, oneshot::Sender<()>),
}

/// The protocol module's handle on one conversation.
#[derive(Clone)]
pub struct Session {
    host: Arc<Host>,
    inbox: mpsc::UnboundedSender<Input>,
    setup: Arc<Mutex<Setup>>,
}

impl Session {
    pub fn open(host: &Arc<Host>, id: &str, habits: Habits, setup: Setup, voice: impl Voice) -> Self {
        let (inbox, inputs) = mpsc::unbounded_channel();
        let session = Self { host: host.clone(), inbox, setup: Arc::new(Mutex::new(setup)) };
        tokio::spawn(turn::Player::new(id.to_owned(), habits, &session, inputs, Box::new(voice)).run());
        session
    }

    pub fn setup(&self) -> MutexGuard<'_, Setup> {
        lock(&self.setup)
    }

    /// Replaces the session's MCP servers. Each is connected at its first call.
    pub fn set_mcp(&self, servers: impl IntoIterator<Item = (String, McpServer)>) {
        self.setup().mcp.replace(servers.into_iter().collect(), &self.host);
    }

    pub fn prompt(&self, prompt: Prompt) {
        let _ = self.inbox.send(Input::Prompt(prompt));
    }

    /// Takes back the prompt with this id, if it is still waiting.
    pub fn withdraw(&self, id: String) {
        let _ = self.inbox.send(Input::Withdraw(id));
    }

    pub fn interrupt(&self) {
        let _ = self.inbox.send(Input::Interrupt);
    }

    /// Resolves once no turn runs or waits and, with `and_shells`, no background shell runs.
    pub fn settled(&self, and_shells: bool) -> impl Future<Output = ()> + use<> {
        let (done, settled) = oneshot::channel();
        let _ = self.inbox.send(Input::Settle(and_shells, done));
        async move { settled.await.unwrap_or_default() }
    }
}

/// The pieces in which a text is streamed: a few, cut between words, so that a host must put them together.
pub fn deltas(text: &str) -> impl Iterator<Item = &str> {
    let cut = text.find(' ').map_or(0, |space| space + 1);
    [&text[..cut], &text[cut..]].into_iter().filter(|piece| !piece.is_empty())
}

/// When a rate limit that is reported now will be reset, in seconds since the Unix epoch: in an hour.
pub fn limit_resets_at() -> u64 {
    contracts::time::now_ms() / 1000 + 3600
}
