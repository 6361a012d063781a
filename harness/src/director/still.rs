//! Telling that T3 has nothing more to do, where it announces nothing.
//!
//! T3 takes in a provider's frames on the thread that answers its clients, and through the same database connection. So
//! a few reads that it answers with no event between them show that it has none left, however busy it is with others.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use contracts::{lock, t3::model::RunStatus};
use tokio::time::Instant;

use super::{Director, detached::Detached, names::Thread};
use crate::{Error, Result, hub::Agent};

/// How long nothing must have happened before a quick wait asks whether the target is still.
const QUIET: Duration = Duration::from_secs(1);
/// The most reads that August answers between two events of one frame, busy or not. It serves its fibers in turn.
const LONGEST_GAP: usize = 2;
/// A script that never stops talking must not keep its step from ending.
const MOST_READS: usize = 50;

/// How long a history has not grown.
pub struct Quiet {
    entries: usize,
    since: Instant,
}

impl Director {
    pub(super) fn entries(&self) -> usize {
        self.history(|history| history.entries().len())
    }

    /// Returns once `reads` in a row have come with nothing new, and whether they were the first.
    async fn read_until_quiet(&self, thread: &Thread, reads: usize) -> Result<bool> {
        let (mut entries, mut quiet) = (self.entries(), 0);
        if self.is_measuring.load(Ordering::Relaxed) {
            return Ok(self.stage.call("the server to rest", self.calm()).await?.1 == entries);
        }
        for count in 1..=MOST_READS {
            self.stage.call("the projection", self.stage.server()?.client.glance_at(&thread.id)).await?;
            quiet = if std::mem::replace(&mut entries, self.entries()) == entries { quiet + 1 } else { 0 };
            if quiet == reads {
                return Ok(count == reads);
            }
        }
        Ok(false)
    }

    /// Gives the target the time to store what a thread's fake has sent.
    pub(super) async fn let_frames_in(&self, thread: &Thread) -> Result<()> {
        self.read_until_quiet(thread, LONGEST_GAP + 2).await?;
        self.stillness.store(self.happenings(), Ordering::Relaxed);
        Ok(())
    }

    /// How many events and journal entries all threads have.
    fn happenings(&self) -> usize {
        self.history(|history| history.threads().map(|(_, thread)| thread.events.len() + thread.journal.len()).sum())
    }

    /// After this, one more read with nothing new shows that the target has stored what the fakes have sent.
    pub async fn let_most_frames_in(&self) -> Result<()> {
        let is_known = self.stillness.load(Ordering::Relaxed) == self.happenings();
        let Some(thread) = self.threads().pop().filter(|_| !is_known) else { return Ok(()) };
        match self.read_until_quiet(&thread, LONGEST_GAP).await {
            // The thread may have been deleted.
            Ok(_) | Err(Error::Refused { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub(super) fn quiet(&self) -> Quiet {
        Quiet { entries: 0, since: Instant::now() }
    }

    /// Whether a quick wait may give up: no effect is open, no script is playing on, and nothing comes.
    pub(super) async fn is_still(&self, quiet: &mut Quiet) -> Result<bool> {
        if !self.is_quick || self.unhurried.load(Ordering::Relaxed) > 0 {
            return Ok(false);
        }
        if std::mem::replace(&mut quiet.entries, self.entries()) != quiet.entries {
            quiet.since = Instant::now();
        }
        if quiet.since.elapsed() < QUIET {
            return Ok(false);
        }
        quiet.since = Instant::now();
        let Some(thread) = self.threads().pop() else { return Ok(false) };
        Ok(!self.is_at_work()?
            && self.read_until_quiet(&thread, LONGEST_GAP + 2).await?
            && self.entries() == quiet.entries
            && !self.is_at_work()?)
    }

    /// Whether an effect is open, a script is playing on, or a run is starting.
    pub(super) fn is_at_work(&self) -> Result<bool> {
        let effects = self.stage.server()?.database.open_effects()?;
        let recorder = lock(&self.recorder);
        let is_playing = |agent: &Arc<Agent>| {
            let state = agent.state();
            state.playing.is_some() && state.held.is_none() && state.stuck.is_none()
        };
        // T3 prepares a worktree, and awaits a new process, with no effect open.
        let is_starting = |status| matches!(status, RunStatus::Preparing | RunStatus::Starting);
        Ok(effects.iter().any(|(thread, _)| recorder.history.state(thread).is_some())
            || recorder.agents().iter().any(is_playing)
            || lock(&self.detached).iter().any(Detached::plays_on)
            || recorder
                .history
                .threads()
                .filter_map(|(_, thread)| thread.active())
                .any(|(_, run)| is_starting(run.status)))
    }
}
