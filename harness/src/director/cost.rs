//! Taking steps many times over, and counting what steps cost.
//!
//! Counts must not depend on the machine's pace. So while they are taken the server's timers are held: no periodic job
//! runs, and a short one, such as that which merges the sidebar's updates, fires only once all else is at rest. Nor does the
//! director read a thread just to see that it is still, since that would count too.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{Awaiting, Director, done};
use crate::{
    Error, Result,
    history::{Fact, StepId},
    operation::{Done, Measure, Measured, Operation, Repeat},
    probe::{Counts, Request},
    stage::Stage,
};

/// How long the server and the fakes must have done nothing to count as at rest.
const CALM: Duration = Duration::from_millis(12);
/// After this long with nothing new, even unfinished work is taken to wait for a timer.
const STUCK: Duration = Duration::from_secs(1);

/// Lets the server's timers go, however the step ends.
struct Holding<'a>(&'a Director);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        if self.0.is_measuring.swap(false, Ordering::Relaxed) {
            let stage: Arc<Stage> = self.0.stage.clone();
            tokio::spawn(async move { stage.control::<()>("measure", Request::Hold { holds: false }).await });
        }
    }
}

impl Director {
    async fn perform_all(&self, holder: StepId, steps: &[Operation]) -> Result<()> {
        for step in steps {
            self.perform_within(holder, step.clone()).await?;
            self.history(|history| history.mistakes().first().cloned()).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    pub(super) async fn repeat<'a>(&'a self, step: StepId, repeat: &'a Repeat) -> Result<Awaiting<'a, Done>> {
        for _ in 0..repeat.times.get() {
            self.perform_all(step, &repeat.steps).await?;
        }
        done(Done {})
    }

    pub(super) async fn measure<'a>(&'a self, step: StepId, measure: &'a Measure) -> Result<Awaiting<'a, Measured>> {
        let counts = |has_heap| self.stage.control::<Counts>("measure", Request::Counts { has_heap });
        self.stage.control::<()>("measure", Request::Hold { holds: true }).await?;
        if self.is_measuring.swap(true, Ordering::Relaxed) {
            return Err(Error::Invalid("another `measure` is going on".into()));
        }
        let _holding = Holding(self);
        let runs = self.history(|history| history.threads().map(|(_, thread)| thread.runs().len()).max().unwrap_or(0));
        self.stage.call("the server to rest", self.release_timers(true)).await?;
        let before = counts(false).await?;
        tokio::select! {
            performed = self.perform_all(step, &measure.steps) => performed?,
            Err(error) = self.release_timers(false) => return Err(error),
        }
        self.stage.call("the server to rest", self.release_timers(true)).await?;
        let counts = counts(true).await?.since(before);
        self.stage.control::<()>("measure", Request::Hold { holds: false }).await?;
        self.is_measuring.store(false, Ordering::Relaxed);

        let of = Vec::from_iter(measure.steps.iter().map(Operation::summary)).join("; ");
        let measured = Measured { of: self.stage.redactor().text(of), runs, counts };
        self.name(measure.name.as_ref(), json!(measured))?;
        self.log(Fact::Measured(measured.clone()));
        done(measured)
    }

    /// Returns once the server has had nothing in hand, and nothing has happened, for a moment. Gives a number that
    /// changes with any work.
    pub(super) async fn calm(&self) -> Result<(u64, usize)> {
        let mut last = None;
        loop {
            let work: Option<u64> =
                self.stage.control("measure", Request::Rest { staying: self.stage.hub.providers() }).await?;
            let now = work.map(|work| (work, self.entries()));
            match now.filter(|_| std::mem::replace(&mut last, now) == now) {
                Some(calm) => return Ok(calm),
                None => sleep(CALM).await,
            }
        }
    }

    /// Fires the server's short timers, each when all else is at rest. It goes on for ever, or `until_none` is left.
    async fn release_timers(&self, until_none: bool) -> Result<()> {
        let (mut last, mut since) = (None, Instant::now());
        loop {
            let calm = Some(self.calm().await?);
            if std::mem::replace(&mut last, calm) != calm {
                since = Instant::now();
            }
            let any = since.elapsed() > STUCK;
            if any || !self.is_at_work()? {
                let has_fired: bool = self.stage.control("measure", Request::Release { any }).await?;
                let has_worked = has_fired && Some(self.calm().await?) != calm;
                // A timer that only sets itself again would never leave none.
                if until_none && (!has_fired || !has_worked && since.elapsed() > 20 * CALM) {
                    return Ok(());
                }
            }
        }
    }
}
