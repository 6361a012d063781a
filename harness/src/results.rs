//! The one model of what a run saw. `result.json` is this, and every report is a pure function of it.

mod comparison;

use contracts::{
    Provider,
    journal::Entry,
    t3::model::{Delivery, Message, Run, RunId, ThreadId},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::comparison::Comparison;
pub use crate::hub::Input;

/// The version of `result.json`.
pub const FORMAT: u32 = 1;

/// What `result.json` holds.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Run(Results),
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
    /// Whether the run was cut short. It then has the rows that had finished.
    pub interrupted: bool,
    pub seconds: f64,
    /// How long the first server took to come up.
    pub startup_seconds: f64,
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

/// One scenario on one provider.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    pub title: Option<String>,
    /// The `--provider`. A scenario may run a thread on another; the evidence says which.
    pub provider: Provider,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub seconds: f64,
    /// The values that were judged. It has no times, pids or generated ids, so equal runs give equal values.
    pub observed: Map<String, Value>,
    pub checks: Vec<Check>,
    /// The command that runs this row alone.
    pub rerun: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orders: Option<Orders>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// What was seen is what was expected.
    Pass,
    /// There is positive evidence that the target lacks the feature.
    Unsupported,
    /// Something else was seen, the target refused, or a wait expired.
    Fail,
    /// The harness broke, or the target died.
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub expected: Value,
    pub saw: Value,
    /// Why it is unsupported, or how long its window was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The search over an `any_order` group. The row shows the first order that did not pass, or else the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Orders {
    /// How many there are. It stops counting at 2^53.
    pub possible: u64,
    pub tried: usize,
    /// The seed of the sample, if not all were tried.
    pub seed: Option<u64>,
    /// The group's steps. An order lists their numbers, from 1.
    pub steps: Vec<String>,
    /// The order that the row shows.
    pub shown: String,
    pub outcomes: Vec<OrderOutcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrderOutcome {
    pub verdict: Verdict,
    pub observed: Map<String, Value>,
    pub orders: Vec<String>,
}

/// How a row fared under `--repeat`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeats {
    pub runs: usize,
    /// How many of them differed from the first.
    pub varied: usize,
}

/// What differs from run to run. Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The steps in the order in which they were taken.
    pub moments: Vec<Moment>,
    pub threads: Vec<ThreadEvidence>,
    pub sends: Vec<SendEvidence>,
    pub journal: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    /// When the step returned.
    pub at: u64,
    pub step: String,
    /// What it saw, judged or only recorded. An `expect` on a run's clock adds `anchors`.
    pub values: Map<String, Value>,
    /// The run that an `expect` observed, by its name in `sends`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The names of the checks that it made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadEvidence {
    pub name: String,
    pub id: ThreadId,
    pub provider: Provider,
    /// Its SQLite rows when the row ended.
    pub runs: Vec<Run>,
    pub messages: Vec<Message>,
    /// The texts that its provider received.
    pub inputs: Vec<Input>,
}

/// A named message, task or wake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SendEvidence {
    pub at: u64,
    pub name: String,
    /// The thread that sent it, if one did.
    pub from: Option<String>,
    pub to: String,
    pub run: RunId,
    pub delivery: Option<Delivery>,
    /// Whether the target started the run by itself.
    pub wake: bool,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unsupported => "unsupported",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

impl Row {
    pub fn checks_with(&self, verdict: Verdict) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.verdict == verdict)
    }

    /// Whether it makes a run fail.
    pub fn has_failed(&self, strict: bool) -> bool {
        let unsupported =
            self.verdict == Verdict::Unsupported || self.checks_with(Verdict::Unsupported).next().is_some();
        self.verdict >= Verdict::Fail || strict && unsupported
    }

    /// Whether two runs of it saw the same.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let verdicts = |row: &Self| row.checks.iter().map(|check| check.verdict).collect::<Vec<_>>();
        (self.verdict, &self.observed, verdicts(self)) == (other.verdict, &other.observed, verdicts(other))
    }
}

impl Results {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.rows.iter().filter(|row| row.verdict == verdict).count()
    }

    /// The row that pairs with one of another target.
    pub fn twin_of(&self, other: &Row) -> Option<&Row> {
        self.rows.iter().find(|row| (&row.id, row.provider) == (&other.id, other.provider))
    }
}

impl Outcome {
    /// Reads a `result.json`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let tree: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if tree["format"] != FORMAT {
            return Err(format!("it has format {}; this release reads format {FORMAT}", tree["format"]));
        }
        let parsed = match tree.get("before") {
            Some(_) => serde_json::from_value(tree).map(Self::Compared),
            None => serde_json::from_value(tree).map(Self::Run),
        };
        parsed.map_err(|error| error.to_string())
    }

    /// The one side of a run, or before and after.
    pub fn sides(&self) -> Vec<&Results> {
        match self {
            Self::Run(results) => vec![results],
            Self::Compared(comparison) => vec![&comparison.before, &comparison.after],
        }
    }
}
