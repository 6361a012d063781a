//! Runs scenarios on a target: which rows share a server, how many run at once, and how often.

mod out_dir;
mod pass;
mod row;
mod trial;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use contracts::Provider;
use tokio_util::sync::CancellationToken;

pub use self::{
    out_dir::OutDir,
    trial::{Search, run_on},
};
use crate::{
    Result,
    results::{FORMAT, Repeats, Results, Row, TargetInfo, TargetKind, Verdict},
    scenario::Scenario,
    stage::Redactor,
    target::Target,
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

#[derive(Clone, Debug)]
pub struct Plan {
    pub scenarios: Vec<Selected>,
    pub providers: Providers,
    pub search: Search,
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
    /// An error means that the target did not start. Whatever the result, no process of the run is left.
    pub async fn results(&self) -> Result<Results> {
        let started = Instant::now();
        let first = self.pass(1).await?;
        let mut rows = first.rows.clone();
        for number in (2..=self.plan.repeat).take_while(|_| !self.cancel.is_cancelled()) {
            for again in self.pass(number).await?.rows {
                let pair = rows
                    .iter_mut()
                    .zip(&first.rows)
                    .find(|(row, _)| (&row.id, row.provider) == (&again.id, again.provider));
                if let Some((row, first)) = pair {
                    note_repeat(row, first, again, number);
                }
            }
        }
        let kind = if self.target.is_builtin() { TargetKind::Builtin } else { TargetKind::T3 };
        let name = Redactor::for_user().text(self.target.to_string());
        Ok(Results {
            format: FORMAT,
            target: TargetInfo { kind, version: first.version, name, commit: self.target.commit() },
            rows,
            strict: self.plan.strict,
            interrupted: self.cancel.is_cancelled(),
            seconds: started.elapsed().as_secs_f64(),
            startup_seconds: first.startup.as_secs_f64(),
        })
    }

    /// The command that runs a row alone.
    fn rerun(&self, selected: &Selected, provider: Option<Provider>, row: &Row) -> String {
        let word = |text: &str| {
            let text = Redactor::for_user().text(text.to_owned());
            // A quoted tilde would not be expanded.
            let (tilde, rest) = text.strip_prefix("~/").map_or(("", &*text), |rest| ("~/", rest));
            format!("{tilde}{}", shlex::try_quote(rest).unwrap_or_default())
        };
        let mut command =
            format!("understudy run {} --t3 {}", word(&selected.argument), word(&self.target.to_string()));
        command.extend(provider.map(|provider| format!(" --provider {provider}")));
        command.extend(row.orders.as_ref().map(|orders| format!(" --order {}", orders.shown)));
        command
    }
}

/// A row that varies fails, and shows the first repeat that differed.
fn note_repeat(row: &mut Row, first: &Row, again: Row, number: usize) {
    let Repeats { runs, mut varied } = row.repeats.take().unwrap_or(Repeats { runs: 1, varied: 0 });
    if !first.agrees_with(&again) {
        varied += 1;
        if varied == 1 {
            let brief =
                |row: &Row| format!("{} with {}", row.verdict.name(), serde_json::Value::from(row.observed.clone()));
            let mut reason =
                format!("it varies: the first run gave {}, and run {number} gave {}", brief(first), brief(&again));
            reason.extend(again.reason.as_ref().or(first.reason.as_ref()).map(|why| format!(" ({why})")));
            *row = Row { verdict: again.verdict.max(first.verdict).max(Verdict::Fail), reason: Some(reason), ..again };
        }
    }
    row.repeats = Some(Repeats { runs: runs + 1, varied });
}
