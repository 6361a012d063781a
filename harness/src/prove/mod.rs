//! All the evidence for a branch, in one go.
//!
//! ```text
//! base, working tree ─► change ─► the claims ─► the rows that reach it ─► a search that is aimed at it ─► proof
//! ```

mod rows;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use contracts::Provider;
use futures::future::{OptionFuture, join_all};
use indexmap::{IndexMap, IndexSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result,
    change::{Change, Lines},
    explore::{self, Invariants, Limit},
    probe::Points,
    report::words::shell_word,
    results::{Claims, Exploration, Finding, Proof, Row, Shipped, TargetInfo},
    run::{self, FINDINGS, Providers, Run, Selected, Warm},
    scenario::Scenario,
    stage::Target,
};

/// The new side's rows get one part in so many of the time, and the old side's about as much.
const ROWS_SHARE: u32 = 10;
/// A row that has not ended by this part of the time is given up, and listed as not run.
const SCOUTING_SHARE: u32 = 7;
/// With few rows in flight, a reading of the probe says more of each.
const ROWS_AT_ONCE: usize = 6;

/// A checkout, its base, and how they differ.
pub struct Branch {
    targets: [Target; 2],
    change: Arc<Change>,
}

pub struct Plan {
    pub branch: Branch,
    pub claims: Vec<Selected>,
    pub shipped: Vec<Selected>,
    /// How long rows and walks begin.
    pub time: Duration,
    pub seed: u64,
    /// Whether a change in the web app gets the tour.
    pub tours: bool,
    pub invariants: Invariants,
    pub timeout: Duration,
    /// The `understudy` executable.
    pub binary: PathBuf,
    /// The folders for the homes of each side's rows.
    pub homes: [PathBuf; 2],
}

pub enum Progress<'a> {
    Rows(&'a Target, run::Progress<'a>),
    Search(explore::Progress<'a>),
}

impl Branch {
    /// Without a `base` it is the merge base with the main branch.
    pub fn of(checkout: Target, base: Option<&str>, prepare: Option<&str>) -> Result<Self> {
        let mut targets = Target::pair(checkout.at_revision(base, prepare)?, checkout, prepare);
        let change = Target::watch_change(&mut targets, true)?.filter(|change| !change.files.is_empty());
        let [base, checkout] = &targets;
        let none = || {
            Error::Invalid(format!(
                "there is no change: {checkout} is just as {base} has it. Name another base with --base"
            ))
        };
        Ok(Self { change: change.ok_or_else(none)?.into(), targets })
    }
}

impl Plan {
    pub const TIME: Duration = Duration::from_secs(300);

    fn command(&self) -> String {
        let [base, checkout] = &self.branch.targets;
        let claims = String::from_iter(self.claims.iter().map(|claim| format!(" {}", shell_word(&claim.argument))));
        let (checkout, time) =
            (shell_word(&checkout.to_string()), shell_word(&humantime::format_duration(self.time).to_string()));
        let base = base.commit().unwrap_or_default();
        let tour = if self.tours { "" } else { " --no-tour" };
        format!("understudy prove{claims} --t3 {checkout} --base {base:.12} --for {time} --seed {}{tour}", self.seed)
    }

    /// `rows` have run, each with the points that ran meanwhile.
    fn search(&self, rows: Vec<(Scenario, Points)>, time: Duration) -> explore::Plan {
        let Branch { targets, change } = &self.branch;
        let fakes = explore::Plan::PROVIDERS.into_iter().chain(change.sites.iter().filter_map(explore::provider_of));
        explore::Plan {
            targets: targets.to_vec(),
            change: Some(change.clone()),
            aim: Some(rows),
            providers: IndexSet::<_>::from_iter(fakes).into_iter().collect(),
            seed: self.seed,
            limit: Limit::Time(time),
            shard: None,
            invariants: self.invariants.clone(),
            jobs: explore::Plan::JOBS,
            timeout: self.timeout,
            binary: self.binary.clone(),
        }
    }

    fn rows(&self, scenarios: Vec<Selected>, providers: Providers) -> run::Plan {
        let (search, timeout, binary) =
            (run::Search { seed: self.seed, ..Default::default() }, self.timeout, self.binary.clone());
        run::Plan {
            scenarios,
            shard: None,
            providers,
            search,
            rules: None,
            jobs: ROWS_AT_ONCE,
            repeat: 1,
            strict: false,
            quick: false,
            timeout,
            binary,
        }
    }
}

/// What has been found, however it ends. No process of it is left.
pub async fn prove(plan: &Plan, progress: &(dyn Fn(Progress) + Sync), cancel: &CancellationToken) -> Result<Proof> {
    let (Branch { targets, change }, started) = (&plan.branch, Instant::now());
    let mut proof = Proof {
        search: Exploration::empty(
            targets.iter().map(|target| TargetInfo::of(target, String::new())).collect(),
            plan.seed,
        ),
        command: plan.command(),
        claims: None,
        shipped: Shipped::default(),
    };
    let (warm, shows) = (
        [Warm::default(), Warm::default()],
        targets.each_ref().map(|target| move |step: run::Progress| progress(Progress::Rows(target, step))),
    );
    let runs = |rows, folder: &str| {
        [0, 1].map(|side| {
            let (target, homes) = (&targets[side], plan.homes[side].with_extension(folder));
            Run {
                plan: rows,
                target,
                homes,
                reuse: None,
                warm: Some(&warm[side]),
                pause: None,
                progress: &shows[side],
                cancel,
            }
        })
    };
    let claimed = plan.rows(plan.claims.clone(), Providers::Default);
    if !plan.claims.is_empty() {
        let claims =
            Claims { changed: None, fixes: plan.claims.iter().map(|claim| claim.scenario.id.clone()).collect() };
        proof.claims = Some(run::compare(runs(&claimed, "claims"), &claims, Some(change), false).await?);
    }

    let others = Vec::from_iter(plan.shipped.iter().filter(|row| claimed.scenario(&row.scenario.id).is_none()));
    let (reaches, wants_tour) = (change.can_reach_the_server(), plan.tours && targets[1].has_changed_interface(change));
    let no_tour = if wants_tour {
        cancel.run_until_cancelled(rows::why_no_tour(targets, &plan.binary)).await.flatten()
    } else {
        None
    };
    let tours = wants_tour && no_tour.is_none();
    let is_due = |row: &Scenario| if row.uses().browser { tours } else { reaches && rows::is_due(row, change) };
    let (due, mut optional): (Vec<&Selected>, Vec<_>) = others.iter().partition(|row| is_due(&row.scenario));
    optional.retain(|row| reaches && !row.scenario.uses().browser);
    let mut chosen = Vec::from_iter(due.iter().map(|row| (*row, Provider::default())));
    chosen.extend(rows::likeliest(&optional, change, plan.time / ROWS_SHARE));
    let scenarios = IndexMap::<_, _>::from_iter(chosen.iter().map(|(row, _)| (&row.scenario.id, (*row).clone())));
    let fakes = IndexSet::<_>::from_iter([Provider::default()].into_iter().chain(chosen.iter().map(|(_, fake)| *fake)));
    let likeliest = run::Plan {
        quick: true,
        ..plan.rows(scenarios.into_values().collect(), Providers::These(fakes.into_iter().collect()))
    };
    if (reaches || tours) && rows::why_ended(&proof).is_none() {
        let (began, [_, new_side]) = (Instant::now(), runs(&likeliest, ""));
        let is_chosen = |id: &str, fake| chosen.iter().any(|(row, own)| row.scenario.id == id && *own == fake);
        let is_due = |id: &str| due.iter().any(|row| row.scenario.id == id);
        let [_, apart] = runs(&likeliest, "due");
        let (of_due, of_others) =
            (|id: &str, fake| is_due(id) && is_chosen(id, fake), |id: &str, fake| !is_due(id) && is_chosen(id, fake));
        let ((after, missed), (more, more_missed)) = futures::join!(
            run::scout(new_side, &of_others, change, plan.time / SCOUTING_SHARE),
            run::scout(Run { warm: None, ..apart }, &of_due, change, Duration::MAX)
        );
        let (after, missed) = (after.joined(more), [missed, more_missed].concat());
        let seed = |row: &Row| Some((likeliest.scenario(&row.id)?.clone(), row.points.clone()));
        let search =
            plan.search(after.rows.iter().filter_map(seed).collect(), plan.time.saturating_sub(began.elapsed()));
        // The rest of the comparison is mostly waiting, which the walks fill.
        let tell = |step: explore::Progress| progress(Progress::Search(step));
        let walks = OptionFuture::from(reaches.then(|| explore::explore(&search, &tell, cancel)));
        let (compared, search) = futures::join!(run::compare_with(runs(&likeliest, ""), after, change), walks);
        proof.search = search.unwrap_or(proof.search);
        if !reaches {
            proof.search.targets = vec![compared.before.target.clone(), compared.after.target.clone()];
        }
        (proof.shipped.compared, proof.shipped.missed) = (Some(compared), missed);
    }
    join_all(targets.iter().map(|target| target.interface.close())).await;
    proof.search.incomplete = proof.search.incomplete.or(no_tour);
    if let Some((why, interrupted)) = rows::why_ended(&proof).filter(|_| proof.search.incomplete.is_none()) {
        (proof.search.incomplete, proof.search.interrupted) = (Some(why), interrupted);
    }
    let compared = || proof.shipped.compared.iter().flat_map(|rows| &rows.after.rows);
    let has_run = |id: &String| proof.shipped.missed.contains(id) || compared().any(|row| row.id == *id);
    let not_run = others.iter().map(|row| row.scenario.id.clone()).filter(|id| !has_run(id)).collect();

    let of_rows = Vec::from_iter(proof.comparisons().filter_map(|rows| rows.lines.clone()));
    let unrun = || change.lines([&Default::default(); 2]);
    proof.search.lines = proof.search.lines.take().into_iter().chain(of_rows).reduce(Lines::with).or_else(unrun);
    proof.search.findings.extend(rows::findings(&proof, &[&claimed, &likeliest]));
    Finding::number_all(&mut proof.search.findings, FINDINGS);
    (proof.shipped.not_run, proof.search.seconds) = (not_run, started.elapsed().as_secs_f64());
    Ok(proof)
}
