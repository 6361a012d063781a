//! How long a wait goes on. All rows share T3's queue of effects, so time spent in it says nothing about one row.

use std::time::Duration;

use contracts::{t3::model::ThreadId, time::Clock};
use tokio::time::Instant;

use crate::{Result, driver::Database, stage::Stage};

pub struct Patience {
    timeout: Duration,
    clock: Clock,
    since: Instant,
    /// When the timeout first ran out. Effects made later earn no more time.
    ran_out: Option<u64>,
}

impl Patience {
    pub fn new(stage: &Stage) -> Self {
        Self { timeout: stage.config.timeout, clock: stage.clock.clone(), since: Instant::now(), ran_out: None }
    }

    /// Whether the timeout has passed, both since the start and since an effect of one of `threads` last moved.
    pub fn is_spent<'a>(
        &mut self,
        database: &Database,
        threads: impl IntoIterator<Item = &'a ThreadId>,
    ) -> Result<bool> {
        if self.since.elapsed() < self.timeout {
            return Ok(false);
        }
        let now = self.clock.now_ms();
        let until = *self.ran_out.get_or_insert(now);
        for thread in threads {
            let moved = database.effect_moved_at(thread, until)?;
            if moved.is_some_and(|moved| Duration::from_millis(now.abs_diff(moved)) < self.timeout) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
