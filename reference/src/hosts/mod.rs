//! Provider processes. A protocol module turns [`Command`]s into frames and frames into [`Report`]s.
//!
//! Each reads only the fields that it needs, by path, so that a frame newer than this release does no harm.

mod claude;
mod codex;
mod ledger;
mod opencode;
mod process;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use contracts::Provider;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

pub use self::ledger::Ledger;
use crate::{Slot, settings::Instance};

/// How long a provider has to answer an interrupt, or to take up a message once its turn has ended.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a provider must know to serve a thread.
#[derive(Clone)]
pub struct ThreadSetup {
    pub name: String,
    pub cwd: PathBuf,
    pub model: String,
    pub asks: bool,
    pub token: String,
    /// The provider's own id for the conversation so far.
    pub session: Option<String>,
}

pub struct Input {
    pub id: String,
    text: String,
}

impl Input {
    pub fn new(text: String) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), text }
    }
}

pub enum Command {
    Prompt(ThreadSetup, Input),
    Steer(Input),
    Interrupt,
    Answer { request: String, accept: bool },
}

pub enum Report {
    /// The conversation's id, or `None` if the provider has lost it.
    Session(Option<String>),
    TurnStarted,
    /// The model has been given this input.
    Took(String),
    /// The model will never be given this input.
    Refused {
        input: String,
        error: String,
    },
    Said(String),
    Asked(String),
    /// All of the thread's background shells.
    Shells(Vec<Shell>),
    TurnEnded(TurnEnd),
}

pub enum TurnEnd {
    Completed,
    Interrupted,
    Failed(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Shell {
    pub id: String,
    pub label: String,
}

pub enum News {
    Thread(Slot, Report),
    Exited { host: HostKey, reason: String },
}

/// An instance, and the one thread that the process serves if it is not shared.
type HostKey = (String, Option<Slot>);
type Commands = mpsc::UnboundedReceiver<(Slot, Command)>;

/// What every protocol module needs of the server.
#[derive(Clone)]
struct Link {
    mcp_url: String,
    news: mpsc::UnboundedSender<News>,
}

impl Link {
    fn report(&self, slot: Slot, report: Report) {
        let _ = self.news.send(News::Thread(slot, report));
    }
}

struct Host {
    commands: mpsc::UnboundedSender<(Slot, Command)>,
    end: CancellationToken,
    threads: BTreeSet<Slot>,
}

pub struct Hosts {
    link: Link,
    ledger: Arc<Ledger>,
    running: HashMap<HostKey, Host>,
    hosted: HashMap<Slot, HostKey>,
    closed: CancellationToken,
    tasks: TaskTracker,
}

impl Hosts {
    pub fn new(mcp_url: String, ledger: Ledger, news: mpsc::UnboundedSender<News>) -> Self {
        Self {
            link: Link { mcp_url, news },
            ledger: Arc::new(ledger),
            running: HashMap::new(),
            hosted: HashMap::new(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    /// Starts a turn, in a new process if the thread has none.
    pub fn prompt(&mut self, slot: Slot, instance: &Instance, setup: ThreadSetup, input: Input) {
        let key = (instance.id.clone(), (instance.provider == Provider::Claude).then_some(slot));
        if !self.running.contains_key(&key) {
            let host = self.spawn(key.clone(), slot, instance, &setup);
            self.running.insert(key.clone(), host);
        }
        self.running.entry(key.clone()).and_modify(|host| host.threads.extend([slot]));
        self.hosted.insert(slot, key);
        self.send(slot, Command::Prompt(setup, input));
    }

    fn spawn(&self, key: HostKey, slot: Slot, instance: &Instance, setup: &ThreadSetup) -> Host {
        let (commands, inbox) = mpsc::unbounded_channel();
        let (end, link, setup) = (self.closed.child_token(), self.link.clone(), setup.clone());
        let launch = process::Launch { command: instance.command(), ledger: self.ledger.clone(), end: end.clone() };
        let provider = instance.provider;
        self.tasks.spawn(async move {
            let ended = match provider {
                Provider::Claude => claude::host(launch, &link, inbox, slot, setup).await,
                Provider::Codex => codex::host(launch, &link, inbox).await,
                _ => opencode::host(launch, &link, inbox).await,
            };
            let reason = match ended {
                Ok(status) => format!("{provider} ended ({status})"),
                Err(error) => format!("cannot run {provider}: {error}"),
            };
            let _ = link.news.send(News::Exited { host: key, reason });
        });
        Host { commands, end, threads: BTreeSet::new() }
    }

    fn host_of(&self, slot: Slot) -> Option<&Host> {
        self.running.get(self.hosted.get(&slot)?)
    }

    /// A process that has just ended takes no command, but the news of its end is then on its way.
    pub fn send(&self, slot: Slot, command: Command) {
        if let Some(host) = self.host_of(slot) {
            let _ = host.commands.send((slot, command));
        }
    }

    /// Ends the thread's provider, unless the result is dropped in time.
    pub fn deadline(&self, slot: Slot) -> Option<AbortOnDropHandle<()>> {
        let end = self.host_of(slot)?.end.clone();
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            end.cancel();
        })))
    }

    /// Forgets a process that has ended, and returns the threads that it served.
    pub fn remove(&mut self, key: &HostKey) -> BTreeSet<Slot> {
        self.running.remove(key).map(|host| host.threads).unwrap_or_default()
    }

    /// Ends every provider, and resolves when they have gone.
    pub fn close(&self) -> impl Future<Output = ()> + use<> {
        self.closed.cancel();
        self.tasks.close();
        let tasks = self.tasks.clone();
        async move { tasks.wait().await }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
