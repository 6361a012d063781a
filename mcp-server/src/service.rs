//! What all callers share: the target, its director and the tokens.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use contracts::{Provider, rules::Rules};
use harness::{
    Error, Result,
    director::Director,
    scenario::Scenario,
    stage::{Stage, StageConfig, Target, Uses},
};
use serde_json::Map;
use tokio::sync::SetOnce;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    keys::{Access, Caller, Keys},
    long::LongReplies,
};

/// Which tools `tools/list` gives the controller. It can call them all.
#[derive(Clone, Copy, PartialEq)]
pub enum Toolset {
    Core,
    All,
}

/// What to serve.
pub struct Config {
    pub target: Target,
    /// The `understudy` executable.
    pub binary: PathBuf,
    /// The fake for threads that name none.
    pub provider: Option<Provider>,
    /// The folder in which the servers' homes are kept. Without one they are temporary.
    pub homes: Option<PathBuf>,
    /// The deadline of each wait.
    pub timeout: Duration,
    /// The rules that the environment names.
    pub rules: Option<Rules>,
    /// The scenarios that ship, each after its suite's name.
    pub catalogue: Vec<(&'static str, Scenario)>,
    pub tools: Toolset,
}

pub struct Service {
    pub config: Config,
    pub keys: Keys,
    pub long_replies: LongReplies,
    /// Cancelled when serving is over. No call outlives it.
    pub closing: CancellationToken,
    url: String,
    director: Director,
    started: SetOnce<Result<()>>,
    /// The target's start, each search, and the shutdown of each server that a scenario has to itself.
    pub chores: TaskTracker,
    own_stages: AtomicUsize,
}

impl Config {
    fn stage(&self, name: &str, providers: Vec<Provider>) -> StageConfig {
        StageConfig {
            target: self.target.clone(),
            binary: self.binary.clone(),
            home: self.homes.as_ref().map(|homes| homes.join(name)),
            providers,
            lanes: 0,
            settings: Map::new(),
            timeout: self.timeout,
            uses: Uses::of_a_session(&self.target),
        }
    }
}

impl Service {
    /// Returns at once, with the target starting.
    pub fn open(config: Config, url: String) -> Result<Arc<Self>> {
        let stage = Stage::new(config.stage("shared", Provider::ALL.into()))?;
        let service = Arc::new(Self {
            director: Director::new(stage.clone(), config.provider, None).naming_wakes(),
            config,
            keys: Keys::default(),
            long_replies: LongReplies::default(),
            closing: CancellationToken::new(),
            url,
            started: SetOnce::new(),
            chores: TaskTracker::new(),
            own_stages: AtomicUsize::new(0),
        });
        let starting = service.clone();
        service.chores.spawn(async move {
            let outcome = starting.closing.run_until_cancelled(stage.start()).await;
            outcome.map(|outcome| starting.started.set(outcome))
        });
        Ok(service)
    }

    /// The director, once the target is up.
    pub async fn director(&self) -> Result<&Director> {
        self.started.wait().await.clone().map(|()| &self.director)
    }

    pub fn access(&self, caller: Caller) -> Access {
        let token = self.keys.token(caller);
        self.director.stage().hub.keep_secret(&token);
        Access { url: self.url.clone(), token }
    }

    /// Gives `work` a server for `scenario` alone, and shuts that down even if this future is dropped.
    pub async fn with_own_stage<T, F: Future<Output = Result<T>>>(
        &self,
        scenario: &Scenario,
        provider: Provider,
        work: impl FnOnce(Arc<Stage>) -> F,
    ) -> Result<T> {
        let name = format!("{:.100}.{provider}.{}", scenario.id, self.own_stages.fetch_add(1, Ordering::Relaxed) + 1);
        let config = self.config.stage(&name, scenario.providers(provider).into_iter().collect());
        let stage = Stage::new(StageConfig { settings: scenario.settings.clone(), uses: scenario.uses(), ..config })?;

        let (over, doomed) = (self.closing.child_token(), stage.clone());
        let in_use = over.clone().drop_guard();
        let shut_down = self.chores.spawn(async move {
            over.cancelled().await;
            doomed.shut_down().await
        });
        let worked = match stage.start().await {
            Ok(()) => work(stage).await,
            Err(error) => Err(error),
        };
        drop(in_use);
        shut_down
            .await
            .map_err(|error| Error::Harness(format!("cannot shut the scenario's server down: {error}")))??;
        worked
    }

    /// Ends every call and every process. It fails if the target had failed to start.
    pub async fn close(&self) -> Result<()> {
        self.closing.cancel();
        self.chores.close();
        let kept = self.keep_history();
        let ((), shut_down) = tokio::join!(self.chores.wait(), self.director.stage().shut_down());
        self.config.target.interface.close().await;
        self.started.get().cloned().unwrap_or(Ok(())).and(shut_down).and(kept)
    }

    /// A session has no result, so a home that is kept gets its history.
    fn keep_history(&self) -> Result<()> {
        let Some(path) = self.config.homes.as_ref().map(|_| self.director.stage().home().join("history.json")) else {
            return Ok(());
        };
        std::fs::write(&path, format!("{:#}\n", self.director.stored_history()?))
            .map_err(|error| Error::Harness(format!("cannot write {}: {error}", path.display())))
    }
}
