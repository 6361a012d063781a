//! The servers of a search, and playing on them. All that a play shows goes into the ledger.

use std::{
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use contracts::lock;
use futures::future::{join_all, try_join_all};
use serde_json::Map;

use super::{
    ledger::Ledger,
    palette::Palette,
    plan::Plan,
    servers::{Servers, Wants},
    signs::Sighting,
    step::WalkStep,
    trace::Trace,
    walk::{self, Course},
};
use crate::{
    Error, Result,
    stage::{StageConfig, Target},
};

pub struct Lab<'a> {
    pub plan: &'a Plan,
    pub started: Instant,
    pub sides: Vec<Servers>,
    /// Where one finding at a time is proved, so that nothing that a walk does to a server can pass for one.
    provers: tokio::sync::Mutex<Vec<Servers>>,
    ledger: Mutex<Ledger>,
}

impl<'a> Lab<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let servers = |target: &Target| {
            let (target, binary, providers) = (target.clone(), plan.binary.clone(), plan.providers.clone());
            let (settings, timeout) = (Map::new(), plan.timeout);
            Servers::new(StageConfig { target, binary, home: None, providers, lanes: 0, settings, timeout })
        };
        Self {
            plan,
            started: Instant::now(),
            sides: plan.targets.iter().map(servers).collect(),
            provers: Vec::from_iter(plan.targets.iter().map(servers)).into(),
            ledger: Ledger::new(plan.invariants.known.clone()).into(),
        }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    /// Makes a walk on the last target, and replays it on the other. `place` is its number among all the walks.
    pub async fn walk(&self, palette: &Palette, place: u64) -> Result<Vec<Trace>> {
        let (wants, mut traces) = (Wants::of(palette.fakes(), palette.moves()), Vec::<Trace>::new());
        for side in self.sides.iter().rev() {
            let course = traces.last().map_or(Course::New(palette), |made| Course::Again(&made.steps));
            let trace = self.play(side, course, &wants).await?;
            traces.insert(0, trace);
        }
        self.ledger().enter(&Sighting::all(&traces), Some(place));
        Ok(traces)
    }

    /// Plays `steps` on each of `sides`, and returns all that they show.
    pub async fn replay(&self, sides: &[Servers], steps: &[WalkStep], wants: &Wants) -> Result<Vec<Sighting>> {
        let traces = try_join_all(sides.iter().map(|side| self.play(side, Course::Again(steps), wants))).await?;
        let sightings = Sighting::all(&traces);
        self.ledger().enter(&sightings, None);
        Ok(sightings)
    }

    /// A shortage on this machine ends the search, since every walk would then show signs that are none of the target's.
    async fn play(&self, side: &Servers, course: Course<'_>, wants: &Wants) -> Result<Trace> {
        let lease = side.lease(wants).await?;
        let (stage, records) = (lease.director().stage(), self.sides.len() > 1);
        let log_length = stage.log_length();
        let trace = walk::play(lease.director(), course, &self.plan.invariants, records).await?;
        let is_bad = |error: &Error| matches!(error, Error::Expired { .. } | Error::Target(_));
        let went_wrong =
            trace.taken.iter().any(|taken| !taken.breaches.is_empty() || taken.errors.iter().flatten().any(is_bad));
        went_wrong.then(|| stage.shortage(log_length)).flatten().map_or(Ok(trace), Err)
    }

    /// The servers that no walk has used, once nothing holds them up.
    pub async fn provers(&self) -> tokio::sync::MutexGuard<'_, Vec<Servers>> {
        let provers = self.provers.lock().await;
        join_all(provers.iter().map(Servers::settle)).await;
        provers
    }

    /// Returns once no process is left.
    pub async fn close(&self) {
        join_all(self.sides.iter().chain(&*self.provers.lock().await).map(Servers::close)).await;
    }
}
