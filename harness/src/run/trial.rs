//! A row as trials: one, or one for each order of its `any_order` group.

use std::sync::Arc;

use contracts::Provider;

use super::row;
use crate::{
    Error, Result,
    director::Director,
    results::{OrderOutcome, Orders, Row, Verdict},
    scenario::{
        Line, Scenario,
        orders::{self, Group, Order},
    },
    stage::Stage,
};

/// Which orders of a group to try.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Chooses the sample, where there are more orders than the cap.
    pub seed: u64,
    /// Try this order alone.
    pub only: Option<String>,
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

    /// One row for all the trials of a scenario. It shows the first that did not pass.
    pub fn fold(&self, scenario: &Scenario, mut trials: Vec<(Order, Row)>) -> Option<Row> {
        trials.sort_by(|(one, _), (other, _)| one.cmp(other));
        let Some(group) = Group::of(scenario) else { return trials.pop().map(|(_, row)| row) };
        let mut outcomes = Vec::<OrderOutcome>::new();
        for (order, Row { verdict, observed, .. }) in &trials {
            let label = orders::label(order);
            match outcomes.iter_mut().find(|outcome| (outcome.verdict, &outcome.observed) == (*verdict, observed)) {
                Some(outcome) => outcome.orders.push(label),
                None => {
                    outcomes.push(OrderOutcome { verdict: *verdict, observed: observed.clone(), orders: vec![label] })
                }
            }
        }
        let worst = outcomes.iter().map(|outcome| outcome.verdict).max()?;
        let (tried, seconds) = (trials.len(), trials.iter().map(|(_, row)| row.seconds).sum());
        let (order, row) = trials.into_iter().find(|(_, row)| row.verdict == worst)?;
        let shown = orders::label(&order);
        let in_words = order.iter().map(|&index| group.steps[index].step.summary()).collect::<Vec<_>>().join(" → ");
        let reason = row.reason.map(|reason| match worst {
            Verdict::Unsupported => reason,
            _ => format!("in the order {shown} ({in_words}): {reason}"),
        });
        let seed = (group.is_sampled() && self.only.is_none()).then_some(self.seed);
        let steps = group.steps.iter().map(|line| line.step.summary()).collect();
        let orders = Some(Orders { possible: group.possible(), tried, seed, steps, shown, outcomes });
        Some(Row { reason, seconds, orders, ..row })
    }
}

/// Takes a scenario's steps in one order, with fresh threads. They are left as the last step left them.
pub async fn attempt(
    director: &Director,
    scenario: &Scenario,
    provider: Option<Provider>,
    order: &Order,
    on_step: impl Fn(&Line),
) -> Result<Row> {
    let blank = row::blank(scenario, provider.unwrap_or_default());
    row::drive(director, blank, &orders::arrange(scenario, order), on_step).await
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
    struct Dismissed(Director);
    impl Drop for Dismissed {
        fn drop(&mut self) {
            self.0.dismiss();
        }
    }

    let orders = search.orders(scenario)?;
    let total = orders.iter().map(|order| orders::arrange(scenario, order).len()).sum();
    let taken = std::sync::atomic::AtomicUsize::new(0);
    let mut trials = Vec::new();
    for order in orders {
        let director = Dismissed(Director::new(stage.clone(), provider));
        let tell = |line: &Line| {
            on_step(taken.fetch_add(1, std::sync::atomic::Ordering::Relaxed), total, &line.step.summary())
        };
        let row = attempt(&director.0, scenario, provider, &order, tell).await?;
        trials.push((order, row));
    }
    search.fold(scenario, trials).ok_or_else(|| Error::Invalid("the scenario has no order to try".into()))
}
