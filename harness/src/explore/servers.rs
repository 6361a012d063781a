//! The servers of one target. Many walks share one, until it is replaced: a server slows as its threads add up.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use contracts::{Provider, lock, t3::model::ThreadId};
use serde_json::{Map, Value};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::{kind::Move, readings::Readings, trace::Trace};
use crate::{
    Error, Result,
    build::Contracts,
    director::Director,
    driver::{Model, errands},
    hub::Sweep,
    polling::Polling,
    probe::{Points, Seen},
    stage::{Stage, StageConfig, Uses},
};

/// How many plays a server gets.
pub const PLAYS: usize = 100;
/// How long an effect may stay open after its play. Each takes one of the few workers that all threads share.
const LINGERING: Duration = Duration::from_secs(10);

pub struct Servers {
    /// Its `lanes` are those of a shared server.
    config: StageConfig,
    is_aimed_at: bool,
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
    /// Of the fakes that it hosts.
    pub models: BTreeMap<Provider, Vec<Model>>,
    pub seen: Seen,
    /// The points that have run since they were last asked for.
    recent: Points,
}

/// It is shut down when the last walk on it has ended.
struct Server {
    stage: Arc<Stage>,
    retiring: TaskTracker,
    learnt: Arc<Mutex<Learnt>>,
    /// The threads that had an effect open when their play ended, and when that was.
    abandoned: Mutex<Vec<(ThreadId, Instant)>>,
    readings: tokio::sync::Mutex<Readings>,
    /// Whether it matters which step ran a line.
    is_aimed_at: bool,
}

impl Server {
    async fn read_lines(&self, readings: &mut Readings) {
        let seen = readings.take(&self.stage).await;
        let mut learnt = lock(&self.learnt);
        learnt.recent.extend(&seen.in_steps);
        learnt.seen.add(seen);
    }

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
        let (stage, learnt) = (self.stage.clone(), self.learnt.clone());
        self.retiring.spawn(async move {
            let seen = stage.take_lines().await;
            lock(&learnt).seen.add(seen);
            stage.shut_down().await
        });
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

    pub async fn read_lines_if_due(&self) {
        if let Ok(mut readings) = self.server.readings.try_lock()
            && self.server.is_aimed_at
            && readings.is_due()
        {
            self.server.read_lines(&mut readings).await;
        }
    }

    /// Call it when the play is over. Each step of `trace` gets the points that ran about then.
    pub async fn read_lines(&self, trace: &mut Trace) {
        let mut readings = self.server.readings.lock().await;
        self.server.read_lines(&mut readings).await;
        for taken in trace.taken.iter_mut().filter(|_| self.server.is_aimed_at) {
            taken.points = taken.times.map(|times| readings.during(times)).unwrap_or_default();
        }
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
    pub uses: Uses,
}

impl Wants {
    /// For a quick play of these moves.
    pub fn of(fakes: BTreeSet<Provider>, moves: impl Iterator<Item = Move> + Clone) -> Self {
        let uses = Uses {
            controls: moves.clone().any(Move::controls),
            upgrade: moves.clone().any(|kind| kind == Move::Upgrade),
            browser: false,
        };
        Self { fakes, server: moves.clone().any(Move::needs_a_server), quick: true, uses, settings: settings(moves) }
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
    pub fn new(config: StageConfig, is_aimed_at: bool) -> Self {
        Self { config, is_aimed_at, current: Default::default(), retiring: TaskTracker::new(), learnt: Arc::default() }
    }

    /// Returns once a server is up, with the build's contracts.
    pub async fn open(&self) -> Result<Option<Contracts>> {
        Ok(self.share(false).await?.0.stage.contracts.clone())
    }

    /// The points that have run since this was last called.
    pub async fn take_points(&self) -> Points {
        if let Some((server, ..)) = &*self.current.lock().await {
            server.read_lines(&mut *server.readings.lock().await).await;
        }
        std::mem::take(&mut lock(&self.learnt).recent)
    }

    pub async fn lease(&self, wants: &Wants) -> Result<Lease> {
        let needs_lane = wants.fakes.iter().any(|fake| fake.shares_its_process());
        let (server, lane) =
            if wants.server { (self.start(0, wants).await?, None) } else { self.share(needs_lane).await? };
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
            None => (self.start(self.config.lanes, &Wants::default()).await?, 0, 0),
        };
        let lanes = lanes + usize::from(needs_lane);
        *current = Some((server.clone(), plays + 1, lanes));
        Ok((server, needs_lane.then_some(lanes)))
    }

    async fn start(&self, lanes: usize, wants: &Wants) -> Result<Arc<Server>> {
        let (settings, uses) = (wants.settings.clone(), wants.uses);
        let stage = Stage::new(StageConfig { lanes, settings, uses, ..self.config.clone() })?;
        let (retiring, learnt) = (self.retiring.clone(), self.learnt.clone());
        let (abandoned, readings, is_aimed_at) = (Mutex::default(), Default::default(), self.is_aimed_at);
        let server = Arc::new(Server { stage, retiring, learnt, abandoned, readings, is_aimed_at });
        server.stage.start().await?;
        for &provider in &self.config.providers {
            match server.stage.model(provider).await {
                // The change has suggested this fake, and not the user.
                Err(Error::Unsupported(_)) if is_aimed_at => continue,
                ready => drop(ready?),
            }
            let is_known = lock(&self.learnt).models.contains_key(&provider);
            if !is_known {
                let models = server.stage.server()?.client.models(provider).await?;
                lock(&self.learnt).models.insert(provider, models);
            }
        }
        if uses.upgrade {
            return Ok(server);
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
