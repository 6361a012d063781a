//! The one model of what a run saw. `result.json` is this, and every report is a pure function of it.

mod cause;
mod claims;
mod comparison;
mod conclusion;
mod cost;
mod evidence;
mod exploration;
mod judging;
mod ledger;
mod merge;
mod proof;
mod regression;
mod row;
mod shard;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    cause::{Cause, Differences, Noise},
    claims::{Claims, RUNS},
    comparison::Comparison,
    conclusion::{Conclusion, Objection},
    cost::{COST_RUNS, Cost},
    evidence::{Evidence, Moment, SendEvidence, ThreadEvidence},
    exploration::{Coverage, Exploration, Finding, FindingKind, Reach},
    judging::Assessment,
    ledger::{Fate, Ledger, LedgerEntry},
    proof::{Proof, Shipped},
    regression::WORSE,
    row::{CrashPoint, OrderOutcome, Orders, Recordings, Repeats, Row, TrialResult},
    shard::{Part, Shard},
};
use crate::{
    change::Lines,
    probe::Seen,
    stage::{Redactor, Target},
    verdict::Verdict,
};

/// The version of `result.json`.
pub const FORMAT: u32 = 1;

/// What `result.json` holds.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum ResultFile {
    Run(Box<Results>),
    Compared(Box<Comparison>),
}

/// The rows of one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    pub target: TargetInfo,
    pub rows: Vec<Row>,
    /// Whether unsupported counts as failed.
    pub strict: bool,
    /// Whether a signal cut the run short.
    pub interrupted: bool,
    /// Why it has only the rows that had ended by then.
    #[serde(default)]
    pub incomplete: Option<String>,
    pub seconds: f64,
    /// How long the first server took to come up.
    pub startup_seconds: f64,
    /// The command that repeats the whole run or comparison.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// Whether a wait ended once the target was at rest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quick: bool,
    /// Whether the user had started the server.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub attached: bool,
    /// The ids of the rows that are an earlier run's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reused: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// What its probes saw.
    #[serde(skip)]
    pub seen: Seen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetInfo {
    pub kind: TargetKind,
    /// What the server calls its version.
    pub version: String,
    /// The target as it was given.
    pub name: String,
    /// A checkout's commit, with `+` after it if tracked files had changed.
    pub commit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetKind {
    Builtin,
    T3,
}

impl TargetInfo {
    pub fn of(target: &Target, version: String) -> Self {
        let kind = if target.is_builtin() { TargetKind::Builtin } else { TargetKind::T3 };
        Self { kind, version, name: Redactor::for_user().text(target.to_string()), commit: target.commit() }
    }
}

impl Results {
    pub const INTERRUPTED: &str = "it was interrupted";

    pub fn count(&self, verdict: Verdict) -> usize {
        self.rows.iter().filter(|row| row.verdict == verdict).count()
    }

    /// Whether no row passed. A shard may get only unsupported rows, so of shards this is asked once they are merged.
    pub fn proves_nothing(&self) -> bool {
        self.count(Verdict::Pass) == 0 && self.shard.as_ref().is_none_or(|shard| shard.part.count == 1)
    }

    /// Puts the rows in the order of a run: by provider, and then as their ids are in `ids`.
    pub fn sort(&mut self, ids: &[String]) {
        let place = |id: &String| ids.iter().position(|other| other == id);
        self.rows.sort_by_cached_key(|row| (row.provider, place(&row.id)));
        self.reused.sort_by_cached_key(place);
    }

    /// The row that pairs with one of another target.
    pub fn twin_of(&self, other: &Row) -> Option<&Row> {
        self.rows.iter().find(|row| (&row.id, row.provider) == (&other.id, other.provider))
    }

    /// Works out the fields that an earlier release did not store.
    fn fill_in(&mut self) {
        self.incomplete = self.incomplete.take().or(self.interrupted.then(|| Self::INTERRUPTED.to_owned()));
        for row in self.rows.iter_mut().filter(|row| row.history.is_null()) {
            row.ran_on.extend(row.evidence.threads.iter().map(|thread| thread.provider));
            for moment in &mut row.evidence.moments {
                moment.operation = moment.step.split(':').next().unwrap_or_default().to_owned();
            }
        }
    }
}

impl ResultFile {
    pub fn parse(text: &str) -> Result<Self, String> {
        let tree: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if tree["format"] != FORMAT {
            return Err(format!("it has format {}; this release reads format {FORMAT}", tree["format"]));
        }
        let parsed = match tree.get("before") {
            Some(_) => serde_json::from_value(tree).map(Self::Compared),
            None => serde_json::from_value(tree).map(Self::Run),
        };
        let mut file = parsed.map_err(|error| error.to_string())?;
        match &mut file {
            Self::Run(results) => results.fill_in(),
            Self::Compared(both) => [&mut both.before, &mut both.after].into_iter().for_each(Results::fill_in),
        }
        Ok(file)
    }

    /// The one side of a run, or before and after.
    pub fn sides(&self) -> Vec<&Results> {
        match self {
            Self::Run(results) => vec![results],
            Self::Compared(comparison) => vec![&comparison.before, &comparison.after],
        }
    }

    pub fn lines(&self) -> Option<&Lines> {
        if let Self::Compared(comparison) = self { comparison.lines.as_ref() } else { None }
    }

    pub fn is_incomplete(&self) -> bool {
        self.sides().iter().any(|side| side.incomplete.is_some())
    }

    /// The one side of a run, or after.
    pub fn last(&self) -> &Results {
        match self {
            Self::Run(results) => results,
            Self::Compared(comparison) => &comparison.after,
        }
    }
}
