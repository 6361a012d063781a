//! Runs scenarios on a target: which rows share a server, how many run at once, and how often.

mod out_dir;
mod pass;
mod pause;
mod plan;
mod reuse;
mod search;
mod trial;
mod warm;

use std::{path::PathBuf, time::Instant};

use tokio_util::sync::CancellationToken;

pub(crate) use self::trial::take;
pub use self::{
    out_dir::{FINDINGS, OutDir},
    pause::{Pause, Paused},
    plan::{Plan, Providers, Selected},
    reuse::Reuse,
    search::{Search, run_on},
    warm::Warm,
};
use self::{pass::Pass, reuse::Entry};
use crate::{
    results::{FORMAT, Repeats, Results, Row, TargetInfo, TrialResult},
    stage::{Redactor, Target},
    verdict::Verdict,
};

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
    pub reuse: Option<&'a Reuse>,
    /// Where its shared server is taken from, and left.
    pub warm: Option<&'a Warm>,
    pub pause: Option<&'a Pause>,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    pub cancel: &'a CancellationToken,
}

impl Run<'_> {
    /// The rows that have ended, however the run does. No process of it is left, but for a warm server's.
    pub async fn results(&self) -> Results {
        let (plan, started, shard) = (self.plan, Instant::now(), self.plan.shard_on(self.target));
        // Before any server starts, so that it is no commit that was checked out meanwhile.
        let target = TargetInfo::of(self.target, String::new());
        let (mut due, mut recalled, mut reused) = (Vec::new(), Vec::new(), Vec::new());
        for selected in plan.own() {
            match self.reuse.and_then(|reuse| reuse.recall(plan, selected)) {
                Some(entry) => {
                    recalled.push(entry);
                    reused.push(selected.scenario.id.clone());
                }
                None => due.push(selected),
            }
        }
        let Pass { mut rows, mut version, startup, failure } =
            if due.is_empty() { Pass::default() } else { self.passes(&due).await };

        let (redactor, interrupted) = (Redactor::for_user(), self.cancel.is_cancelled());
        if let Some(reuse) = self.reuse.filter(|_| failure.is_none() && !interrupted) {
            for selected in due {
                let own = rows.iter().filter(|row| row.id == selected.scenario.id).cloned().collect();
                reuse.keep(plan, selected, &Entry { version: version.clone(), rows: own });
            }
        }
        for entry in recalled {
            version = entry.version;
            rows.extend(entry.rows);
        }
        rows.iter_mut().for_each(|row| row.rerun = plan.rerun(row, self.target));
        let incomplete = failure.map(|failure| redactor.text(failure.to_string()));
        let mut results = Results {
            format: FORMAT,
            target: TargetInfo { version, ..target },
            rows,
            strict: plan.strict,
            interrupted,
            incomplete: incomplete.or(interrupted.then(|| Results::INTERRUPTED.to_owned())),
            seconds: started.elapsed().as_secs_f64(),
            startup_seconds: startup.as_secs_f64(),
            command: String::new(),
            quick: plan.quick,
            attached: self.target.attached.is_some(),
            reused,
            shard,
        };
        results.sort(&plan.ids());
        results
    }

    /// The first pass, with what its repeats showed.
    async fn passes(&self, scenarios: &[&Selected]) -> Pass {
        let mut first = self.pass(1, scenarios).await;
        let firsts: Vec<_> = first.rows.iter().map(FirstRun::of).collect();
        for number in 2..=self.plan.repeat {
            if self.cancel.is_cancelled() || first.failure.is_some() {
                break;
            }
            let pass = self.pass(number, scenarios).await;
            first.failure = pass.failure;
            for again in pass.rows {
                let mut pairs = first.rows.iter_mut().zip(&firsts);
                if let Some((row, first_run)) =
                    pairs.find(|(row, _)| (&row.id, row.provider) == (&again.id, again.provider))
                {
                    note_repeat(row, first_run, again, number);
                }
            }
        }
        first
    }
}

/// What a repeat of a row must show again.
struct FirstRun {
    /// The row itself under an empty name, and then each order.
    trials: Vec<(String, TrialResult)>,
    reason: Option<String>,
}

impl FirstRun {
    fn of(row: &Row) -> Self {
        let orders =
            row.by_order().into_iter().map(|(order, result)| (format!("in the order {order}, "), result.clone()));
        Self { trials: [(String::new(), row.result())].into_iter().chain(orders).collect(), reason: row.reason.clone() }
    }
}

/// A row that varies fails, and shows the first repeat that differed.
fn note_repeat(row: &mut Row, first: &FirstRun, again: Row, number: usize) {
    let Repeats { runs, mut varied } = row.repeats.take().unwrap_or(Repeats { runs: 1, varied: 0 });
    let trials = FirstRun::of(&again).trials;
    if let Some(((order, old), (_, new))) = first.trials.iter().zip(&trials).find(|(old, new)| old != new) {
        varied += 1;
        if varied == 1 || again.verdict > row.verdict {
            let brief =
                |result: &TrialResult| format!("{} with {}", result.verdict.name(), serde_json::json!(result.observed));
            let mut reason =
                format!("it varies: {order}the first run gave {}, and run {number} gave {}", brief(old), brief(new));
            reason.extend(again.reason.as_ref().or(first.reason.as_ref()).map(|why| format!(" ({why})")));
            *row = Row { verdict: again.verdict.max(row.verdict).max(Verdict::Fail), reason: Some(reason), ..again };
        }
    }
    row.repeats = Some(Repeats { runs: runs + 1, varied });
}
