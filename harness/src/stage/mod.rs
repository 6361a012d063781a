//! One running target with everything around it: its home, its hub, and a signed-in client.

mod attached;
mod bundle;
mod cache;
mod described;
mod fingerprint;
mod home;
mod hosting;
mod interface;
mod probing;
mod project;
mod redact;
mod revision;
mod scrub;
mod server;
mod shortage;
mod target;
mod tree;
mod upgrade;

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, atomic::AtomicUsize},
    time::Duration,
};

use contracts::{Provider, lock, time::Clock};
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

pub use self::{
    attached::Attached,
    cache::cache_folder,
    fingerprint::{Fingerprint, RESULTS_PARENT},
    project::{ProjectLayout, Repository},
    redact::Redactor,
    server::Entrance,
    target::{REFERENCE_COMMAND, Target},
};
use self::{
    home::{Home, Tenant},
    probing::Probing,
    server::Server,
};
use crate::{
    Error, Result,
    build::Contracts,
    driver::Streams,
    error::Context,
    hub::Hub,
    process::{self, Keeper},
};

/// The file in a home that has all that its fakes did.
pub const JOURNAL: &str = "journal.ndjson";
/// How long an operation waits for its effect, unless told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct StageConfig {
    pub target: Target,
    /// The `understudy` executable. Under a test it is not the running program.
    pub binary: PathBuf,
    /// A folder that does not exist yet, or is empty. Without one the home is temporary, and goes with the processes.
    pub home: Option<PathBuf>,
    /// The fakes to register.
    pub providers: Vec<Provider>,
    /// How many more instances to register of each fake that shares its process.
    pub lanes: usize,
    /// More of T3's settings.
    pub settings: Map<String, Value>,
    /// The deadline of each wait. The server gets twice as long to start.
    pub timeout: Duration,
    pub uses: Uses,
}

/// What a stage must be started for. A server that is never to be controlled runs with Node's own clock and timers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    /// Its clock is moved, its work counted, or it dies at a commit.
    pub controls: bool,
    /// It starts as the target's older build.
    pub upgrade: bool,
    /// The browser is to start beside it.
    pub browser: bool,
}

impl Uses {
    /// For a client whose steps are not known beforehand.
    pub fn of_a_session(target: &Target) -> Self {
        Self { controls: true, upgrade: target.from.is_some(), browser: false }
    }
}

pub struct Stage {
    pub hub: Hub,
    pub config: StageConfig,
    /// The server's.
    pub clock: Clock,
    /// Only a checkout has them.
    pub contracts: Option<Contracts>,
    pub(crate) streams: Arc<Streams>,
    /// How many rows have been given a project.
    projects: AtomicUsize,
    home: Home,
    keeper: Keeper,
    probing: Probing,
    address: SocketAddr,
    /// Bound but not listening. That lets the server bind the address, and keeps everything else off it across a restart.
    _reserved: Option<tokio::net::TcpSocket>,
    /// The ids of the projects that it has added to a server of the user's.
    added: Mutex<Vec<String>>,
    server: Mutex<Option<Arc<Server>>>,
    /// The model of each provider that is ready, or why it is not.
    models: Mutex<BTreeMap<Provider, Arc<OnceCell<Result<String>>>>>,
}

impl Stage {
    /// Prepares the home's surroundings and starts no server, so that a caller can always [`Stage::shut_down`].
    pub fn new(config: StageConfig) -> Result<Arc<Self>> {
        let (newest, contracts) = Tenant::of(&config.target)?;
        let older = config.target.from.as_deref().filter(|_| config.uses.upgrade).map(Tenant::of).transpose()?;
        let (home, keeper) = Home::new(&config, older.map(|(older, _)| older), newest)?;
        let socket = config.target.attached.as_ref().map_or(home.socket(), |attached| attached.hub.clone());
        let hub = Hub::start(&socket, Some(&home.root.join(JOURNAL)))?;
        hub.keep_unclaimed();
        let clock = home.clock.as_deref().map(Clock::create).transpose().cannot("make the clock")?.unwrap_or_default();
        hub.use_clock(clock.clone());
        if config.target.attached.is_none() {
            hub.keep_environments();
        }
        let port = tokio::net::TcpSocket::new_v4().and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind(([127, 0, 0, 1], 0).into())?;
            Ok((socket.local_addr()?, socket))
        });
        let (address, reserved) = port.cannot("reserve a loopback port")?;
        Ok(Arc::new(Self {
            hub,
            clock,
            contracts,
            streams: Arc::default(),
            projects: AtomicUsize::new(0),
            home,
            keeper,
            probing: Probing::default(),
            address,
            _reserved: process::shares_ports().then_some(reserved),
            added: Mutex::default(),
            server: Mutex::default(),
            models: Mutex::new(config.providers.iter().map(|&provider| (provider, Arc::default())).collect()),
            config,
        }))
    }

    /// Makes the home, starts the server unless the user has, and signs in.
    pub async fn start(&self) -> Result<()> {
        self.home.create(&self.config)?;
        match &self.config.target.attached {
            Some(attached) => self.attach(attached).await,
            None if self.config.uses.browser => {
                // What is wrong with the interface is for the step that needs it to say.
                let target = &self.config.target;
                let interface = async { target.browser(&self.config.binary).await.and(target.bundle().await) };
                tokio::join!(self.start_server(), interface).0
            }
            None => self.start_server().await,
        }
    }

    /// The build that is running.
    pub(crate) fn running(&self) -> &Target {
        &self.home.tenant().target
    }

    /// Ends every process that the stage has caused, and clears the credentials from its home.
    pub async fn shut_down(&self) -> Result<()> {
        let withdrawn = self.withdraw().await;
        if let Some(server) = lock(&self.server).take() {
            server.client.closed().cancel();
        }
        self.keeper.sweep().await;
        scrub::scrub(&self.home.root, &self.hub.secrets()).and(withdrawn)
    }

    /// Takes its projects, and so its threads, out of a server of the user's.
    async fn withdraw(&self) -> Result<()> {
        let added = std::mem::take(&mut *lock(&self.added));
        for id in added {
            self.call("the end of a project", self.server()?.client.delete_project(&id)).await?;
        }
        Ok(())
    }

    pub fn home(&self) -> &Path {
        &self.home.root
    }

    /// What the server calls its version.
    pub fn version(&self) -> Result<String> {
        Ok(self.server()?.client.version.clone())
    }

    /// Whether its server is up and connected.
    pub fn is_up(&self) -> bool {
        self.server().is_ok_and(|server| !server.client.closed().is_cancelled())
    }

    pub(crate) fn server(&self) -> Result<Arc<Server>> {
        lock(&self.server).clone().ok_or_else(|| Error::Target("the target is not running".into()))
    }

    /// Awaits the target's answer, within the deadline. If the target has died, the error shows its last words.
    pub(crate) async fn call<T>(&self, awaited: &str, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let after = self.config.timeout;
        match tokio::time::timeout(after, answer).await {
            Ok(Err(Error::Target(problem))) => Err(self.with_log(&problem)),
            Ok(answer) => answer,
            Err(_) => Err(Error::expired(awaited, after, "no answer")),
        }
    }
}
