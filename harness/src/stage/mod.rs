//! One running target with everything around it: its home, its hub, and a signed-in client.

mod hosting;
mod redact;
mod server;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use contracts::{Provider, lock};
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

pub(crate) use self::server::Life;
pub use self::{redact::Redactor, server::Stopping};
use crate::{
    Error, Result,
    error::Context,
    hub::Hub,
    process::Keeper,
    t3::{self, Views},
    target::{Target, home::Home},
};

/// How long a verb waits for its effect, unless told otherwise.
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
    /// More of T3's settings.
    pub settings: Map<String, Value>,
    /// The deadline of each wait. The server gets twice as long to start.
    pub timeout: Duration,
}

pub struct Stage {
    pub hub: Hub,
    pub config: StageConfig,
    pub(crate) project_id: String,
    pub(crate) views: Arc<Views>,
    home: Home,
    keeper: Keeper,
    /// Bound but not listening. That lets the server bind it, and keeps everything else off it across a restart.
    port: tokio::net::TcpSocket,
    life: Mutex<Option<Arc<Life>>>,
    /// The model of each provider that is ready, or why it is not.
    models: BTreeMap<Provider, OnceCell<Result<String>>>,
}

impl Stage {
    /// Prepares the home's surroundings and starts no server, so that a caller can always [`Stage::shut_down`].
    pub fn new(config: StageConfig) -> Result<Arc<Self>> {
        let mut scratch = tempfile::Builder::new().prefix("understudy-").tempdir().cannot("make a temporary folder")?;
        let root = config.home.clone().unwrap_or_else(|| scratch.path().join("home"));
        let root = std::path::absolute(root).cannot("find the current folder")?;
        std::fs::create_dir_all(&root).cannot(format_args!("make {}", root.display()))?;
        let home = Home { root, scratch: scratch.path().to_owned() };
        let keeper = Keeper::new(&config.binary, &home.leftovers())?;
        scratch.disable_cleanup(true);
        let hub = Hub::start(&home.socket(), Some(&home.root.join("journal.ndjson")))?;
        let port = tokio::net::TcpSocket::new_v4().and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind(([127, 0, 0, 1], 0).into()).map(|()| socket)
        });
        Ok(Arc::new(Self {
            hub,
            project_id: t3::new_id(),
            views: Arc::default(),
            home,
            keeper,
            port: port.cannot("reserve a loopback port")?,
            life: Mutex::default(),
            models: config.providers.iter().map(|&provider| (provider, OnceCell::new())).collect(),
            config,
        }))
    }

    /// Makes the home, starts the server, signs in and creates the project.
    pub async fn start(&self) -> Result<()> {
        let StageConfig { binary, target, providers, settings, .. } = &self.config;
        self.home.create(binary, target.node(), providers, settings).await?;
        let life = self.start_server().await?;
        self.call("the project", life.client.create_project(&self.project_id, &self.home.project())).await
    }

    /// Ends every process that the stage has caused, and clears the credentials from its home.
    pub async fn shut_down(&self) -> Result<()> {
        if let Some(life) = lock(&self.life).take() {
            life.client.rpc.closed.cancel();
        }
        self.keeper.sweep().await;
        self.home.scrub(&self.hub.secrets())
    }

    pub fn home(&self) -> &Path {
        &self.home.root
    }

    /// What the server calls its version.
    pub fn version(&self) -> Result<String> {
        Ok(self.life()?.client.version.clone())
    }

    pub(crate) fn life(&self) -> Result<Arc<Life>> {
        lock(&self.life).clone().ok_or_else(|| Error::Target("the target is not running".into()))
    }

    /// Awaits the target's answer, within the deadline. If the target has died, the error shows its last words.
    pub(crate) async fn call<T>(&self, awaited: &str, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let after = self.config.timeout;
        match tokio::time::timeout(after, answer).await {
            Ok(Err(Error::Target(problem))) => Err(self.with_log(&problem)),
            Ok(answer) => answer,
            Err(_) => Err(Error::Expired { awaited: awaited.to_owned(), after, saw: "no answer".into() }),
        }
    }
}
