//! Runs scenarios on a target: which rows share a server, how many run at once, and how often.

mod out_dir;
mod pass;
mod search;
mod trial;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use contracts::{
    Provider,
    rules::{RULES_VAR, Rules, ambient_path},
};
use tokio_util::sync::CancellationToken;

use self::pass::Pass;
pub(crate) use self::trial::take;
pub use self::{
    out_dir::{FINDINGS, OutDir},
    search::{Search, run_on},
};
use crate::{
    report::words::shell_word as word,
    results::{FORMAT, Fared, Repeats, Results, Row, TargetInfo},
    scenario::Scenario,
    stage::{DEFAULT_TIMEOUT, Redactor, Target},
    verdict::Verdict,
};

/// A scenario, and the word on a command line that selects it.
#[derive(Clone, Debug)]
pub struct Selected {
    pub scenario: Scenario,
    pub argument: String,
}

#[derive(Clone, Debug)]
pub enum Providers {
    /// None was chosen: Claude, unless a scenario prefers another.
    Default,
    These(Vec<Provider>),
    /// Those that the target can host.
    All,
}

#[derive(Debug)]
pub struct Plan {
    pub scenarios: Vec<Selected>,
    pub providers: Providers,
    pub search: Search,
    /// The rules that the environment names.
    pub rules: Option<Rules>,
    /// How many rows run at once.
    pub jobs: usize,
    pub repeat: usize,
    pub strict: bool,
    pub timeout: Duration,
    /// The `understudy` executable.
    pub binary: PathBuf,
}

/// What a run tells while it works.
pub enum Progress<'a> {
    /// A pass over the rows begins, counted from 1, and its server is starting.
    Starting {
        pass: usize,
    },
    /// The pass has this many rows.
    Planned {
        rows: usize,
    },
    Finished(&'a Row),
}

/// One target's part of a run.
pub struct Run<'a> {
    pub plan: &'a Plan,
    pub target: &'a Target,
    /// The folder for its servers' homes. Each pass replaces them.
    pub homes: PathBuf,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    pub cancel: &'a CancellationToken,
}

impl Run<'_> {
    /// The rows that have ended, however the run does. No process of it is left.
    pub async fn results(&self) -> Results {
        let started = Instant::now();
        let Pass { mut rows, version, startup, mut failure } = self.pass(1).await;
        let firsts: Vec<_> = rows.iter().map(Gist::of).collect();
        for number in 2..=self.plan.repeat {
            if self.cancel.is_cancelled() || failure.is_some() {
                break;
            }
            let pass = self.pass(number).await;
            failure = pass.failure;
            for again in pass.rows {
                let mut pairs = rows.iter_mut().zip(&firsts);
                if let Some((row, first)) =
                    pairs.find(|(row, _)| (&row.id, row.provider) == (&again.id, again.provider))
                {
                    note_repeat(row, first, again, number);
                }
            }
        }
        rows.iter_mut().for_each(|row| row.rerun = self.rerun(row));

        let (redactor, interrupted) = (Redactor::for_user(), self.cancel.is_cancelled());
        let incomplete = failure.map(|failure| redactor.text(failure.to_string()));
        Results {
            format: FORMAT,
            target: TargetInfo::of(self.target, version),
            rows,
            strict: self.plan.strict,
            interrupted,
            incomplete: incomplete.or(interrupted.then(|| Results::INTERRUPTED.to_owned())),
            seconds: started.elapsed().as_secs_f64(),
            startup_seconds: startup.as_secs_f64(),
        }
    }

    /// The command that runs a row alone, with every flag that its verdict may depend on.
    fn rerun(&self, row: &Row) -> String {
        let Plan { scenarios, providers, search, repeat, strict, timeout, .. } = self.plan;
        let selected = scenarios.iter().find(|selected| selected.scenario.id == row.id);
        let varied = row.repeats.as_ref().is_some_and(|repeats| repeats.varied > 0);
        // The order that varied need not be the one that is shown.
        let order = row.orders.as_ref().map(|orders| &orders.shown).filter(|_| !varied).or(search.only.as_ref());
        let seed = row.orders.as_ref().and_then(|orders| orders.seed).filter(|_| order.is_none());
        let words = [
            ambient_path().map(|rules| format!("{RULES_VAR}={}", word(&rules.to_string_lossy()))),
            selected.map(|selected| format!("understudy run {}", word(&selected.argument))),
            Some(format!("--t3 {}", word(&self.target.to_string()))),
            (!matches!(providers, Providers::Default)).then(|| format!("--provider {}", row.provider)),
            order.filter(|_| row.orders.is_some()).map(|order| format!("--order {}", order.replace(' ', ""))),
            seed.map(|seed| format!("--seed {seed}")),
            varied.then(|| format!("--repeat {repeat}")),
            strict.then(|| "--strict".to_owned()),
            (*timeout != DEFAULT_TIMEOUT)
                .then(|| format!("--timeout {}", word(&humantime::format_duration(*timeout).to_string()))),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

/// What a repeat of a row must show again.
struct Gist {
    /// The row itself under an empty name, and then each order.
    trials: Vec<(String, Fared)>,
    reason: Option<String>,
}

impl Gist {
    fn of(row: &Row) -> Self {
        let orders =
            row.by_order().into_iter().map(|(order, fared)| (format!("in the order {order}, "), fared.clone()));
        Self { trials: [(String::new(), row.fared())].into_iter().chain(orders).collect(), reason: row.reason.clone() }
    }
}

/// A row that varies fails, and shows the first repeat that differed.
fn note_repeat(row: &mut Row, first: &Gist, again: Row, number: usize) {
    let Repeats { runs, mut varied } = row.repeats.take().unwrap_or(Repeats { runs: 1, varied: 0 });
    let trials = Gist::of(&again).trials;
    if let Some(((order, old), (_, new))) = first.trials.iter().zip(&trials).find(|(old, new)| old != new) {
        varied += 1;
        if varied == 1 || again.verdict > row.verdict {
            let brief = |fared: &Fared| format!("{} with {}", fared.verdict.name(), serde_json::json!(fared.observed));
            let mut reason =
                format!("it varies: {order}the first run gave {}, and run {number} gave {}", brief(old), brief(new));
            reason.extend(again.reason.as_ref().or(first.reason.as_ref()).map(|why| format!(" ({why})")));
            *row = Row { verdict: again.verdict.max(row.verdict).max(Verdict::Fail), reason: Some(reason), ..again };
        }
    }
    row.repeats = Some(Repeats { runs: runs + 1, varied });
}
