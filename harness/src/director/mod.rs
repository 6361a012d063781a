//! Carries out operations, for all three doors: scenario files, MCP tools and the Rust API.
//!
//! An operation has two halves. The first ends when the target has taken it, and gives the second, which awaits its
//! effect. The director's threads are held at the start of every turn.

mod adoption;
mod answers;
mod branches;
mod breaches;
mod client;
mod closing;
mod cost;
mod crash;
mod delegation;
mod detached;
mod messages;
mod names;
mod observe;
mod pages;
mod patience;
mod projects;
mod recorder;
mod rest;
mod sight;
mod standing;
mod still;
mod stopping;
mod stored;
mod tabs;
mod threads;
mod time;
mod turns;
mod values;
mod wait;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use contracts::{Provider, journal, lock, t3::model::ThreadId};
use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::sync::OnceCell;

pub use self::{breaches::Broken, sight::ThreadSight, standing::Standing};
use self::{detached::Detached, names::Names, recorder::Recorder, tabs::Browsing};
use crate::{
    Error, Result,
    history::{Fact, History, Place, StepId},
    hub::{Inbox, Sweep},
    operation::{Operation, Reply},
    stage::Stage,
    verdict::Verdict,
};

/// How much of each text a stored history keeps.
pub const TEXT_BYTES: usize = 4096;

/// Drives a set of named threads in a project of their own. Several directors can share a stage.
pub struct Director {
    stage: Arc<Stage>,
    /// The `--provider`, if one was chosen.
    provider: Option<Provider>,
    folder: PathBuf,
    /// The id of its usual project, once a thread has needed it.
    project: OnceCell<String>,
    /// Whether a wake that an operation finds is first waited for, as a step of its own.
    names_wakes: bool,
    /// Whether a wait ends once the target is still.
    is_quick: bool,
    /// How many steps are in flight whose waits take their full time even so.
    unhurried: AtomicUsize,
    /// The instances that it has to itself of the fakes that share their process.
    lane: Option<usize>,
    /// The commit that its `crash` dies at, and whether that step is going on.
    fatal_commit: Option<String>,
    is_doomed: AtomicBool,
    /// The ids of the breaches that a `crash` has been failed for.
    breaches: Mutex<HashSet<String>>,
    is_measuring: AtomicBool,
    /// Its tabs, once a page has been opened.
    browsing: tokio::sync::Mutex<Option<Browsing>>,
    steps: AtomicUsize,
    /// How much had happened when the target was last seen to have taken in every frame.
    stillness: AtomicUsize,
    /// The last event that each client without a socket has had.
    disconnected: Mutex<HashMap<ThreadId, i64>>,
    /// The steps that were still going on in a held turn when their operation ended.
    detached: Mutex<Vec<Detached>>,
    names: Mutex<Names>,
    inbox: Arc<Inbox>,
    recorder: Mutex<Recorder>,
}

/// The second half of an operation.
type Awaiting<'a, T> = BoxFuture<'a, Result<T>>;

/// The second half of an operation that has none.
fn done<'a, T: Send + 'a>(reply: T) -> Result<Awaiting<'a, T>> {
    Ok(std::future::ready(Ok(reply)).boxed())
}

/// Logs the end of a step, also when its future is dropped.
struct OpenStep<'a> {
    director: &'a Director,
    step: StepId,
    is_unhurried: bool,
    error: Option<Error>,
}

impl Drop for OpenStep<'_> {
    fn drop(&mut self) {
        self.director.unhurried.fetch_sub(self.is_unhurried.into(), Ordering::Relaxed);
        // Whatever becomes of a step in which the server was meant to die is no fault.
        let is_cut = self.director.is_doomed.load(Ordering::Relaxed) && self.director.stage.has_crashed();
        self.director.log(Fact::Ended { step: self.step, error: self.error.take().filter(|_| !is_cut) });
    }
}

macro_rules! dispatch {
    ($($(#[doc = $doc:literal])* $variant:ident($arguments:ty) as $step:literal = $method:ident -> $reply:ty, $tool:literal, $effect:ident;)*) => {
        impl Director {
            async fn begin<'a>(&'a self, step: StepId, operation: &'a Operation) -> Result<Awaiting<'a, Reply>> {
                match operation {
                    $(Operation::$variant(arguments) => {
                        Ok(self.$method(step, arguments).boxed().await?.map_ok(Reply::$variant).boxed())
                    })*
                }
            }
        }
    };
}

crate::operations!(dispatch);

impl Director {
    /// `row` is the id of its scenario. Without one it directs a session.
    pub fn new(stage: Arc<Stage>, provider: Option<Provider>, row: Option<&str>) -> Self {
        Self {
            folder: stage.project_folder(row),
            recorder: Recorder::new(stage.clock.clone()).into(),
            stage,
            provider,
            project: OnceCell::new(),
            names_wakes: false,
            is_quick: false,
            unhurried: AtomicUsize::new(0),
            lane: None,
            fatal_commit: None,
            is_doomed: AtomicBool::new(false),
            breaches: Mutex::default(),
            is_measuring: AtomicBool::new(false),
            browsing: Default::default(),
            steps: AtomicUsize::new(0),
            stillness: AtomicUsize::new(0),
            disconnected: Mutex::default(),
            detached: Mutex::default(),
            names: Mutex::default(),
            inbox: Arc::default(),
        }
    }

    /// A person just sees a wake and acts on it, but a replay must wait for it. So this makes that wait a step.
    pub fn naming_wakes(self) -> Self {
        Self { names_wakes: true, ..self }
    }

    /// Makes a wait end as soon as the target is still without the awaited fact, unless a row could pass by that.
    pub fn quick(self, is_quick: bool) -> Self {
        Self { is_quick, ..self }
    }

    pub fn in_lane(self, lane: Option<usize>) -> Self {
        Self { lane, ..self }
    }

    /// Its project's folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn stage(&self) -> &Arc<Stage> {
        &self.stage
    }

    /// Carries out an operation. It returns when its effect has been seen and the threads are at rest.
    pub async fn perform(&self, operation: Operation) -> Result<Reply> {
        self.perform_at(operation, Place::default()).await
    }

    pub async fn perform_at(&self, mut operation: Operation, place: Place) -> Result<Reply> {
        let resolved = self.prepare(&mut operation).await?;
        self.carry_out(operation, resolved, place).await
    }

    /// Carries out an operation that the step `holder` holds. What is wanted of that is wanted of this.
    fn perform_within(&self, holder: StepId, operation: Operation) -> BoxFuture<'_, Result<Reply>> {
        let outer = lock(&self.recorder).holders.get(&holder).cloned().unwrap_or_default();
        let is_tolerated = outer.is_tolerated || outer.refused.is_some();
        self.perform_boxed(
            operation,
            Place { line: outer.line, is_tolerated, within: Some(holder), ..Place::default() },
        )
    }

    /// An operation that carries out another needs the box, since its future would otherwise contain itself.
    fn perform_boxed(&self, operation: Operation, place: Place) -> BoxFuture<'_, Result<Reply>> {
        self.perform_at(operation, place).boxed()
    }

    /// Carries out operations that are all in flight at once. Each is seen to its end, whatever comes of the others.
    pub async fn perform_together(&self, operations: Vec<(Operation, Place)>) -> Result<Vec<Result<Reply>>> {
        let mut prepared = Vec::new();
        for (mut operation, place) in operations {
            let resolved = self.prepare(&mut operation).await?;
            prepared.push((operation, resolved, place));
        }
        let together = Some(self.steps.load(Ordering::Relaxed) + 1);
        let each = |(operation, resolved, place)| self.carry_out(operation, resolved, Place { together, ..place });
        Ok(futures::future::join_all(prepared.into_iter().map(each)).await)
    }

    /// Returns whether its names fit.
    async fn prepare(&self, operation: &mut Operation) -> Result<Result<()>> {
        let resolved = self.resolve(operation);
        if self.names_wakes && resolved.is_ok() {
            self.name_wakes(operation).await?;
        }
        Ok(resolved)
    }

    async fn carry_out(&self, operation: Operation, resolved: Result<()>, place: Place) -> Result<Reply> {
        let step = self.steps.fetch_add(1, Ordering::Relaxed) + 1;
        let (outcome_name, is_unhurried) = (place.name.clone(), place.may_pass_on_expiry());
        self.unhurried.fetch_add(is_unhurried.into(), Ordering::Relaxed);
        lock(&self.recorder).holders.extend((!operation.inner().is_empty()).then(|| (step, place.clone())));
        self.log(Fact::Began { step, operation: operation.clone(), place });
        let mut open = OpenStep { director: self, step, is_unhurried, error: Some(Error::Cancelled) };
        let reply = async {
            resolved?;
            operation.check().map_err(|problem| Error::Invalid(problem.message))?;
            let effect = self.begin(step, &operation).await?;
            self.log(Fact::Accepted { step });
            let reply = effect.await?;
            if !operation.traits().is_detached {
                self.come_to_rest().await?;
            }
            Ok(reply)
        };
        let reply: Result<Reply> = reply.await;
        let has_failed = match &reply {
            Ok(Reply::Expect(judged)) => judged.verdict == Verdict::Fail,
            reply => reply.as_ref().is_err_and(|error| error.verdict() == Verdict::Fail),
        };
        if let Some(tab) = operation.tab().filter(|_| has_failed) {
            self.keep_failure(step, tab.map(String::as_str)).boxed().await;
        }
        open.error = reply.as_ref().err().cloned();
        self.name(outcome_name.as_ref(), Error::outcome(open.error.as_ref()))?;
        reply
    }

    /// Looks at the history, with all that has happened up to now.
    pub fn history<T>(&self, look: impl FnOnce(&History) -> T) -> T {
        // If the target has died, it is what was there before.
        let recorder = self.record().unwrap_or_else(|_| lock(&self.recorder));
        look(&recorder.history)
    }

    /// The history as it is stored: as JSON, without credentials or local paths, and with long texts cut.
    pub fn stored_history(&self) -> Result<Value> {
        let redactor = self.stage.redactor();
        self.history(|history| history.entries().iter().map(|entry| redactor.json(entry, TEXT_BYTES)).collect())
    }

    /// Ends the row for a cause that is no step's outcome.
    pub fn stop_with(&self, error: Error) {
        self.log(Fact::Stopped { error });
    }

    /// The newest journal entries of one thread or of all, since a time. Unlike the history it has the frames.
    pub fn journal(&self, thread: Option<&str>, since: u64, most: usize) -> Result<Vec<journal::Entry>> {
        let agents = match thread {
            Some(thread) => vec![self.thread(thread)?.agent],
            None => lock(&self.recorder).agents(),
        };
        Ok(self.stage.hub.journal_of(&agents, since, most))
    }

    /// Ends what the threads have left running, and stops listening to them.
    pub fn dismiss(&self, sweep: Sweep) {
        let (recorder, server) = (self.record().unwrap_or_else(|_| lock(&self.recorder)), self.stage.server());
        recorder.agents().iter().for_each(|agent| agent.dismiss(sweep));
        for (server, (thread, _)) in server.iter().cycle().zip(recorder.history.threads()) {
            server.client.forget_thread(thread, &self.stage.streams);
        }
    }

    /// Brings the history up to date.
    fn record(&self) -> Result<MutexGuard<'_, Recorder>> {
        let mut recorder = lock(&self.recorder);
        recorder.catch_up(&self.stage, &self.inbox).map(|()| recorder)
    }

    fn log(&self, fact: Fact) {
        self.record().unwrap_or_else(|_| lock(&self.recorder)).log(fact);
    }
}
