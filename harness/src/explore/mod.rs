//! Looks for broken invariants on one target, or for differences between two, with no row written.
//!
//! ```text
//! palette ─► moves ─► walk ─► view, invariants ─► signs ─► case: repeat, shrink, prove ─► finding
//!    ▲                 │
//!    └─── coverage ◄───┘
//! ```
//!
//! There is no model of T3 here. A walk takes its next step from what the last target shows, and the other replays it.

mod case;
mod choice;
mod coverage;
mod difference;
mod ending;
mod finding;
mod moves;
mod pairing;
mod palette;
mod rules;
mod servers;
mod shrink;
mod signs;
mod step;
mod view;
mod walk;

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    path::PathBuf,
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use contracts::{Provider, lock};
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use indexmap::IndexMap;
use serde_json::Map;
use tokio_util::sync::CancellationToken;

use self::{
    coverage::{Tally, Walked},
    palette::Palette,
    servers::{Servers, Wants},
    signs::{Knowledge, Signs},
    walk::{Course, Looking},
};
pub use self::{
    rules::Invariants,
    step::{ATTACHMENT, attachment},
};
use crate::{
    Result,
    results::{Exploration, FORMAT, Finding, Part, Results, Shard, TargetInfo},
    run::FINDINGS,
    stage::{Fingerprint, Redactor, StageConfig, Target},
};

/// A walk is planned from the walks this many and more before it, so that a seed gives the same walks however fast
/// each one is.
const LAG: u64 = 48;

pub struct Plan {
    /// One, or before and after.
    pub targets: Vec<Target>,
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

    fn shard(&self) -> Option<Shard> {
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

/// What a search tells while it works.
pub enum Progress<'a> {
    /// This many walks have ended, which is this part of the search, and this many signs are being looked into.
    Walked {
        walks: usize,
        part: f64,
        cases: usize,
    },
    Found(&'a Finding),
}

struct Explorer<'a> {
    plan: &'a Plan,
    sides: Vec<Servers>,
    /// Where one scenario at a time is proved, so that nothing that a walk does to a server can pass for a finding.
    provers: tokio::sync::Mutex<Vec<Servers>>,
    progress: &'a (dyn Fn(Progress) + Sync),
    started: Instant,
    state: Mutex<State>,
    knowledge: Mutex<Knowledge>,
}

#[derive(Default)]
struct State {
    tally: Tally,
    walks: usize,
    unrepeated: BTreeMap<String, usize>,
    /// By the key of the sign that led to each.
    findings: IndexMap<String, Finding>,
}

enum Ended {
    Walk(u64, Walked, Signs),
    /// With the walk, which may have more to show.
    Case {
        key: String,
        held_up: bool,
        signs: Signs,
    },
}

/// What has been found, however the search ends. No process of it is left.
pub async fn explore(plan: &Plan, progress: &(dyn Fn(Progress) + Sync), cancel: &CancellationToken) -> Exploration {
    let servers = |target: &Target| {
        let (target, binary, providers) = (target.clone(), plan.binary.clone(), plan.providers.clone());
        let (settings, timeout) = (Map::new(), plan.timeout);
        Servers::new(StageConfig { target, binary, home: None, providers, lanes: 0, settings, timeout })
    };
    let (shard, mut knowledge) = (plan.shard(), Knowledge::default());
    plan.invariants.known.iter().for_each(|id| knowledge.learn_known(id));
    let (sides, knowledge) = (plan.targets.iter().map(servers).collect(), Mutex::new(knowledge));
    let provers = Vec::from_iter(plan.targets.iter().map(servers)).into();
    let explorer =
        Explorer { plan, sides, provers, progress, started: Instant::now(), state: Mutex::default(), knowledge };
    let searched = cancel.run_until_cancelled(explorer.search()).await;
    futures::future::join_all(explorer.sides.iter().chain(&*explorer.provers.lock().await).map(Servers::close)).await;

    let (state, redactor) = (std::mem::take(&mut *lock(&explorer.state)), Redactor::for_user());
    let mut findings: Vec<_> = state.findings.into_values().collect();
    Finding::number_all(&mut findings, FINDINGS);
    let target = |(target, side): (&Target, &Servers)| TargetInfo::of(target, lock(&side.learnt).version.clone());
    let is_listed = |id: &&str| plan.invariants.known.iter().any(|known| known == id);
    let known = explorer.knowledge().seen().filter(is_listed).map(str::to_owned).collect();
    let coverage = explorer.sides.last().map(|side| state.tally.coverage(&lock(&side.learnt), &plan.invariants));
    Exploration {
        format: FORMAT,
        targets: plan.targets.iter().zip(&explorer.sides).map(target).collect(),
        seed: plan.seed,
        walks: state.walks,
        seconds: explorer.started.elapsed().as_secs_f64(),
        findings,
        known,
        unrepeated: state.unrepeated,
        coverage: coverage.unwrap_or_default(),
        shard,
        interrupted: searched.is_none(),
        incomplete: match searched {
            None => Some(Results::INTERRUPTED.to_owned()),
            Some(searched) => searched.err().map(|error| redactor.text(error.to_string())),
        },
    }
}

impl Explorer<'_> {
    async fn search(&self) -> Result<()> {
        let Plan { seed, limit, jobs, ref providers, .. } = *self.plan;
        let Part { index, count } = self.plan.shard.unwrap_or(Part::WHOLE);
        // A walk's place among those of all shards.
        let place = |number: u64| number * count + index - 1;
        let palette = |number: u64| Palette::new(seed, place(number), providers, &lock(&self.state).tally);
        let mut planned: VecDeque<_> = (0..LAG).map(|number| (number, palette(number))).collect();
        let (mut tallied, mut untallied) = (0, BTreeMap::new());
        let (mut going, mut suspects, mut open) = (FuturesUnordered::new(), VecDeque::<Signs>::new(), HashSet::new());
        let began = self.started;
        loop {
            // A walk whose sign is being looked into waits to see what that explains.
            for _ in 0..suspects.len() {
                let Some(signs) = suspects.pop_front() else { break };
                let Some(sign) = self.knowledge().suspect(&signs) else { continue };
                match going.len() < jobs && !open.contains(&sign.key()) {
                    _ if self.is_late() => {}
                    false => suspects.push_back(signs),
                    true => {
                        let key = sign.key();
                        open.insert(key.clone());
                        let case = async move {
                            Ok(Ended::Case { held_up: self.look_into(signs.clone(), sign).await?, key, signs })
                        };
                        going.push(case.boxed());
                    }
                }
            }
            let goes_on = |number: u64| match limit {
                Limit::Time(time) => number == 0 || began.elapsed() < time,
                Limit::Walks(walks) => place(number) < walks,
            };
            while going.len() < jobs
                && let Some((number, palette)) = planned.pop_front_if(|(number, _)| goes_on(*number))
            {
                going.push(self.walk(number, palette).boxed());
            }

            match going.next().await.transpose()? {
                None => return Ok(()),
                Some(Ended::Case { key, held_up, signs }) => {
                    open.remove(&key);
                    if !held_up {
                        self.knowledge().learn_noise(&key);
                        *lock(&self.state).unrepeated.entry(key.clone()).or_default() += 1;
                    }
                    // Unless it now has a cause or waits as noise, the same sign would come up for ever.
                    if self.knowledge().suspect(&signs).is_some_and(|sign| sign.key() != key) {
                        suspects.push_front(signs);
                    }
                }
                Some(Ended::Walk(number, walked, signs)) => {
                    self.knowledge().count(&signs);
                    suspects.push_back(signs);
                    lock(&self.state).walks += 1;
                    untallied.insert(number, walked);
                    while let Some(walked) = untallied.remove(&tallied) {
                        lock(&self.state).tally.add(walked);
                        planned.push_back((tallied + LAG, palette(tallied + LAG)));
                        tallied += 1;
                    }
                }
            }
            let walks = lock(&self.state).walks;
            let part = match limit {
                Limit::Time(time) => began.elapsed().as_secs_f64() / time.as_secs_f64(),
                Limit::Walks(all) => walks as f64 / all.div_ceil(count) as f64,
            };
            (self.progress)(Progress::Walked { walks, part: part.min(1.0), cases: open.len() });
        }
    }

    /// Makes a walk on the last target, and replays it on the other.
    async fn walk(&self, number: u64, palette: Palette) -> Result<Ended> {
        let (wants, mut traces) =
            (Wants { fakes: palette.fakes(), server: palette.restarts(), quick: true }, Vec::new());
        for side in self.sides.iter().rev() {
            let course = traces.last().map_or(Course::New(&palette), |made: &walk::Trace| Course::Again(&made.steps));
            let trace = walk::play(side.lease(&wants).await?.director(), course, self.looking()).await?;
            traces.insert(0, trace);
        }
        Ok(Ended::Walk(number, Walked::of(&traces), Signs::of(&traces)))
    }

    /// Whether it is too late to begin looking into a sign.
    fn is_late(&self) -> bool {
        matches!(self.plan.limit, Limit::Time(time) if self.started.elapsed() > time.saturating_add(time / 10))
    }

    fn looking(&self) -> Looking<'_> {
        Looking { invariants: &self.plan.invariants, compares: self.sides.len() > 1 }
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        lock(&self.knowledge)
    }

    /// Keeps the latest form of a finding, or drops it.
    fn record(&self, key: &str, finding: Option<Finding>) {
        finding
            .iter()
            .filter(|finding| finding.is_confirmed)
            .for_each(|finding| (self.progress)(Progress::Found(finding)));
        let findings = &mut lock(&self.state).findings;
        // The same sign may have had another cause before.
        let earlier = findings.values().filter(|earlier| earlier.is_confirmed).count();
        findings.shift_remove(key);
        findings.extend(
            finding.map(|finding| {
                (if finding.is_confirmed { format!("{earlier} {key}") } else { key.to_owned() }, finding)
            }),
        );
    }
}
