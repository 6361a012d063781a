//! Carries out operations, for all three doors: scenario files, MCP tools and the Rust API.
//!
//! An operation has two halves. The first ends when the target has taken it, and gives the second, which awaits its
//! effect. The director's threads are held at the start of every turn.

mod delegation;
mod messages;
mod names;
mod observe;
mod recorder;
mod rest;
mod threads;
mod turns;
mod wait;

use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
};

use contracts::{Provider, journal, lock};
use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::sync::OnceCell;

use self::{names::Names, recorder::Recorder};
use crate::{
    Error, Result,
    history::{Fact, History, Place, StepId},
    hub::Inbox,
    operation::{Operation, Reply},
    stage::Stage,
};

/// How much of each text a stored history keeps.
pub const TEXT_BYTES: usize = 4096;

/// Drives a set of named threads in a project of their own. Several directors can share a stage.
pub struct Director {
    stage: Arc<Stage>,
    /// The `--provider`, if one was chosen.
    provider: Option<Provider>,
    folder: PathBuf,
    /// The project's id, once a thread has needed it.
    project: OnceCell<String>,
    /// Whether a wake that an operation finds is first waited for, as a step of its own.
    names_wakes: bool,
    steps: AtomicUsize,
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
struct Ending<'a> {
    director: &'a Director,
    step: StepId,
    error: Option<Error>,
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.director.log(Fact::Ended { step: self.step, error: self.error.take() });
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
            stage,
            provider,
            project: OnceCell::new(),
            names_wakes: false,
            steps: AtomicUsize::new(0),
            names: Mutex::default(),
            inbox: Arc::default(),
            recorder: Mutex::default(),
        }
    }

    /// A person just sees a wake and acts on it, but a replay must wait for it. So this makes that wait a step.
    pub fn naming_wakes(self) -> Self {
        Self { names_wakes: true, ..self }
    }

    pub fn stage(&self) -> &Arc<Stage> {
        &self.stage
    }

    /// Carries out an operation. It returns when its effect has been seen and the threads are at rest.
    pub async fn perform(&self, operation: Operation) -> Result<Reply> {
        self.perform_at(operation, Place::default()).await
    }

    pub async fn perform_at(&self, mut operation: Operation, place: Place) -> Result<Reply> {
        let resolved = self.resolve(&mut operation);
        if self.names_wakes && resolved.is_ok() {
            self.name_wakes(&mut operation).await?;
        }
        let step = self.steps.fetch_add(1, Ordering::Relaxed) + 1;
        self.log(Fact::Began { step, operation: operation.clone(), place });
        let mut ending = Ending { director: self, step, error: Some(Error::Cancelled) };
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
        let reply = reply.await;
        ending.error = reply.as_ref().err().cloned();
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
    pub fn dismiss(&self) {
        let (recorder, server) = (self.record().unwrap_or_else(|_| lock(&self.recorder)), self.stage.server());
        recorder.agents().iter().for_each(|agent| agent.dismiss());
        for (server, (thread, _)) in server.iter().cycle().zip(recorder.history.threads()) {
            server.client.forget_thread(thread, &self.stage.streams);
        }
    }

    /// Brings the history up to date.
    fn record(&self) -> Result<MutexGuard<'_, Recorder>> {
        let mut recorder = lock(&self.recorder);
        recorder.catch_up(&self.stage, self.project.get(), &self.inbox).map(|()| recorder)
    }

    fn log(&self, fact: Fact) {
        self.record().unwrap_or_else(|_| lock(&self.recorder)).log(fact);
    }

    async fn project(&self) -> Result<&String> {
        let made = async || {
            lock(&self.recorder).cursor = self.stage.server()?.database.last_sequence()?;
            self.stage.add_project(&self.folder).await
        };
        self.project.get_or_try_init(made).await
    }
}
