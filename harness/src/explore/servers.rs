//! The servers of one target. Many walks share one, until it is replaced: a server slows as its threads add up.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use contracts::{Provider, lock, t3::model::ThreadId};
use serde_json::{Map, Value};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::kind::Move;
use crate::{
    Result,
    director::Director,
    driver::errands,
    hub::Sweep,
    polling::Polling,
    stage::{Stage, StageConfig},
};

/// How many plays a server gets.
const PLAYS: usize = 100;
/// How many of them can have a process of their own of a fake that shares it.
const LANES: usize = 60;
/// How long an effect may stay open after its play. Each takes one of the few workers that all threads share.
const LINGERING: Duration = Duration::from_secs(10);

pub struct Servers {
    config: StageConfig,
    /// The server in use, with how many plays and lanes it has given out.
    current: tokio::sync::Mutex<Option<(Arc<Server>, usize, usize)>>,
    /// The shutting down of those that are done with.
    retiring: TaskTracker,
    pub learnt: Arc<Mutex<Learnt>>,
}

/// What the servers have told of the build.
#[derive(Default)]
pub struct Learnt {
    pub version: String,
    pub listed_commands: BTreeSet<String>,
    pub accepted_commands: BTreeSet<String>,
}

/// It is shut down when the last walk on it has ended.
struct Server {
    stage: Arc<Stage>,
    retiring: TaskTracker,
    learnt: Arc<Mutex<Learnt>>,
    /// The threads that had an effect open when their play ended, and when that was.
    abandoned: Mutex<Vec<(ThreadId, Instant)>>,
}

impl Server {
    /// For how long the oldest of those effects that is still open has been left.
    fn clogged_for(&self) -> Option<Duration> {
        let (open, mut abandoned) = (self.busy_threads(), lock(&self.abandoned));
        abandoned.retain(|(thread, _)| open.contains(thread));
        abandoned.first().map(|(_, since)| since.elapsed())
    }

    fn busy_threads(&self) -> Vec<ThreadId> {
        let effects = self.stage.server().and_then(|server| server.database.open_effects());
        effects.into_iter().flatten().map(|(thread, _)| thread).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let accepted = self.stage.server().map(|server| server.client.accepted_commands());
        lock(&self.learnt).accepted_commands.extend(accepted.unwrap_or_default());
        let stage = self.stage.clone();
        self.retiring.spawn(async move { stage.shut_down().await });
    }
}

/// A director with a project and processes of its own.
pub struct Lease {
    director: Director,
    server: Arc<Server>,
}

impl Lease {
    pub fn director(&self) -> &Director {
        &self.director
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut busy = self.server.busy_threads();
        let is_asking = self.director.history(|history| {
            busy.retain(|thread| history.state(thread).is_some());
            history.threads().any(|(_, thread)| thread.is_asking())
        });
        // Ending a provider frees a worker that waits for it, or soon may.
        self.director.dismiss(if is_asking || !busy.is_empty() { Sweep::All } else { Sweep::Nothing });
        lock(&self.server.abandoned).extend(busy.into_iter().map(|thread| (thread, Instant::now())));
    }
}

/// What a play needs.
#[derive(Clone, Default)]
pub struct Wants {
    pub fakes: BTreeSet<Provider>,
    /// A server to itself, since it may restart or crash it.
    pub server: bool,
    /// Waits that end once the target is still.
    pub quick: bool,
    /// More settings for a server of its own.
    pub settings: Map<String, Value>,
}

impl Wants {
    /// For a quick play of these moves.
    pub fn of(fakes: BTreeSet<Provider>, moves: impl Iterator<Item = Move> + Clone) -> Self {
        Self { fakes, server: moves.clone().any(Move::is_a_restart), quick: true, settings: settings(moves) }
    }
}

/// The settings of T3's that these moves need.
pub fn settings(mut moves: impl Iterator<Item = Move>) -> Map<String, Value> {
    moves
        .find(|kind| *kind == Move::RestartAndContinue)
        .map(|_| errands::continuing_after_restart())
        .unwrap_or_default()
}

impl Servers {
    pub fn new(config: StageConfig) -> Self {
        Self { config, current: Default::default(), retiring: TaskTracker::new(), learnt: Arc::default() }
    }

    pub async fn lease(&self, wants: &Wants) -> Result<Lease> {
        let needs_lane = wants.fakes.iter().any(|fake| fake.shares_its_process());
        let (server, lane) = if wants.server {
            (self.start(0, wants.settings.clone()).await?, None)
        } else {
            self.share(needs_lane).await?
        };
        let director = Director::new(server.stage.clone(), None, Some("walk")).in_lane(lane).quick(wants.quick);
        Ok(Lease { director, server })
    }

    /// Returns once no earlier play holds up the server that the next one gets.
    pub async fn settle(&self) {
        let (current, mut polling) = (self.current.lock().await, Polling::every(100));
        while current.as_ref().and_then(|(server, ..)| server.clogged_for()).is_some_and(|time| time < LINGERING) {
            polling.pause().await;
        }
    }

    async fn share(&self, needs_lane: bool) -> Result<(Arc<Server>, Option<usize>)> {
        let mut current = self.current.lock().await;
        let has_room = |(server, plays, lanes): &(Arc<Server>, usize, usize)| {
            server.stage.is_up()
                && server.clogged_for().is_none_or(|time| time < LINGERING)
                && *plays < PLAYS
                && (!needs_lane || *lanes < server.stage.config.lanes)
        };
        let (server, plays, lanes) = match current.take().filter(has_room) {
            Some(current) => current,
            None => (self.start(if self.config.providers.len() > 1 { LANES } else { PLAYS }, Map::new()).await?, 0, 0),
        };
        let lanes = lanes + usize::from(needs_lane);
        *current = Some((server.clone(), plays + 1, lanes));
        Ok((server, needs_lane.then_some(lanes)))
    }

    async fn start(&self, lanes: usize, settings: Map<String, Value>) -> Result<Arc<Server>> {
        let stage = Stage::new(StageConfig { lanes, settings, ..self.config.clone() })?;
        let (retiring, learnt) = (self.retiring.clone(), self.learnt.clone());
        let server = Arc::new(Server { stage, retiring, learnt, abandoned: Mutex::default() });
        server.stage.start().await?;
        for &provider in &self.config.providers {
            server.stage.model(provider).await?;
        }
        let listed_commands = server.stage.server()?.client.listed_commands().await;
        let mut learnt = lock(&self.learnt);
        (learnt.version, learnt.listed_commands) = (server.stage.version()?, listed_commands);
        drop(learnt);
        Ok(server)
    }

    /// Returns once every process has gone. No lease may be left.
    pub async fn close(&self) {
        self.current.lock().await.take();
        self.retiring.close();
        self.retiring.wait().await;
    }
}
