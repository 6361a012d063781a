//! The choice of a walk's next step.

use std::collections::VecDeque;

use fastrand::Rng;
use serde_json::Value;

use super::{
    choice::Choice,
    declared,
    kind::Move,
    moves,
    palette::Palette,
    random::weighted,
    repertoire::Repertoire,
    step::{Action, WalkStep, actions},
};
use crate::{director::Standing, operation::Operation};

/// A walk in the making.
pub struct Walker<'a> {
    palette: &'a Palette,
    repertoire: &'a Repertoire,
    random: Rng,
    /// Counts its names, its actions, and the steps that it has chosen.
    names: usize,
    serial: usize,
    chosen: usize,
    /// The steps that are settled and not yet taken.
    coming: VecDeque<WalkStep>,
    /// How many steps it had when its end began.
    length: Option<usize>,
}

impl<'a> Walker<'a> {
    pub fn new(palette: &'a Palette, repertoire: &'a Repertoire) -> Self {
        let opening = &palette.focus.opening;
        let numbers = actions(opening).flat_map(|action| {
            let number = |name: &str| name.trim_start_matches(char::is_alphabetic).parse::<usize>().ok();
            Vec::from_iter(action.operation.clone().names().iter().filter_map(|name| number(name.given()?.0)))
        });
        let (names, serial) =
            (numbers.max().unwrap_or(0), actions(opening).map(|action| action.serial).max().unwrap_or(0));
        let (random, coming) = (palette.random.clone(), opening.iter().cloned().collect());
        let mut walker = Self { palette, repertoire, random, names, serial, chosen: 0, coming, length: None };
        for project in &palette.projects {
            let step = walker.action(Move::Project, Operation::Project(project.clone())).into();
            walker.coming.push_back(step);
        }
        walker
    }

    fn action(&mut self, kind: Move, operation: Operation) -> Action {
        self.serial += 1;
        Action::new(kind, operation, self.serial)
    }

    /// The step that follows `steps`, or none if the walk is over. It takes no move that is `left_out`.
    pub fn next(
        &mut self,
        threads: &[Standing],
        steps: &[WalkStep],
        left_out: &[Move],
        results: &[(String, Value)],
    ) -> Option<WalkStep> {
        let Palette { length, races, closing, .. } = *self.palette;
        if self.coming.is_empty() && self.chosen < length {
            self.chosen += 1;
            let first = self.choose(threads, steps, left_out, results)?;
            let is_a_race = races && !threads.is_empty() && self.coming.is_empty() && self.random.u8(..4) == 0;
            let second = is_a_race.then(|| self.choose(threads, steps, left_out, results)).flatten();
            let second = second.filter(|other| first.can_race(other));
            self.coming.push_back(WalkStep { actions: [first].into_iter().chain(second).collect() });
        }
        if let Some(step) = self.coming.pop_front() {
            return Some(step);
        }
        let (walk, ended) = steps.split_at(*self.length.get_or_insert(steps.len()));
        self.names += 1;
        let (kind, operation) = closing?.next(threads, walk, ended, format!("r{}", self.names))?;
        (!left_out.contains(&kind)).then(|| self.action(kind, operation).into())
    }

    /// The readings that it needs are put in `coming`.
    fn choose(
        &mut self,
        threads: &[Standing],
        steps: &[WalkStep],
        left_out: &[Move],
        results: &[(String, Value)],
    ) -> Option<Action> {
        let Palette { weights, focus, starts, length, .. } = self.palette;
        let taken = || actions(steps).map(|action| action.kind);
        let piles_up = |last: &Move| matches!(last, Move::Delegate | Move::Queue | Move::AgentQueue);
        let repeats = taken().next_back().filter(|last| piles_up(last) && self.random.u8(..5) < 2);
        let since_a_turn = taken().rev().take_while(|kind| *kind != Move::Send && !kind.is_a_start());
        let is_unsent = since_a_turn.filter(|kind| *kind != Move::Finish).any(|kind| focus.moves.contains(&kind));
        let weight = |(&kind, weight): (&Move, &f64)| {
            let wear: f64 = match kind {
                // It comes once, when there is something to lose, and time to see what became of that.
                _ if kind.is_a_restart() && 2 * self.chosen < *length => return None,
                _ if kind.is_a_restart() || kind == Move::Turns => 0.0,
                Move::Send | Move::Finish => 0.7,
                _ if focus.moves.contains(&kind) => 0.6,
                _ => 0.4,
            };
            // What a client has set reaches a provider only with the next turn.
            let is_due = focus.provider.is_some() && is_unsent && matches!(kind, Move::Send | Move::Finish);
            let weight = if is_due { 6.0 * weight } else { *weight };
            let times = taken().filter(|other| *other == kind).count() as i32;
            Some((kind, if repeats == Some(kind) { 1000.0 } else { weight * wear.powi(times) }))
        };
        let mut moves: Vec<_> = weights.iter().filter_map(weight).collect();
        moves.retain(|(kind, weight)| {
            *weight > 0.0 && !left_out.contains(kind) && (!threads.is_empty() || kind.is_a_start())
        });
        let ignores_state = self.random.u8(..12) == 0;
        while let Some(place) = weighted(&mut self.random, moves.iter().map(|(_, weight)| *weight)) {
            let (kind, _) = moves.swap_remove(place);
            let (random, names, repertoire, hints) = (&mut self.random, &mut self.names, self.repertoire, &focus.hints);
            let readings = Vec::new();
            let mut it = Choice {
                random,
                starts,
                threads,
                steps,
                left_out,
                names,
                ignores_state,
                repertoire,
                hints,
                results,
                readings,
            };
            let operation = if let Move::Declared(own) = kind {
                declared::operation(own, &mut it)
            } else {
                moves::operation(kind, &mut it)
            };
            if let Some(operation) = operation {
                for reading in it.readings {
                    let step = self.action(Move::Reading, reading).into();
                    self.coming.push_back(step);
                }
                return Some(self.action(kind, operation));
            }
        }
        None
    }
}
