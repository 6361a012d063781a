//! Each walk's own subset of the moves.
//!
//! With every move in every walk, the common ones would crowd out the rare combinations.

use std::collections::{BTreeMap, BTreeSet};

use contracts::Provider;
use fastrand::Rng;

use super::{
    aim::Focus, choice::Starts, closing::Closing, coverage::Tally, kind::Move, random::drawn, repertoire::Repertoire,
    step::actions,
};
use crate::{
    driver::meanings::Meaning,
    operation::{NewProject, Operation},
};

/// One walk in this many restarts the server. An aimed one does so a third as often, unless its hints say otherwise.
const RESTARTS: u64 = 12;
/// With no aim, each move is dealt to one walk in this many, so that no short search is without it by chance.
const ROUND: usize = 12;
/// Every walk has these.
const CORE: [(Move, f64); 3] = [(Move::Start, 0.3), (Move::Send, 1.2), (Move::Finish, 2.5)];
/// Most of the orchestrator is about these, so each is in one walk of five besides.
const CENTRAL: [Move; 5] = [Move::Queue, Move::Delegate, Move::AgentSend, Move::AgentQueue, Move::ChildSend];
/// The moves that only mark a thread. They cost T3 next to nothing, so one walk in three has them all.
const MARKS: [Move; 5] = [Move::Snooze, Move::Pin, Move::Visit, Move::MarkUnread, Move::Rename];
/// Most of what a turn costs T3 is git's work, so a walk that has none of these seldom has a repository.
const WITH_GIT: [Move; 3] = [Move::Rollback, Move::Diff, Move::StartInWorktree];

pub struct Palette {
    pub random: Rng,
    pub starts: Starts,
    pub weights: BTreeMap<Move, f64>,
    pub focus: Focus,
    /// The projects that it adds first. With none it has the usual one.
    pub projects: Vec<NewProject>,
    /// How many steps it chooses before its end.
    pub length: usize,
    /// Whether it has pairs in flight together.
    pub races: bool,
    pub closing: Option<Closing>,
}

/// The moves that are dealt to walk number `index`. Each round puts other moves together.
fn hand(index: usize) -> impl Iterator<Item = Move> {
    let is_dealt = move |place: usize| (place + place / ROUND * (index / ROUND)) % ROUND == index % ROUND;
    Move::ALL.iter().enumerate().filter(move |(place, _)| is_dealt(*place)).map(|(_, kind)| *kind)
}

impl Palette {
    /// The palette of walk number `index`. Moves are favoured as far as `tally` has seen them reach something new.
    pub fn new(
        mut random: Rng,
        index: u64,
        providers: &[Provider],
        tally: &Tally,
        repertoire: &Repertoire,
        focus: Option<Focus>,
    ) -> Self {
        let (is_aimed, mut focus) = (focus.is_some(), focus.unwrap_or_default());
        // The first is the one that most users have.
        let any = if random.u8(..3) == 0 { providers[0] } else { providers[random.usize(..providers.len())] };
        let opened_on = actions(&focus.opening).find_map(|action| match &action.operation {
            Operation::Start(start) => Some(start.provider.unwrap_or_default()),
            _ => None,
        });
        let provider = opened_on.or(focus.provider).filter(|fake| providers.contains(fake)).unwrap_or(any);
        let is_usable = |kind: &Move| [kind].into_iter().chain(kind.needs()).all(|kind| !tally.lacks(*kind, provider));
        let is_usable = |kind: &Move| is_usable(kind) && repertoire.allows(*kind);
        focus.moves.retain(|kind| is_usable(kind) && !kind.only_names() && *kind != Move::Written);

        let period = if is_aimed { 3 * RESTARTS } else { RESTARTS };
        let restarts = index % period == period - 1;
        let is_drawn = |kind: &Move| is_usable(kind) && !kind.is_a_start() && !kind.needs_a_server();
        let count = if is_aimed { [2, 3, 4, 6, 10] } else { [2, 4, 8, 14, 22] }[random.usize(..5)];
        let own: Vec<_> = Move::ALL.iter().copied().filter(is_drawn).collect();
        let dealt = Vec::from_iter(hand(index as usize).filter(|kind| !is_aimed && own.contains(kind)));
        let mut chosen = drawn(&mut random, own, count, |kind| tally.promise(*kind));
        chosen.extend(CENTRAL.into_iter().filter(|_| random.u8(..5) == 0).filter(is_usable));
        // A restart is about what outlives it.
        chosen.extend([Move::Background, Move::Queue].into_iter().filter(|_| restarts && random.u8(..3) > 0));
        let declared =
            repertoire.moves().filter(|kind| is_usable(kind) && (restarts || !kind.needs_a_server())).collect();
        chosen.extend(drawn(&mut random, declared, if is_aimed { count / 2 } else { count }, |kind| {
            tally.promise(*kind)
        }));

        let mut weights = BTreeMap::from(CORE);
        let aimed = focus.moves.iter().chain(&dealt).filter(|kind| !kind.is_a_start());
        for (kind, emphasis) in aimed.map(|kind| (*kind, 2.5)).chain(chosen.into_iter().map(|kind| (kind, 1.0))) {
            // What only makes sense after another move has few chances, and must take them.
            let weight = weights.entry(kind).or_default();
            *weight =
                weight.max(emphasis * (1.0 + 1.5 * random.f64()) * if kind.needs().is_empty() { 1.0 } else { 3.0 });
            for &need in kind.needs() {
                let weight = weights.entry(need).or_default();
                *weight = weight.max(emphasis * if need == Move::Start { 2.0 } else { 3.0 });
            }
        }
        let marks = Vec::from_iter(MARKS.into_iter().filter(is_usable));
        let marks = if random.u8(..3) == 0 && !is_aimed { marks } else { Vec::new() };
        weights.extend(marks.iter().map(|&kind| (kind, 1.5)));
        let restart = if (index / period).is_multiple_of(2) { Move::RestartAndContinue } else { Move::Restart };
        // A walk that has a server to itself anyway takes the other dear moves by turns.
        let round = (index / period) as usize;
        let dear = |moves: [Move; 3]| Some(moves[round % 3]).filter(|kind| restarts && is_usable(kind));
        let restart = dear([restart, Move::Crash, Move::Upgrade]).unwrap_or(restart);
        // They are what its server is started for, so they outweigh the rest.
        weights.extend(restarts.then_some((restart, 200.0)));
        weights.extend(dear([Move::Advance, Move::Measure, Move::Advance]).map(|kind| (kind, 20.0)));

        // These options make T3 offer what the moves beside them are about.
        let has = |moves: &[Move]| moves.iter().any(|kind| weights.contains_key(kind) || focus.moves.contains(kind));
        let mut offers =
            |moves: &[Move], start: Move| random.f64() < (if has(moves) { 0.75 } else { 0.12 }) && is_usable(&start);
        let starts = Starts {
            provider,
            providers: providers.to_vec(),
            supervised: offers(&[Move::Ask, Move::Abandon, Move::AllowSession, Move::Question], Move::Start),
            plan: offers(&[Move::Plan, Move::Question, Move::StartInPlan], Move::StartInPlan),
            worktree: offers(&[Move::StartInWorktree], Move::StartInWorktree),
        };
        let takes = |meanings: &[Meaning]| {
            weights
                .keys()
                .any(|kind| repertoire.words_of(*kind).iter().any(|field| meanings.contains(&Meaning::of(field))))
        };
        let has_git = starts.worktree
            || has(&WITH_GIT)
            || random.u8(..if is_aimed { 12 } else { 6 }) == 0
            || takes(&[Meaning::Folder]) && random.bool();
        let oddity = if has_git && !starts.worktree { random.u8(..8) } else { u8::MAX };
        let has_a_second = random.f64() < 0.08 + 0.5 * focus.hints.of("projectId");
        let project = |name: &str| NewProject {
            name: name.to_owned(),
            git: (!has_git).then_some(false),
            commit: (oddity == 0).then_some(false),
            folder: "apps/one".to_owned().try_into().ok().filter(|_| oddity == 1),
            ..NewProject::default()
        };
        let projects = match () {
            () if !focus.opening.is_empty() => Vec::new(),
            () if has_a_second => vec![project("P"), project("Q")],
            () if !has_git || oddity < 2 || takes(&[Meaning::Folder]) => vec![project("P")],
            () => Vec::new(),
        };
        if has_a_second {
            weights.entry(Move::Start).and_modify(|weight| *weight = weight.max(2.0));
        }
        let length = if is_aimed {
            random.usize(14..=26).saturating_sub(focus.opening.len()).max(8)
        } else {
            random.usize(8..=20)
        };
        let (length, races) = (length + marks.len(), random.u8(..6) == 0 && !is_aimed);
        // The end of a turn costs T3 more than any other step.
        let drains = random.u8(..8) < if weights.contains_key(&Move::Delegate) { 4 } else { 1 };
        let closing =
            Some(Closing { drains, deletes: random.u8(..3) == 0 }).filter(|_| !is_aimed || random.u8(..4) == 0);
        Self { random, starts, weights, focus, projects, length, races, closing }
    }

    pub fn moves(&self) -> impl Iterator<Item = Move> + Clone {
        self.weights.keys().copied().chain(actions(&self.focus.opening).map(|action| action.kind))
    }

    /// The fakes that it may run on.
    pub fn fakes(&self) -> BTreeSet<Provider> {
        let is_used = |other: &Provider| *other == self.starts.provider || self.weights.contains_key(&Move::Switch);
        let opening = actions(&self.focus.opening).flat_map(|action| action.operation.traits().providers);
        self.starts.providers.iter().copied().filter(is_used).chain(opening).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_round_deals_every_move_once_and_in_other_company() {
        let hands = |round: usize| Vec::from_iter((0..ROUND).map(|walk| Vec::from_iter(hand(round * ROUND + walk))));
        for round in 0..5 {
            let mut dealt = hands(round).concat();
            dealt.sort();
            assert_eq!(dealt, Move::ALL);
            assert!(hands(round).iter().all(|hand| !hands(round + 1).contains(hand)));
        }
    }
}
