//! What a server ran, and when.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use crate::{
    probe::{Points, Seen},
    stage::Stage,
};

/// A reading holds the server up, so those between steps take at most one part in so many of its time.
const REST: u32 = 25;
/// No play lasts longer.
const MEMORY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Readings {
    /// Each with when it was asked for and answered. It has what ran since the one before it.
    all: VecDeque<([Instant; 2], Points)>,
    /// The least that one has taken. The rest of a longer one is the server's other work.
    cost: Option<Duration>,
}

impl Readings {
    pub fn is_due(&self) -> bool {
        self.all.back().zip(self.cost).is_none_or(|(([_, answered], _), cost)| answered.elapsed() > cost * REST)
    }

    pub async fn take(&mut self, stage: &Stage) -> Seen {
        let (asked, seen) = (Instant::now(), stage.take_lines().await);
        self.cost = self.cost.into_iter().chain([asked.elapsed()]).min();
        self.all.push_back(([asked, Instant::now()], seen.in_steps.clone()));
        self.all.retain(|([_, answered], _)| answered.elapsed() < MEMORY);
        seen
    }

    /// All that can have run between two moments.
    pub fn during(&self, [began, ended]: [Instant; 2]) -> Points {
        let first = self.all.partition_point(|([_, answered], _)| *answered < began);
        let last = self.all.partition_point(|([asked, _], _)| *asked < ended);
        self.all.iter().take(last + 1).skip(first).flat_map(|(_, points)| points).copied().collect()
    }
}
