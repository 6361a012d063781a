//! What a search is to do, and what it tells meanwhile.

use std::{path::PathBuf, sync::Arc, time::Duration};

use contracts::Provider;

use super::rules::Invariants;
use crate::{
    change::Change,
    probe::Points,
    results::{Finding, Part, Shard},
    scenario::Scenario,
    stage::{Fingerprint, Target},
};

pub struct Plan {
    /// One, or before and after.
    pub targets: Vec<Target>,
    /// How they differ, if they are two checkouts.
    pub change: Option<Arc<Change>>,
    /// With this, walks are aimed at the change. It has the rows that have run, each with the points that ran meanwhile.
    pub aim: Option<Vec<(Scenario, Points)>>,
    /// The fakes that walks run on. The first gets the most.
    pub providers: Vec<Provider>,
    pub seed: u64,
    pub limit: Limit,
    /// Which of the walks to make, if not all.
    pub shard: Option<Part>,
    pub invariants: Invariants,
    /// How many walks and cases go on at once.
    pub jobs: usize,
    pub timeout: Duration,
    /// The `understudy` executable.
    pub binary: PathBuf,
}

impl Plan {
    /// Every build hosts these.
    pub const PROVIDERS: [Provider; 2] = [Provider::Claude, Provider::Codex];
    /// T3 has four workers for its effects, and this keeps them busy.
    pub const JOBS: usize = 8;

    pub(super) fn shard(&self) -> Option<Shard> {
        let Self { targets, providers, seed, limit, invariants, timeout, .. } = self;
        let plan = format!("{} {providers:?} {seed} {limit:?} {invariants:?} {timeout:?}", env!("CARGO_PKG_VERSION"));
        let (part, plan) = (self.shard?, Fingerprint::of([plan]));
        Some(Shard { part, rows: Vec::new(), plan, build: Fingerprint::of(targets.iter().map(Target::build)) })
    }
}

/// When no more walks begin. What has been seen by then is still looked into.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Time(Duration),
    Walks(u64),
}

impl Limit {
    /// Whether there is still time to make a finding shorter, this long after the search began.
    pub(super) fn lets_shrink(self, elapsed: Duration) -> bool {
        self.is_within(elapsed, |time| (time / 2).max(Duration::from_secs(60)))
    }

    /// Whether there is still time to begin a case. A sign that gets none is an unconfirmed finding.
    pub(super) fn lets_confirm(self, elapsed: Duration) -> bool {
        self.is_within(elapsed, |time| time.max(Duration::from_secs(240)))
    }

    fn is_within(self, elapsed: Duration, grace: impl Fn(Duration) -> Duration) -> bool {
        match self {
            Self::Time(time) => elapsed < time.saturating_add(grace(time)),
            Self::Walks(_) => true,
        }
    }
}

pub enum Progress<'a> {
    /// This many walks have ended, which is this part of the search, and this many signs are being looked into.
    Walked {
        walks: usize,
        part: f64,
        cases: usize,
    },
    Found(&'a Finding),
}
