//! The end of a row. What a script had yet to do may show that the row never tested what it says.

use std::time::Duration;

use contracts::lock;

use super::{Director, detached::Detached};
use crate::{Error, Result, history::Part, polling::Polling};

/// The target may have stored what a fault did before the hub has read that it fired.
const JOURNALS_LAG: Duration = Duration::from_secs(2);

impl Director {
    /// Ends a row: awaits the mistakes of detached steps, wants the target up and each fault to have fired, and
    /// reads each thread's rows once more, as evidence.
    pub async fn read_last(&self) {
        // In a row that stopped early, a fault may well have waited for a later step.
        let has_stopped = || self.history(|history| history.has_stopped_early());
        let detached = lock(&self.detached).clone();
        for steps in &detached {
            if !has_stopped()
                && let Err(error) = self.await_doubts(steps).await
            {
                self.stop_with(error);
            }
        }
        if !self.stage.is_up() && !has_stopped() {
            self.stop_with(self.stage.with_log("the target went away before the row's end"));
        }
        if let Err(error) = self.close_pages().await {
            self.stop_with(error);
        }
        let (unfired, mut polling) = (|| self.history(|history| history.unfired_faults()), Polling::every(20));
        while !unfired().is_empty() && !has_stopped() && polling.again_within(JOURNALS_LAG).await {}
        if !unfired().is_empty() && !has_stopped() {
            let faults = unfired().join("; ");
            self.stop_with(Error::Script(format!("a fault never fired, so the row did not test it: {faults}")));
        }
        for thread in self.threads() {
            // A target that has died leaves the events, which say nearly the same.
            let _ = self.snapshot(&thread, None, &[Part::Runs, Part::Message], &[]).await;
        }
    }

    async fn await_doubts(&self, steps: &Detached) -> Result<()> {
        let (timeout, mut polling) = (self.stage.config.timeout, Polling::every(50));
        while steps.plays_on() && self.now(&steps.thread, |now| steps.doubts.remain(now.thread))? {
            if !polling.again_within(timeout).await {
                let (name, waited) = (&steps.thread.name, humantime::format_duration(timeout));
                return Err(Error::Script(format!(
                    "{waited} after the last step, {name} has detached steps that it has not come to, so they were never \
                     tried; end its turn, or leave them out"
                )));
            }
        }
        Ok(())
    }
}
