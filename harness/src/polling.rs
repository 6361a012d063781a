//! Looking again and again at something that announces no change.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// The pauses between looks. They start short, since most facts come at once, and double up to a longest one.
pub struct Polling {
    started: Instant,
    pause: Duration,
    longest: Duration,
}

impl Polling {
    /// With at most this many milliseconds between two looks.
    pub fn every(milliseconds: u64) -> Self {
        let longest = Duration::from_millis(milliseconds);
        Self { started: Instant::now(), pause: Duration::from_millis(2).min(longest), longest }
    }

    pub async fn pause(&mut self) {
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(self.longest);
    }

    /// Pauses and returns true, unless `limit` has passed since the polling began.
    pub async fn again_within(&mut self, limit: Duration) -> bool {
        let goes_on = self.started.elapsed() < limit;
        if goes_on {
            self.pause().await;
        }
        goes_on
    }
}
