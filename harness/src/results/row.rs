//! One scenario on one provider.

use std::{collections::BTreeMap, sync::Arc};

use contracts::Provider;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Cost, Evidence};
use crate::{
    change::Ran,
    difference::Recording,
    operation::Picture,
    probe::Points,
    verdict::{Check, Verdict},
};

/// For each order, one of each run. A row without a group has the empty order.
pub type Recordings = BTreeMap<String, Vec<Arc<Recording>>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    pub title: Option<String>,
    /// The `--provider`. With the id, it pairs the row with that of another run.
    pub provider: Provider,
    /// The fakes that its threads really ran on.
    #[serde(default)]
    pub ran_on: IndexSet<Provider>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub seconds: f64,
    /// The values that were judged. It has no times, pids or generated ids, so equal runs give equal values.
    pub observed: Map<String, Value>,
    pub checks: Vec<Check>,
    /// What went wrong without failing it, such as a call that the target refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// In a comparison: each invariant that was broken at its end, by its id, and what was seen.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub breaches: IndexMap<String, String>,
    /// The command that runs this row alone.
    pub rerun: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orders: Option<Orders>,
    /// With a `crash` that tries every commit: each that any of its trials came to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CrashPoint>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<Cost>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    /// For a claim: the changed lines that it ran, on a server that ran nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Ran>>,
    /// The points that its server ran while it went on, for this row or for another.
    #[serde(skip)]
    pub points: Points,
    pub evidence: Evidence,
    /// The entries of its history. They stay JSON here, so that a result opens whichever release wrote them.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub history: Value,
    /// In a comparison: all that could be seen after each step.
    #[serde(skip)]
    pub recordings: Recordings,
}

/// The search over an `any_order` group. The row shows the first order that fared worst.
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

/// One commit of a step, and how the trial fared that died there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CrashPoint {
    pub name: String,
    pub number: usize,
    pub tables: Vec<String>,
    /// None if it did not come in the trials that were to die at it, or was not tried.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
    pub seconds: f64,
    /// Whether the row shows its trial.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_shown: bool,
}

/// The orders that fared alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrderOutcome {
    #[serde(flatten)]
    pub result: TrialResult,
    pub orders: Vec<String>,
}

/// All that equal trials have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialResult {
    pub verdict: Verdict,
    pub observed: Map<String, Value>,
    /// The verdict of each check.
    #[serde(default)]
    pub checks: BTreeMap<String, Verdict>,
}

/// How a row fared under `--repeat`, or as a claim.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeats {
    pub runs: usize,
    /// How many of them differed from the first.
    pub varied: usize,
    #[serde(default)]
    pub passed: usize,
    #[serde(default)]
    pub failed_at_check: usize,
}

impl Row {
    /// How the words begin for a row that fared otherwise in another run.
    pub const VARIES: &str = "it varies:";

    /// What pairs it with a row of another run, in words.
    pub fn label(&self) -> String {
        format!("{} on {}", self.id, self.provider)
    }

    /// Whether it failed, and a check saw the fault. A row that only could not take a step has shown nothing.
    pub fn has_failed_at_check(&self) -> bool {
        let in_orders = self.by_order().into_values().flat_map(|result| result.checks.values().copied());
        let mut verdicts = self.checks.iter().map(|check| check.verdict).chain(in_orders);
        self.verdict == Verdict::Fail && verdicts.any(|verdict| verdict == Verdict::Fail)
    }

    /// How its runs fared, even if there was only one.
    pub fn tally(&self) -> Repeats {
        let (passed, failed_at_check) = ((self.verdict == Verdict::Pass).into(), self.has_failed_at_check().into());
        self.repeats.unwrap_or(Repeats { runs: 1, varied: 0, passed, failed_at_check })
    }

    pub fn checks_with(&self, verdict: Verdict) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.verdict == verdict)
    }

    /// How the trial that it shows fared.
    pub fn result(&self) -> TrialResult {
        let checks = self.checks.iter().map(|check| (check.name.clone(), check.verdict)).collect();
        TrialResult { verdict: self.verdict, observed: self.observed.clone(), checks }
    }

    /// How each order of its group fared.
    pub fn by_order(&self) -> BTreeMap<&str, &TrialResult> {
        let outcomes = self.orders.iter().flat_map(|orders| &orders.outcomes);
        outcomes.flat_map(|outcome| outcome.orders.iter().map(|order| (order.as_str(), &outcome.result))).collect()
    }

    /// The orders that both rows tried, and how each fared here and there.
    pub fn orders_beside<'a>(&'a self, other: &'a Self) -> Vec<(&'a str, &'a TrialResult, &'a TrialResult)> {
        let theirs = other.by_order();
        self.by_order().into_iter().filter_map(|(order, ours)| Some((order, ours, *theirs.get(order)?))).collect()
    }

    /// Whether it makes a run fail.
    pub fn has_failed(&self, strict: bool) -> bool {
        let outcomes = self.orders.iter().flat_map(|orders| &orders.outcomes);
        let mut verdicts = (self.checks.iter().map(|check| check.verdict))
            .chain(outcomes.flat_map(|outcome| outcome.result.checks.values().copied()))
            .chain([self.verdict]);
        self.verdict >= Verdict::Fail || strict && verdicts.any(|verdict| verdict == Verdict::Unsupported)
    }

    /// Whether any order observed something else than in `other`.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.observed != other.observed || self.orders_beside(other).iter().any(|(_, a, b)| a.observed != b.observed)
    }
}
