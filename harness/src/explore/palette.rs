//! Each walk's own subset of the moves, and the choice of its next step.
//!
//! With every move in every walk, the common ones would crowd out the rare combinations.

use std::collections::{BTreeMap, BTreeSet};

use contracts::Provider;
use fastrand::Rng;

use super::{
    choice::{Choice, Starts},
    closing::Closing,
    coverage::Tally,
    kind::Move,
    moves,
    step::{Action, WalkStep, actions},
};
use crate::director::Standing;

/// One walk in this many restarts the server.
const RESTARTS: u64 = 12;
/// Every walk has these.
const CORE: [(Move, f64); 3] = [(Move::Start, 0.3), (Move::Send, 1.2), (Move::Finish, 2.5)];
/// Most of the orchestrator is about these, so each is in one walk of five besides.
const CENTRAL: [Move; 5] = [Move::Queue, Move::Delegate, Move::AgentSend, Move::AgentQueue, Move::ChildSend];
/// The moves that only mark a thread. They cost T3 next to nothing, so one walk in three has them all.
const MARKS: [Move; 5] = [Move::Snooze, Move::Pin, Move::Visit, Move::MarkUnread, Move::Rename];

pub struct Palette {
    random: Rng,
    pub starts: Starts,
    weights: BTreeMap<Move, f64>,
    length: usize,
    /// Whether it has pairs in flight together.
    races: bool,
    closing: Closing,
}

/// A walk in the making.
pub struct Walker<'a> {
    palette: &'a Palette,
    random: Rng,
    /// Counts its names and its actions.
    names: usize,
    serial: usize,
}

impl Palette {
    /// The palette of walk number `index`. Moves are favoured as far as `tally` has seen them reach something new.
    pub fn new(seed: u64, index: u64, providers: &[Provider], tally: &Tally) -> Self {
        let mut random =
            Rng::with_seed(Rng::with_seed(seed).u64(..).wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        // The first is the one that most users have.
        let provider = if random.u8(..3) == 0 { providers[0] } else { providers[random.usize(..providers.len())] };
        let is_usable = |kind: &Move| [kind].into_iter().chain(kind.needs()).all(|kind| !tally.lacks(*kind, provider));
        let is_drawn = |kind: &Move| is_usable(kind) && !kind.is_a_start() && !kind.is_a_restart();
        let mut others: Vec<_> = Move::ALL.iter().copied().filter(is_drawn).collect();
        let mut chosen = Vec::new();
        for _ in 0..[2, 4, 8, 14, 22][random.usize(..5)] {
            chosen.extend(
                weighted(&mut random, others.iter().map(|kind| tally.promise(*kind)))
                    .map(|place| others.swap_remove(place)),
            );
        }
        chosen.extend(CENTRAL.into_iter().filter(|_| random.u8(..5) == 0).filter(is_usable));
        let restarts = index % RESTARTS == RESTARTS - 1;
        // A restart is about what outlives it.
        chosen.extend([Move::Background, Move::Queue].into_iter().filter(|_| restarts && random.u8(..3) > 0));

        let mut weights = BTreeMap::from(CORE);
        for kind in chosen {
            // What only makes sense after another move has few chances, and must take them.
            weights.entry(kind).or_insert((1.0 + 1.5 * random.f64()) * if kind.needs().is_empty() { 1.0 } else { 3.0 });
            for &need in kind.needs() {
                let weight = weights.entry(need).or_default();
                *weight = weight.max(if need == Move::Start { 2.0 } else { 3.0 });
            }
        }
        let marks = Vec::from_iter(MARKS.into_iter().filter(is_usable));
        let marks = if random.u8(..3) == 0 { marks } else { Vec::new() };
        weights.extend(marks.iter().map(|&kind| (kind, 1.5)));
        let restart = if (index / RESTARTS).is_multiple_of(2) { Move::RestartAndContinue } else { Move::Restart };
        weights.extend(restarts.then_some((restart, 20.0)));

        // These options make T3 offer what the moves beside them are about.
        let mut offers = |moves: &[Move], start: Move| {
            let is_wanted = moves.iter().any(|kind| weights.contains_key(kind));
            random.f64() < (if is_wanted { 0.75 } else { 0.12 }) && is_usable(&start)
        };
        let starts = Starts {
            provider,
            providers: providers.to_vec(),
            supervised: offers(&[Move::Ask, Move::Abandon, Move::AllowSession, Move::Question], Move::Start),
            plan: offers(&[Move::Plan, Move::Question], Move::StartInPlan),
            worktree: offers(&[], Move::StartInWorktree),
        };
        let (length, races) = (random.usize(8..=20) + marks.len(), random.u8(..6) == 0);
        // The end of a turn costs T3 more than any other step.
        let drains = random.u8(..8) < if weights.contains_key(&Move::Delegate) { 4 } else { 1 };
        let closing = Closing { drains, deletes: random.u8(..3) == 0 };
        Self { random, starts, weights, length, races, closing }
    }

    pub fn walker(&self) -> Walker<'_> {
        Walker { palette: self, random: self.random.clone(), names: 0, serial: 0 }
    }

    pub fn moves(&self) -> impl Iterator<Item = Move> + Clone {
        self.weights.keys().copied()
    }

    /// The fakes that it may run on.
    pub fn fakes(&self) -> BTreeSet<Provider> {
        let is_used = |other: &Provider| *other == self.starts.provider || self.weights.contains_key(&Move::Switch);
        self.starts.providers.iter().copied().filter(is_used).collect()
    }
}

impl Walker<'_> {
    /// The step that follows `steps`, or none if the walk is over. It takes no move that is `left_out`.
    pub fn next(&mut self, threads: &[Standing], steps: &[WalkStep], left_out: &[Move]) -> Option<WalkStep> {
        let Palette { length, races, closing, .. } = *self.palette;
        if let Some((walk, ended)) = steps.split_at_checked(length) {
            (self.names, self.serial) = (self.names + 1, self.serial + 1);
            let (kind, operation) = closing.next(threads, walk, ended, format!("r{}", self.names))?;
            return (!left_out.contains(&kind)).then(|| Action::new(kind, operation, self.serial).into());
        }
        let first = self.choose(threads, steps, left_out)?;
        let is_a_race = races && !steps.is_empty() && self.random.u8(..4) == 0;
        let second =
            is_a_race.then(|| self.choose(threads, steps, left_out)).flatten().filter(|other| first.can_race(other));
        Some(WalkStep { actions: [first].into_iter().chain(second).collect() })
    }

    fn choose(&mut self, threads: &[Standing], steps: &[WalkStep], left_out: &[Move]) -> Option<Action> {
        let taken = || actions(steps).map(|action| action.kind);
        let piles_up = |last: &Move| matches!(last, Move::Delegate | Move::Queue | Move::AgentQueue);
        let repeats = taken().next_back().filter(|last| piles_up(last) && self.random.u8(..5) < 2);
        let weight = |(&kind, weight): (&Move, &f64)| {
            let wear: f64 = match kind {
                // It comes once, when there is something to lose, and time to see what became of that.
                _ if kind.is_a_restart() && 2 * steps.len() < self.palette.length => return None,
                _ if kind.is_a_restart() => 0.0,
                Move::Send | Move::Finish => 0.7,
                _ => 0.4,
            };
            let times = taken().filter(|other| *other == kind).count() as i32;
            Some((kind, if repeats == Some(kind) { 1000.0 } else { weight * wear.powi(times) }))
        };
        let mut moves: Vec<_> = self.palette.weights.iter().filter_map(weight).collect();
        moves.retain(|(kind, weight)| {
            *weight > 0.0 && !left_out.contains(kind) && (!threads.is_empty() || kind.is_a_start())
        });
        let ignores_state = self.random.u8(..12) == 0;
        while let Some(place) = weighted(&mut self.random, moves.iter().map(|(_, weight)| *weight)) {
            let (kind, _) = moves.swap_remove(place);
            let (random, starts, names) = (&mut self.random, &self.palette.starts, &mut self.names);
            let mut choice = Choice { random, starts, threads, steps, left_out, names, ignores_state };
            if let Some(operation) = moves::operation(kind, &mut choice) {
                self.serial += 1;
                return Some(Action::new(kind, operation, self.serial));
            }
        }
        None
    }
}

/// The place of one of `weights`, each as likely as it is large.
fn weighted(random: &mut Rng, weights: impl Iterator<Item = f64> + Clone) -> Option<usize> {
    let mut left = random.f64() * weights.clone().sum::<f64>();
    let last = weights.clone().count().checked_sub(1)?;
    let mut passed = weights.map(|weight| {
        left -= weight;
        left < 0.0
    });
    Some(passed.position(|is_passed| is_passed).unwrap_or(last))
}
