//! One scenario on one provider.

use std::collections::BTreeMap;

use contracts::Provider;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Evidence;
use crate::verdict::{Check, Verdict};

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
    /// The command that runs this row alone.
    pub rerun: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orders: Option<Orders>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    pub evidence: Evidence,
    /// The entries of its history. They stay JSON here, so that a result opens whichever release wrote them.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub history: Value,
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

/// How a row fared under `--repeat`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeats {
    pub runs: usize,
    /// How many of them differed from the first.
    pub varied: usize,
}

impl Row {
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

    /// What passed in `before` and does not pass here: the row itself as an empty name, or else orders and checks.
    pub fn losses(&self, before: &Self) -> Vec<String> {
        let whole = self.result().losses(&before.result());
        if whole.iter().any(String::is_empty) || self.orders.is_none() {
            return whole;
        }
        let of_order = |(order, new, old): (&str, &TrialResult, &TrialResult)| {
            let label = |check: String| format!("order {order} {check}").trim_end().to_owned();
            new.losses(old).into_iter().map(label).collect::<Vec<_>>()
        };
        self.orders_beside(before).into_iter().flat_map(of_order).collect()
    }
}

impl TrialResult {
    fn losses(&self, before: &Self) -> Vec<String> {
        if before.verdict == Verdict::Pass && self.verdict != Verdict::Pass {
            return vec![String::new()];
        }
        let is_lost = |(name, verdict): &(&String, &Verdict)| {
            **verdict == Verdict::Pass && self.checks.get(*name) != Some(verdict)
        };
        before.checks.iter().filter(is_lost).map(|(name, _)| name.clone()).collect()
    }
}
