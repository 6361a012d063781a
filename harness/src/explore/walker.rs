//! The choice of a walk's next step.

use std::collections::VecDeque;

use fastrand::Rng;
use serde_json::Value;

use super::{
    choice::{Choice, Manner},
    declared,
    kind::Move,
    moves,
    palette::Palette,
    random::weighted,
    repertoire::Repertoire,
    step::{Action, WalkStep, actions},
    way::Way,
};
use crate::{director::Standing, operation::Operation};

/// What a walk has come to.
#[derive(Clone, Copy)]
pub struct SoFar<'a> {
    pub threads: &'a [Standing],
    /// Without those that the build lacks.
    pub steps: &'a [WalkStep],
    /// The moves that the build has turned out to lack.
    pub left_out: &'a [Move],
    /// What its calls have answered, by name.
    pub results: &'a [(String, Value)],
}

/// A walk in the making.
pub struct Walker<'a> {
    palette: &'a Palette,
    repertoire: &'a Repertoire,
    random: Rng,
    /// Counts its names and its actions.
    names: usize,
    serial: usize,
    /// The steps that are settled and not yet taken.
    coming: VecDeque<WalkStep>,
    way: Way,
    /// The moves that it has made its way towards.
    pursued: Vec<Move>,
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
        let (way, pursued) = (Way::default(), Vec::new());
        let mut walker = Self { palette, repertoire, random, names, serial, coming, way, pursued, length: None };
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

    /// How many of `steps` count towards its length.
    fn chosen(&self, steps: &[WalkStep]) -> usize {
        steps.iter().skip(self.palette.focus.opening.len()).filter(|step| !step.has(Move::only_names)).count()
    }

    /// The next step, or none if the walk is over.
    pub fn next(&mut self, now: SoFar) -> Option<WalkStep> {
        let (Palette { length, races, closing, .. }, SoFar { threads, steps, left_out, .. }) = (self.palette, now);
        if self.coming.is_empty() && self.length.is_none() && self.chosen(steps) < *length {
            let first = self.go_on(now).or_else(|| self.choose(now, true))?;
            let is_a_race = *races && !threads.is_empty() && self.coming.is_empty() && self.random.u8(..4) == 0;
            let second = is_a_race.then(|| self.choose(now, false)).flatten().filter(|other| first.can_race(other));
            self.coming.push_back(WalkStep { actions: [first].into_iter().chain(second).collect() });
        }
        if let Some(step) = self.coming.pop_front() {
            return Some(step);
        }
        let (walk, ended) = steps.split_at(*self.length.get_or_insert(steps.len()));
        self.names += 1;
        let (kind, operation) = closing.as_ref()?.next(threads, walk, ended, format!("r{}", self.names))?;
        (!left_out.contains(&kind)).then(|| self.action(kind, operation).into())
    }

    /// The next step of its way, if it is on one.
    fn go_on(&mut self, now: SoFar) -> Option<Action> {
        let mut way = std::mem::take(&mut self.way);
        let action = way.step(now.threads, |kind, manner| self.make(kind, now, manner));
        self.way = way;
        action
    }

    /// If it `may_pursue`, a move that it has not taken yet and that no thread is in the state for begins a way.
    fn choose(&mut self, now: SoFar, may_pursue: bool) -> Option<Action> {
        let Palette { weights, focus, length, .. } = self.palette;
        let taken = || actions(now.steps).map(|action| action.kind);
        let piles_up = |last: &Move| matches!(last, Move::Delegate | Move::Queue | Move::AgentQueue);
        let repeats = taken().next_back().filter(|last| piles_up(last) && self.random.u8(..5) < 2);
        let since_a_turn = taken().rev().take_while(|kind| *kind != Move::Send && !kind.is_a_start());
        let is_unsent = since_a_turn.filter(|kind| *kind != Move::Finish).any(|kind| focus.moves.contains(&kind));
        let is_early = 2 * self.chosen(now.steps) < *length;
        let weight = |(&kind, weight): (&Move, &f64)| {
            let wear: f64 = match kind {
                // It comes once, when there is something to lose, and time to see what became of that.
                _ if kind.is_a_restart() && is_early => return None,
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
            *weight > 0.0 && !now.left_out.contains(kind) && (!now.threads.is_empty() || kind.is_a_start())
        });
        let manner = if self.random.u8(..12) == 0 { Manner::IgnoringState } else { Manner::Usual };
        while let Some(place) = weighted(&mut self.random, moves.iter().map(|(_, weight)| *weight)) {
            let (kind, _) = moves.swap_remove(place);
            let mut action = self.make(kind, now, manner);
            if action.is_none() && may_pursue && !self.pursued.contains(&kind) && taken().all(|other| other != kind) {
                self.pursued.push(kind);
                self.way = Way::to(kind);
                action = self.go_on(now);
            }
            if action.is_some() {
                return action;
            }
        }
        None
    }

    /// None if no thread is in the state for it. The readings that it needs are put in `coming`.
    fn make(&mut self, kind: Move, now: SoFar, manner: Manner) -> Option<Action> {
        let SoFar { threads, steps, left_out, results } = now;
        if left_out.contains(&kind) {
            return None;
        }
        let mut it = Choice {
            random: &mut self.random,
            starts: &self.palette.starts,
            threads,
            steps,
            left_out,
            names: &mut self.names,
            manner,
            repertoire: self.repertoire,
            hints: &self.palette.focus.hints,
            results,
            readings: Vec::new(),
        };
        let operation = match kind {
            Move::Declared(own) => declared::operation(own, &mut it),
            _ => moves::operation(kind, &mut it),
        }?;
        for reading in it.readings {
            let step = self.action(Move::Reading, reading).into();
            self.coming.push_back(step);
        }
        Some(self.action(kind, operation))
    }
}
