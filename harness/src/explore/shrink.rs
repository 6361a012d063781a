//! The simpler walks that may still show what a walk's last step does.

use std::{collections::BTreeSet, mem::take};

use super::{
    kind::Move,
    step::{self, Action, WalkStep, actions},
};
use crate::operation::{Operation, Start};

/// How a walk was made simpler.
#[derive(Debug, PartialEq)]
pub enum Cut {
    /// The actions with these serials were left out.
    Without(BTreeSet<usize>),
    /// The step with this action was made plainer, in the way with this number.
    Plainer(usize, usize),
}

impl Cut {
    /// Whether it takes from the `current` walk just what `failed` did. A cut that failed with more steps around it is
    /// taken to fail with fewer.
    pub fn is_like(&self, failed: &Self, current: &[WalkStep]) -> bool {
        match (self, failed) {
            (Self::Without(own), Self::Without(failed)) => *own == failed & &serials(current),
            _ => self == failed,
        }
    }
}

fn serials(steps: &[WalkStep]) -> BTreeSet<usize> {
    actions(steps).map(|action| action.serial).collect()
}

/// Each is one cut away from `steps`. A replay is dear, so the boldest guesses come first.
pub fn simpler(steps: &[WalkStep]) -> Vec<(Cut, Vec<WalkStep>)> {
    let Some((end, earlier)) = steps.split_last() else { return Vec::new() };
    let is_for_others = |step: &WalkStep| step.has(Move::only_names);
    let keeping = |keeps: &dyn Fn(usize, &WalkStep) -> bool| {
        let kept = earlier.iter().enumerate().filter(|(place, step)| is_for_others(step) || keeps(*place, step));
        without_unused(whole(kept.map(|(_, step)| step).chain([end])))
    };
    let is_own = |step: &WalkStep| step.threads().any(|name| end.threads().any(|own| own == name));
    let is_turn = |step: &WalkStep| step.has(Move::is_a_turn);
    let mut guesses = vec![
        keeping(&|_, step| is_own(step) && step.has(Move::is_a_start)),
        keeping(&|_, step| is_own(step) && is_turn(step)),
        keeping(&|_, step| is_turn(step)),
        keeping(&|_, step| is_own(step)),
        keeping(&|_, step| !step.has(Move::is_a_restart)),
    ];
    let others: Vec<_> =
        (0..earlier.len()).filter(|&place| !is_turn(&steps[place]) && !is_for_others(&steps[place])).collect();
    for part in others.chunks(others.len().div_ceil(2).max(2)) {
        guesses.push(keeping(&|place, _| !part.contains(&place)));
    }
    let mut cuts: Vec<_> = (0..earlier.len()).rev().map(|cut| keeping(&|place, _| place != cut)).collect();
    // A run that is not needed takes two steps with it.
    let turns: Vec<_> = (0..earlier.len()).filter(|&place| is_turn(&steps[place])).collect();
    cuts.extend(turns.windows(2).skip(1).map(|pair| keeping(&|place, _| !pair.contains(&place))));
    cuts.sort_by_key(Vec::len);

    let without = |other: Vec<WalkStep>| (Cut::Without(&serials(steps) - &serials(&other)), other);
    let keeps_the_end = |other: &Vec<WalkStep>| serials(other).contains(&end.actions[0].serial);
    let mut all: Vec<_> = guesses
        .into_iter()
        .chain(cuts)
        .filter(|other| other.len() < steps.len() && keeps_the_end(other))
        .map(without)
        .collect();
    let usual = without_unused(steps.iter().cloned().map(in_the_usual_project).collect());
    all.extend((usual.len() < steps.len()).then_some((Cut::Plainer(0, 0), usual)));
    for (place, step) in steps.iter().enumerate() {
        for (way, with) in plainer(step) {
            let other = whole(steps[..place].iter().chain(&with).chain(&steps[place + 1..]));
            all.extend((other.len() >= steps.len()).then(|| (Cut::Plainer(step.actions[0].serial, way), other)));
        }
    }
    all
}

/// What could stand in for a step: one of its actions, its actions in turn, or the same with one option less.
fn plainer(step: &WalkStep) -> Vec<(usize, Vec<WalkStep>)> {
    let singly = || step.actions.iter().cloned().map(WalkStep::from);
    let [Action { kind, operation, serial, .. }] = &step.actions[..] else {
        return (4..).zip(singly().map(|one| vec![one]).chain([singly().collect()])).collect();
    };
    // Each takes an option away, and says whether it was there.
    let options: [fn(&mut Start) -> bool; 4] = [
        |start| take(&mut start.worktree),
        |start| take(&mut start.plan),
        |start| take(&mut start.supervised),
        |start| !take(&mut start.options).is_empty(),
    ];
    let without = |(way, option): (usize, fn(&mut Start) -> bool)| {
        let Operation::Start(mut start) = operation.clone() else { return None };
        option(&mut start).then(|| (way, vec![Action::new(*kind, Operation::Start(start), *serial).into()]))
    };
    let plain_restart = (*kind == Move::RestartAndContinue)
        .then(|| (3, vec![Action::new(Move::Restart, operation.clone(), *serial).into()]));
    options.into_iter().enumerate().filter_map(without).chain(plain_restart).collect()
}

fn in_the_usual_project(mut step: WalkStep) -> WalkStep {
    for action in &mut step.actions {
        if let Operation::Start(start) = &mut action.operation {
            start.project = None;
        }
    }
    step
}

/// `steps` without those that only give a name which no later one uses.
fn without_unused(mut steps: Vec<WalkStep>) -> Vec<WalkStep> {
    for place in (0..steps.len().saturating_sub(1)).rev() {
        if steps[place].has(Move::only_names) && step::is_valid(&[&steps[..place], &steps[place + 1..]].concat()) {
            steps.remove(place);
        }
    }
    steps
}

/// `steps` without those that use a name which no earlier one gives.
pub fn whole<'a>(steps: impl Iterator<Item = &'a WalkStep>) -> Vec<WalkStep> {
    let mut kept: Vec<_> = steps.cloned().collect();
    if step::is_valid(&kept) {
        return kept;
    }
    for step in take(&mut kept) {
        kept.push(step);
        if !step::is_valid(&kept) {
            kept.pop();
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::Short;

    #[test]
    fn a_step_goes_with_those_that_use_its_names_and_the_last_stays() {
        let operations = [
            (Move::Start, Operation::Start(Short(Start { plan: true, .."T1".to_owned().into() }))),
            (Move::Start, Operation::Start(Short("T2".to_owned().into()))),
            (Move::Finish, Operation::Finish(Short("T2".to_owned().into()))),
            (Move::Interrupt, Operation::Interrupt(Short("T1".to_owned().into()))),
        ];
        let step = |((kind, operation), serial)| WalkStep::from(Action::new(kind, operation, serial));
        let all = simpler(&Vec::from_iter(operations.into_iter().zip(1..).map(step)));
        assert_eq!(all[0].0, Cut::Without([2, 3].into()));
        assert!(all.iter().all(|(_, walk)| step::is_valid(walk) && serials(walk).contains(&4)));
        assert!(all.iter().any(|(_, walk)| walk.len() == 4 && walk[0].actions[0].kind == Move::Start));
    }
}
