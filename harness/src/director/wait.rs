//! Waiting for a fact about a thread, and saying what was there instead.

use contracts::{
    journal::Event,
    t3::model::{RunId, RunStatus},
};
use serde::Serialize;

use super::{Director, cast::Thread};
use crate::{Error, Result, hub::SeatState, t3::View};

/// A thread as the target's clients and the hub see it at one moment.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub view: &'a View,
    pub seat: &'a SeatState,
}

impl<'a> Now<'a> {
    /// The run whose turn is held, or stuck, and which the target would let a steer into.
    pub fn held_run(self) -> Option<&'a RunId> {
        self.view.steerable().filter(|_| self.seat.held.is_some() || self.seat.stuck.is_some()).map(|run| &run.id)
    }

    pub fn has_ended(self, run: &RunId) -> bool {
        self.view.runs.get(run).is_some_and(|run| run.status.has_ended())
    }

    /// Whether `run` is held, or ended before it could be.
    pub fn has_taken_hold(self, run: &RunId) -> bool {
        self.held_run() == Some(run) || self.has_ended(run)
    }

    /// Whether nothing is about to happen by itself.
    pub fn is_settled(self) -> bool {
        self.view.is_idle() || self.held_run().is_some()
    }

    pub fn is_queued(self, run: &RunId) -> bool {
        self.view.runs.get(run).is_some_and(|run| run.status == RunStatus::Queued)
    }
}

/// The word that serde uses for a unit variant.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

impl Director {
    /// Waits until `fact` gives a value. The deadline starts again whenever one of the thread's runs moves on, since a
    /// busy server is slow at each stage of a run without being stuck.
    ///
    /// The stream lags behind the database, so a fact counts only while the two agree. Otherwise a verb could take the
    /// state before its own command for the state after it.
    pub(super) async fn wait<T>(&self, thread: &Thread, awaited: &str, fact: impl Fn(Now) -> Option<T>) -> Result<T> {
        let life = self.stage.life()?;
        let (mut view, mut seat) = (thread.view.subscribe(), thread.seat.state.subscribe());
        let after = self.stage.config.timeout;
        let deadline = tokio::time::sleep(after);
        tokio::pin!(deadline);
        let mut statuses = Vec::new();
        loop {
            {
                let (view, seat) = (view.borrow_and_update(), seat.borrow_and_update());
                if let Some(value) = fact(Now { view: &view, seat: &seat })
                    && view.has_caught_up(&life.database.runs(&thread.id)?)
                {
                    return Ok(value);
                }
                if !view.runs.values().map(|run| &run.status).eq(&statuses) {
                    statuses = view.runs.values().map(|run| run.status).collect();
                    deadline.set(tokio::time::sleep(after));
                }
            }
            tokio::select! {
                _ = view.changed() => {}
                _ = seat.changed() => {}
                () = &mut deadline => {
                    return Err(Error::Expired { awaited: awaited.to_owned(), after, saw: self.describe(thread) });
                }
                () = life.client.rpc.closed.cancelled() => {
                    return Err(self.stage.with_log(&format!("the target went away during the wait for {awaited}")));
                }
            }
        }
    }

    /// The thread's runs, its provider's state and its last journal entries, in a line.
    pub(super) fn describe(&self, thread: &Thread) -> String {
        let runs: Vec<_> = thread.view.borrow().runs_in_order().map(|run| word(run.status)).collect();
        let seat = thread.seat.state.borrow().clone();
        let state = match (&seat.stuck, &seat.held, seat.playing) {
            (Some(stuck), ..) => stuck,
            (_, Some(_), _) => "held",
            (_, _, Some(_)) => "playing",
            _ if seat.sessions.is_empty() => "never heard from",
            _ => "between turns",
        };
        let entries = self.stage.hub.journal(|entry| {
            !matches!(entry.event, Event::FrameIn { .. } | Event::FrameOut { .. })
                && entry.session.as_ref().is_some_and(|session| seat.sessions.contains(session))
        });
        let last = entries[entries.len().saturating_sub(3)..]
            .iter()
            .filter_map(|entry| serde_json::to_string(&entry.event).ok());
        format!(
            "{} with the runs [{}], its provider {state}, and last in the journal [{}]",
            thread.name,
            runs.join(", "),
            last.map(|event| format!("{event:.160}")).collect::<Vec<_>>().join(", "),
        )
    }
}
