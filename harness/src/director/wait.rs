//! Waiting for a fact about a thread, and saying what was there instead.

use std::time::Duration;

use contracts::{
    lock,
    t3::model::{RunId, RunStatus, ThreadId},
};
use serde::Serialize;
use tokio::time::Instant;

use super::{Director, names::Thread, patience::Patience};
use crate::{
    Error, Result,
    driver::Streams,
    history::{Fact, History, ThreadState},
    hub::AgentState,
    polling::Polling,
};

/// Only a named thread announces its events, so the database is also looked at, at most this many milliseconds apart.
const GLANCE: u64 = 250;

/// A thread as the history, the target's clients and the hub see it at one moment.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub history: &'a History,
    pub id: &'a ThreadId,
    pub thread: &'a ThreadState,
    pub agent: &'a AgentState,
    pub streams: &'a Streams,
}

impl<'a> Now<'a> {
    /// The run whose turn is held, or stuck, and which the target would let a steer into. Its shell row has been seen.
    pub fn held_run(self) -> Option<&'a RunId> {
        let is_held = self.agent.held.is_some() || self.agent.stuck.is_some();
        self.thread.steerable().filter(|run| is_held && self.streams.has_shown(self.id, run))
    }

    pub fn has_ended(self, run: &RunId) -> bool {
        self.thread.status(run).is_some_and(RunStatus::has_ended)
    }

    /// Whether `run` is held, or ended before it could be.
    pub fn has_taken_hold(self, run: &RunId) -> bool {
        self.held_run() == Some(run) || self.has_ended(run)
    }

    pub fn is_idle_or_held(self) -> bool {
        self.thread.is_idle() || self.held_run().is_some()
    }

    pub fn has_caught_up(self) -> bool {
        self.streams.has_delivered(self.id, self.thread.sequence)
    }
}

/// The word that serde uses for a unit variant.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

impl Director {
    /// Looks at a thread as it is now.
    pub(super) fn now<T>(&self, thread: &Thread, look: impl FnOnce(Now) -> T) -> Result<T> {
        let (history, unborn) = (&self.record()?.history, ThreadState::default());
        let state = history.state(&thread.id).unwrap_or(&unborn);
        state.unreadable.clone().map_or(Ok(()), Err)?;
        Ok(look(Now {
            history,
            id: &thread.id,
            thread: state,
            agent: &thread.agent.state(),
            streams: &self.stage.streams,
        }))
    }

    /// Waits until `fact` gives a value, and the thread's stream has caught up. The deadline starts again whenever one
    /// of the thread's runs moves on, since a busy server is slow at each stage of a run without being stuck.
    pub(super) async fn wait<T>(&self, thread: &Thread, awaited: &str, fact: impl Fn(Now) -> Option<T>) -> Result<T> {
        let (server, after) = (self.stage.server()?, self.stage.config.timeout);
        let (mut news, mut progress, mut polling) = (self.inbox.news.subscribe(), 0, Polling::every(GLANCE));
        let (mut patience, started, mut quiet) = (Patience::new(&self.stage), Instant::now(), self.quiet());
        loop {
            news.mark_unchanged();
            let look = |now: Now| (now.has_caught_up().then(|| fact(now)).flatten(), now.thread.progress);
            match self.now(thread, look)? {
                (Some(value), _) => return Ok(value),
                (None, latest) if latest != std::mem::replace(&mut progress, latest) => {
                    patience = Patience::new(&self.stage)
                }
                _ => {}
            }
            if patience.is_spent(&server.database, [&thread.id])? {
                return Err(Error::expired(awaited, after, self.describe_with_log(thread)));
            }
            tokio::select! {
                biased;
                () = server.client.closed().cancelled() => {
                    return Err(self.stage.with_log(&format!("the target went away during the wait for {awaited}")));
                }
                _ = news.changed() => {}
                () = polling.pause() => if self.is_still(&mut quiet).await? && self.now(thread, look)?.0.is_none() {
                    let waited = Duration::from_secs(started.elapsed().as_secs());
                    let saw = format!("the target at rest, and {}", self.describe_with_log(thread));
                    return Err(Error::expired(awaited, waited, saw));
                },
            }
        }
    }

    /// What was there instead, with what went wrong for the thread by T3's log. T3 tells no client of that.
    pub(super) fn describe_with_log(&self, thread: &Thread) -> String {
        let logged = self.stage.logged_trouble(&thread.id).map(|trouble| format!(". The target's log has: {trouble}"));
        self.describe(thread) + &logged.unwrap_or_default()
    }

    /// The thread's runs, its provider's state and the last things that it did, in a line.
    pub(super) fn describe(&self, thread: &Thread) -> String {
        let (history, agent) = (&lock(&self.recorder).history, thread.agent.state());
        let state = history.state(&thread.id);
        let runs: Vec<_> = state.iter().flat_map(|state| state.runs().values()).map(|run| word(run.status)).collect();
        let provider = match (&agent.stuck, &agent.held, agent.playing) {
            (Some(stuck), ..) => stuck,
            (_, Some(_), _) => "held",
            (_, _, Some(_)) => "playing",
            _ if agent.sessions.is_empty() => "never heard from",
            _ => "between turns",
        };
        let streams = &self.stage.streams;
        let stream = match state.map(|state| (state.sequence, state.steerable())) {
            Some((sequence, _)) if !streams.has_delivered(&thread.id, sequence) => ", its stream behind the database",
            Some((_, Some(run))) if !streams.has_shown(&thread.id, run) => ", no shell row that shows it running",
            _ => "",
        };
        let own = history.entries().iter().rev().filter_map(|entry| match &entry.fact {
            Fact::Provider { thread: id, entry } if *id == thread.id => serde_json::to_string(&entry.event).ok(),
            _ => None,
        });
        let mut last: Vec<_> = own.take(3).map(|event| format!("{event:.160}")).collect();
        last.reverse();
        format!(
            "{} with the runs [{:.300}], its provider {provider}{stream}, and last in the journal [{}]",
            thread.name,
            runs.join(", "),
            last.join(", "),
        )
    }
}
