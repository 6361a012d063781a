//! Moving the server's clock.

use contracts::time;
use futures::FutureExt;
use tokio::time::Instant;

use super::{Awaiting, Director};
use crate::{
    Error, Result,
    history::StepId,
    operation::{Advance, Advanced},
    probe::Request,
};

impl Director {
    /// The probe fires timers until one does something that a provider or a client may answer. Then all come to rest.
    pub(super) async fn advance<'a>(&'a self, _: StepId, advance: &'a Advance) -> Result<Awaiting<'a, Advanced>> {
        let (stage, clock) = (&self.stage, &self.stage.clock);
        let by = advance.time().map_err(|problem| Error::Invalid(problem.message))?.as_millis() as u64;
        if clock.shift_ms() + by > Advance::MOST.as_millis() as u64 {
            return Err(Error::Invalid(Advance::TOO_FAR.into()));
        }
        let staying = || stage.hub.providers();
        stage.control::<Option<u64>>("advance", Request::Rest { staying: staying() }).await?;
        let until = clock.now_ms() + by;
        Ok(async move {
            let (mut shift, mut moved) = (clock.shift_ms(), Instant::now());
            loop {
                self.let_most_frames_in().await?;
                self.come_to_rest().await?;
                if stage.control("advance", Request::Advance { until, staying: staying() }).await? {
                    self.move_pages().await?;
                    return Ok(Advanced { now: time::iso(clock.now_ms()) });
                }
                if std::mem::replace(&mut shift, clock.shift_ms()) != shift {
                    moved = Instant::now();
                } else if moved.elapsed() > stage.config.timeout {
                    return Err(Error::expired(
                        "the server to rest between two timers",
                        stage.config.timeout,
                        "it busy",
                    ));
                }
            }
        }
        .boxed())
    }
}
