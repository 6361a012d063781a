//! Each walk's own subset of the moves, and the choice of its next step.
//!
//! With every move in every walk, the common ones would crowd out the rare combinations.

use std::collections::{BTreeMap, BTreeSet};

use contracts::Provider;
use fastrand::Rng;

use super::{
    choice::{Choice, as_move},
    coverage::Tally,
    ending::Ending,
    moves::{CORE, MOVES, Move, RESTART},
    step::Step,
};
use crate::director::Standing;

/// One walk in this many restarts the server.
const RESTARTS: u64 = 50;
/// The moves that only mark a thread. They cost T3 next to nothing, so one walk in three has them all.
const MARKS: [&str; 5] = ["snooze", "pin", "visit", "mark-unread", "rename"];
/// The moves that are about a request or a plan, and the options of `start` that make T3 offer those.
const OPTIONS: [(&str, &[&str]); 3] = [
    ("supervised", &["ask", "abandon", "allow-session", "question"]),
    ("plan", &["plan", "question"]),
    ("worktree", &[]),
];

pub struct Palette {
    random: Rng,
    /// The fake that its threads start on, and all that they may switch to.
    pub provider: Provider,
    pub providers: Vec<Provider>,
    /// The options that its threads may start with.
    pub options: Vec<&'static str>,
    weights: BTreeMap<&'static str, f64>,
    length: usize,
    /// Whether it has pairs in flight together.
    races: bool,
    ending: Ending,
}

/// A walk in the making.
pub struct Walker<'a> {
    palette: &'a Palette,
    random: Rng,
    names: usize,
}

impl Palette {
    /// The palette of walk number `index`. Moves are favoured as far as `tally` has seen them reach something new.
    pub fn new(seed: u64, index: u64, providers: &[Provider], tally: &Tally) -> Self {
        let mut random =
            Rng::with_seed(Rng::with_seed(seed).u64(..).wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        // The first is the one that most users have.
        let provider = if random.u8(..3) == 0 { providers[0] } else { providers[random.usize(..providers.len())] };
        let is_usable = |name: &str| name != RESTART && !tally.lacks(name, provider);
        let mut others: Vec<_> =
            MOVES.iter().filter(|one| is_usable(one.name) && one.needs.iter().all(|need| is_usable(need))).collect();
        let mut weights = BTreeMap::from(CORE.map(|name| {
            (
                name,
                match name {
                    "start" => 0.3,
                    "send" => 1.2,
                    _ => 2.5,
                },
            )
        }));
        for _ in 0..[3, 6, 12, 18, 26][random.usize(..5)] {
            let Some(place) = weighted(&mut random, others.iter().map(|one| tally.promise(one.name))) else { break };
            let Move { name, needs, .. } = others.swap_remove(place);
            // What only makes sense after another move has few chances, and must take them.
            weights.entry(name).or_insert((0.5 + 2.0 * random.f64()) * if needs.is_empty() { 1.0 } else { 3.0 });
            weights.extend(needs.iter().map(|need| (*need, if *need == "start" { 1.0 } else { 2.0 })));
        }
        // Most of the orchestrator is about these.
        let central = ["queue", "delegate", "agent-send"].into_iter().filter(|_| random.u8(..4) == 0);
        weights.extend(central.map(|name| (name, 2.0)));
        let marks = if random.u8(..3) == 0 { &MARKS[..] } else { &[] };
        weights.extend(marks.iter().filter(|name| is_usable(name)).map(|&name| (name, 1.5)));
        weights.extend((index % RESTARTS == RESTARTS - 1).then_some((RESTART, 2.0)));
        let options = OPTIONS.iter().filter(|(option, moves)| {
            let is_wanted = moves.iter().any(|name| weights.contains_key(name));
            random.f64() < (if is_wanted { 0.75 } else { 0.12 }) && is_usable(as_move(option))
        });
        let options = options.map(|(option, _)| *option).collect();
        let (length, races) = (random.usize(8..=20) + marks.len(), random.u8(..6) == 0);
        // The end of a turn costs T3 more than any other step.
        let drains = random.u8(..8) < if weights.contains_key("delegate") { 4 } else { 1 };
        let closes = if random.u8(..3) == 0 { ("delete", "thread.delete") } else { ("archive", "thread.archive") };
        let ending = Ending { drains, closes };
        Self { random, provider, providers: providers.to_vec(), options, weights, length, races, ending }
    }

    pub fn walker(&self) -> Walker<'_> {
        Walker { palette: self, random: self.random.clone(), names: 0 }
    }

    pub fn restarts(&self) -> bool {
        self.weights.contains_key(RESTART)
    }

    /// The fakes that it may run on.
    pub fn fakes(&self) -> BTreeSet<Provider> {
        self.providers
            .iter()
            .copied()
            .filter(|other| *other == self.provider || self.weights.contains_key("switch"))
            .collect()
    }
}

impl Walker<'_> {
    /// The step that follows `steps`, or none if the walk is over. It takes no move that is `left_out`.
    pub fn next(&mut self, threads: &[Standing], steps: &[Step], left_out: &[&str]) -> Option<Step> {
        let Palette { length, races, ending, .. } = *self.palette;
        if let Some((walk, ended)) = steps.split_at_checked(length) {
            self.names += 1;
            let step = ending.next(threads, walk, ended, &format!("r{}", self.names));
            return step.filter(|step| !left_out.contains(&step.parts[0].0));
        }
        let mut step = self.choose(threads, steps, left_out)?;
        if races && !steps.is_empty() && self.random.u8(..4) == 0 {
            let other = self.choose(threads, steps, left_out).filter(|other| step.can_race(other));
            step.parts.extend(other.into_iter().flat_map(|other| other.parts));
        }
        Some(step)
    }

    fn choose(&mut self, threads: &[Standing], steps: &[Step], left_out: &[&str]) -> Option<Step> {
        let taken = || steps.iter().flat_map(|step| &step.parts).map(|(name, _)| *name);
        let repeats =
            taken().next_back().filter(|last| ["delegate", "queue"].contains(last) && self.random.u8(..5) < 3);
        let weight = |one: &Move| {
            let weight = self.palette.weights.get(one.name).filter(|_| !left_out.contains(&one.name))?;
            let times = taken().filter(|name| *name == one.name).count() as i32;
            let wear: f64 = match one.name {
                RESTART => 0.0,
                "send" | "finish" => 0.7,
                _ => 0.3,
            };
            Some(if repeats == Some(one.name) { 1000.0 } else { weight * wear.powi(times) })
        };
        let mut moves: Vec<_> = MOVES.iter().filter_map(|one| Some((one, weight(one)?))).collect();
        moves.retain(|(one, weight)| *weight > 0.0 && (!threads.is_empty() || one.name == "start"));
        let is_rash = self.random.u8(..12) == 0;
        while let Some(place) = weighted(&mut self.random, moves.iter().map(|(_, weight)| *weight)) {
            let (one, _) = moves.swap_remove(place);
            let (random, palette, names) = (&mut self.random, self.palette, &mut self.names);
            if let Some(operation) =
                (one.make)(&mut Choice { random, palette, threads, steps, left_out, names, is_rash })
            {
                return Some(Step::of(one.name, operation));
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
