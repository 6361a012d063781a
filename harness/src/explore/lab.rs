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
    repertoire::Repertoire,
    servers::{PLAYS, Servers, Wants},
    signs::Sighting,
    step::WalkStep,
    trace::Trace,
    walk::{self, Course},
};
use crate::{
    Error, Result,
    probe::Seen,
    stage::{StageConfig, Target, Uses},
};

/// How many of a server's plays can have a process of their own of a fake that shares it. T3 starts each once, to probe it.
const LANES: usize = 60;

pub struct Lab<'a> {
    pub plan: &'a Plan,
    pub started: Instant,
    pub sides: Vec<Servers>,
    /// Where one finding at a time is proved, so that nothing that a walk does to a server can pass for one.
    provers: tokio::sync::Mutex<Vec<Servers>>,
    ledger: Mutex<Ledger>,
}

fn went_wrong(trace: &Trace) -> bool {
    let is_bad = |error: &Error| matches!(error, Error::Expired { .. } | Error::Target(_));
    trace.taken.iter().any(|taken| !taken.breaches.is_empty() || taken.errors.iter().flatten().any(is_bad))
}

impl<'a> Lab<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let servers = |target: &Target, lanes: usize| {
            let (target, binary, providers) = (target.clone(), plan.binary.clone(), plan.providers.clone());
            let (settings, timeout) = (Map::new(), plan.timeout);
            Servers::new(
                StageConfig { target, binary, home: None, providers, lanes, settings, timeout, uses: Uses::default() },
                plan.aim.is_some(),
            )
        };
        let lanes = if plan.providers.len() > 1 { LANES } else { PLAYS };
        Self {
            plan,
            started: Instant::now(),
            sides: plan.targets.iter().map(|target| servers(target, lanes)).collect(),
            provers: Vec::from_iter(plan.targets.iter().map(|target| servers(target, LANES / 4))).into(),
            ledger: Ledger::new(plan.invariants.known.clone()).into(),
        }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    /// Starts a server on each side, and asks the last what it has.
    pub async fn open(&self) -> Result<Repertoire> {
        let contracts = try_join_all(self.sides.iter().map(Servers::open)).await?.pop().flatten();
        let models = self.sides.last().map(|side| lock(&side.learnt).models.clone()).unwrap_or_default();
        let uses = Uses {
            controls: contracts.is_some(),
            upgrade: contracts.is_some() && self.sides.len() > 1,
            browser: false,
        };
        Ok(Repertoire { uses, ..Repertoire::of(&contracts.unwrap_or_default(), models) })
    }

    /// Whether a walk that the last side took with no breach ran none of a change, and so cannot show it.
    fn has_missed(&self, trace: &Trace) -> bool {
        let Some((change, side)) = self.plan.change.as_ref().zip(self.sides.last()).filter(|_| self.plan.aim.is_some())
        else {
            return false;
        };
        let seen = &lock(&side.learnt).seen;
        // What was only removed can only be seen to run on the old side.
        let is_measured = seen.is_measured && change.watches[0].files.is_empty();
        is_measured && !went_wrong(trace) && !change.is_felt(&trace.points(), &seen.at_start)
    }

    /// Makes a walk on the last target, and replays it on the other. `place` is its number among all the walks.
    pub async fn walk(&self, palette: &Palette, repertoire: &Repertoire, place: u64) -> Result<Vec<Trace>> {
        let (wants, mut traces) = (Wants::of(palette.fakes(), palette.moves()), Vec::<Trace>::new());
        for side in self.sides.iter().rev() {
            if traces.last().is_some_and(|made| self.has_missed(made)) {
                break;
            }
            let course = traces.last().map_or(Course::New(palette, repertoire), |made| Course::Again(&made.steps));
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
        let mut trace = walk::play(&lease, course, &self.plan.invariants, records).await?;
        lease.read_lines(&mut trace).await;
        went_wrong(&trace).then(|| stage.shortage(log_length)).flatten().map_or(Ok(trace), Err)
    }

    /// The servers that no walk has used, once nothing holds them up.
    pub async fn provers(&self) -> tokio::sync::MutexGuard<'_, Vec<Servers>> {
        let provers = self.provers.lock().await;
        join_all(provers.iter().map(Servers::settle)).await;
        provers
    }

    /// Returns what each side ran, once no process is left.
    pub async fn close(&self) -> Vec<Seen> {
        let provers = self.provers.lock().await;
        join_all(self.sides.iter().chain(&*provers).map(Servers::close)).await;
        let of_side = |(side, prover): (&Servers, &Servers)| {
            let mut seen = lock(&side.learnt).seen.clone();
            seen.add(lock(&prover.learnt).seen.clone());
            seen
        };
        self.sides.iter().zip(&*provers).map(of_side).collect()
    }
}
