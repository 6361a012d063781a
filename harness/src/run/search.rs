//! A row as trials: one, or one for each order of its `any_order` group.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use contracts::Provider;

use super::{crashes, trial::TrialOptions};
use crate::{
    Error, Result,
    results::{OrderOutcome, Orders, Recordings, Row, TrialResult},
    scenario::{
        Line, Scenario,
        orders::{self, Group, Order},
    },
    stage::Stage,
    verdict::Verdict,
};

/// Which orders of a group to try.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Chooses the sample, where there are more orders than the cap.
    pub seed: u64,
    /// Try this order alone.
    pub only: Option<String>,
    /// Have a `crash` try the commit with this name alone.
    pub commit: Option<String>,
}

/// The trials of a row so far. Only the one that it will show is kept whole.
#[derive(Default)]
pub struct Trials {
    results: Vec<(Order, TrialResult)>,
    worst: Option<(Order, Row)>,
    seconds: f64,
    recordings: Recordings,
}

impl Trials {
    /// Returns how many there now are.
    pub fn add(&mut self, order: &Order, mut row: Row) -> usize {
        self.recordings
            .extend(std::mem::take(&mut row.recordings).into_values().map(|own| (orders::label(order), own)));
        self.results.push((order.clone(), row.result()));
        self.seconds += row.seconds;
        if self.worst.as_ref().is_none_or(|(first, worst)| (row.verdict, first) > (worst.verdict, order)) {
            self.worst = Some((order.clone(), row));
        }
        self.results.len()
    }
}

impl Search {
    /// A scenario without a group has one order, the empty one.
    pub fn orders(&self, scenario: &Scenario) -> Result<Vec<Order>> {
        match (Group::of(scenario), &self.only) {
            (None, _) => Ok(vec![Order::new()]),
            (Some(group), None) => Ok(group.orders(self.seed)),
            (Some(group), Some(only)) => group.parse(only).map(|order| vec![order]).map_err(Error::Invalid),
        }
    }

    /// One row for all the trials of a scenario. It shows the first of those that fared worst.
    pub fn fold(&self, scenario: &Scenario, mut trials: Trials) -> Option<Row> {
        let (order, row) = trials.worst?;
        let row = Row { recordings: trials.recordings, ..row };
        let Some(group) = Group::of(scenario) else { return Some(row) };
        trials.results.sort_by(|(one, _), (other, _)| one.cmp(other));
        let (tried, mut outcomes) = (trials.results.len(), Vec::<OrderOutcome>::new());
        for (order, result) in trials.results {
            match outcomes.iter_mut().find(|outcome| outcome.result == result) {
                Some(outcome) => outcome.orders.push(orders::label(&order)),
                None => outcomes.push(OrderOutcome { result, orders: vec![orders::label(&order)] }),
            }
        }
        let shown = orders::label(&order);
        let in_words = order.iter().map(|&index| group.steps[index].summary()).collect::<Vec<_>>().join(" → ");
        let reason = row.reason.map(|reason| match row.verdict {
            Verdict::Unsupported => reason,
            _ => format!("in the order {shown} ({in_words}): {reason}"),
        });
        let seed = (group.is_sampled() && self.only.is_none()).then_some(self.seed);
        let steps = group.steps.iter().map(|line| line.summary()).collect();
        let orders = Some(Orders { possible: group.possible(), tried, seed, steps, shown, outcomes });
        Some(Row { reason, seconds: trials.seconds, orders, ..row })
    }
}

/// Runs a scenario on a stage that stays in use, one order after another.
///
/// `on_step` is given how many steps have been taken, how many there are, and the next one.
pub async fn run_on(
    stage: &Arc<Stage>,
    scenario: &Scenario,
    provider: Option<Provider>,
    search: &Search,
    on_step: impl Fn(usize, usize, &str),
) -> Result<Row> {
    let orders = search.orders(scenario)?;
    let (taken, mut trials) = (AtomicUsize::new(0), Trials::default());
    for order in &orders {
        let lines = orders::arrange(scenario, order);
        let tell = |line: &Line| {
            let taken = taken.fetch_add(1, Ordering::Relaxed);
            // How many trials a `crash` needs is not known beforehand.
            let more = if scenario.searches_commits() { taken } else { 0 };
            on_step(taken, orders.len() * lines.len() + more, &line.summary())
        };
        let options = (TrialOptions { provider, ..TrialOptions::default() }, search.commit.as_deref());
        trials.add(order, crashes::trials(stage, scenario, options, &lines, tell).await?);
    }
    search.fold(scenario, trials).ok_or_else(|| Error::Invalid("the scenario has no order to try".into()))
}
