//! Runs scenarios on a target: which rows share a server, how many run at once, and how often.

mod compare;
mod crashes;
mod out_dir;
mod pass;
mod pause;
mod plan;
mod repeats;
mod reuse;
mod search;
mod suspects;
mod trial;
mod warm;

use std::{path::PathBuf, time::Instant};

use tokio_util::sync::CancellationToken;

pub(crate) use self::trial::take;
pub use self::{
    compare::{compare, compare_with, scout},
    out_dir::{FINDINGS, OutDir, write_whole},
    pause::{Pause, Paused},
    plan::{Plan, Providers, Selected},
    reuse::Reuse,
    search::{Search, run_on},
    warm::Warm,
};
use self::{
    pass::{ALL, Pass, Wanted},
    repeats::{FirstRun, note_repeat},
};
use crate::{
    Result,
    results::{Claims, FORMAT, Results, Row, TargetInfo},
    stage::{Redactor, Target},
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
    /// This many trials run again, for a claim or for a difference.
    Again {
        trials: usize,
    },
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
        self.gather(None, ALL).await
    }

    /// The same for the `wanted` rows, with a recording of each trial, for a comparison that makes these claims.
    async fn recorded(&self, claims: &Claims, wanted: Wanted<'_>) -> Results {
        let results = self.gather(Some(claims), wanted).await;
        self.keep(&results, |id| !results.reused.iter().any(|reused| reused == id) && !claims.fixes.contains(id));
        results
    }

    /// Keeps the rows of the scenarios with these ids for a later comparison. What a probe saw of them is of all rows
    /// together, so those are not kept.
    fn keep(&self, results: &Results, is_new: impl Fn(&str) -> bool) {
        let Some(reuse) = self.reuse.filter(|_| results.incomplete.is_none() && !results.seen.is_measured) else {
            return;
        };
        self.plan
            .own()
            // An upgrade depends on the older build too, and a page on the browser.
            .filter(|selected| {
                is_new(&selected.scenario.id) && !selected.scenario.uses().upgrade && !selected.scenario.uses().browser
            })
            .for_each(|selected| reuse.keep(self.plan, selected, results));
    }

    /// Shuts down the server that was left warm.
    async fn close(&self) -> Result<()> {
        if let Some(warm) = self.warm { warm.close().await } else { Ok(()) }
    }

    async fn gather(&self, claims: Option<&Claims>, wanted: Wanted<'_>) -> Results {
        let (plan, started, shard) = (self.plan, Instant::now(), self.plan.shard_on(self.target));
        // Before any server starts, so that it is no commit that was checked out meanwhile.
        let target = TargetInfo::of(self.target, String::new());
        let (mut due, mut recalled, mut reused) = (Vec::new(), Vec::new(), Vec::new());
        for selected in plan.own() {
            let is_claimed = claims.is_some_and(|claims| claims.fixes.contains(&selected.scenario.id));
            match self.reuse.filter(|_| !is_claimed).and_then(|reuse| reuse.recall(plan, selected)) {
                Some(entry) => {
                    recalled.push(entry);
                    reused.push(selected.scenario.id.clone());
                }
                None => due.push(selected),
            }
        }
        let Pass { mut rows, mut version, startup, failure, seen, .. } =
            if due.is_empty() { Pass::default() } else { self.passes(&due, claims.is_some(), wanted).await };

        let (redactor, interrupted) = (Redactor::for_user(), self.cancel.is_cancelled());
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
            seen,
        };
        results.sort(&plan.ids());
        results
    }

    /// The first pass, with what its repeats showed.
    async fn passes(&self, scenarios: &[&Selected], records: bool, wanted: Wanted<'_>) -> Pass {
        let mut first = self.pass(1, scenarios, records, wanted).await;
        let firsts: Vec<_> = first.rows.iter().map(FirstRun::of).collect();
        for number in 2..=self.plan.repeat {
            first.failure = first.failure.or(self.close().await.err());
            if self.cancel.is_cancelled() || first.failure.is_some() {
                break;
            }
            let pass = self.pass(number, scenarios, records, wanted).await;
            first.failure = pass.failure;
            first.seen.add(pass.seen);
            for again in pass.rows {
                let mut pairs = first.rows.iter_mut().zip(&firsts);
                if let Some((row, first_run)) =
                    pairs.find(|(row, _)| (&row.id, row.provider) == (&again.id, again.provider))
                {
                    note_repeat(row, first_run, again);
                }
            }
        }
        first
    }
}
