//! What the walks have reached, and which moves still reach something new.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use contracts::{Provider, t3::model::RunStatus};
use serde_json::json;

use super::{kind::Move, repertoire::Repertoire, rules::Invariants, servers::Learnt, trace::Trace};
use crate::results::{Coverage, Reach};

#[derive(Default)]
pub struct Tally {
    /// For each move, how often it was taken, and how often that reached something new.
    moves: BTreeMap<Move, (usize, usize)>,
    /// A hash of each move with its outcomes and the types of event that it caused.
    reached: HashSet<u64>,
    pairs: BTreeSet<(Move, Move)>,
    statuses: BTreeSet<String>,
    event_types: BTreeSet<String>,
    fields: BTreeSet<String>,
    lacking: BTreeMap<(Move, Option<Provider>), String>,
    unjudged: BTreeMap<&'static str, String>,
}

/// What one walk adds, without its views.
pub struct Walked {
    steps: Vec<(Vec<Move>, u64)>,
    statuses: BTreeSet<String>,
    event_types: BTreeSet<String>,
    fields: BTreeSet<String>,
    lacking: Vec<(Move, Option<Provider>, String)>,
    unjudged: BTreeMap<&'static str, String>,
}

impl Walked {
    /// The last of `traces` is the one on which the walk was made.
    pub fn of(traces: &[Trace]) -> Self {
        let (taken, steps) = (
            traces.last().into_iter().flat_map(|trace| &trace.taken),
            traces.last().into_iter().flat_map(|trace| &trace.steps),
        );
        let steps = steps
            .zip(taken.clone())
            .filter(|(step, taken)| !taken.is_lacking && !step.has(|kind| kind.only_names() || kind == Move::Written));
        let steps =
            steps.map(|(step, taken)| (step.actions.iter().map(|action| action.kind).collect(), taken.effect(step)));
        // What only the new build declares is what its change is about.
        let of_side = |(side, trace): (usize, &Trace)| {
            let counts = |(kind, ..): &&(Move, _, _)| side + 1 == traces.len() || !matches!(kind, Move::Declared(_));
            Vec::from_iter(trace.lacking.iter().filter(counts).cloned())
        };
        Self {
            steps: steps.collect(),
            statuses: taken.clone().flat_map(|taken| &taken.statuses).map(|&status| word(status)).collect(),
            event_types: taken.clone().flat_map(|taken| taken.event_types.clone()).collect(),
            fields: taken.flat_map(|taken| taken.fields.clone()).collect(),
            lacking: traces.iter().enumerate().flat_map(of_side).collect(),
            unjudged: traces.last().map(|trace| trace.unjudged.clone()).unwrap_or_default(),
        }
    }
}

fn word(status: RunStatus) -> String {
    json!(status).as_str().unwrap_or_default().to_owned()
}

impl Tally {
    pub fn add(&mut self, walked: Walked) {
        let mut last = Vec::new();
        for (names, hash) in walked.steps {
            let is_new = self.reached.insert(hash);
            for &name in &names {
                let (taken, new) = self.moves.entry(name).or_default();
                (*taken, *new) = (*taken + 1, *new + usize::from(is_new));
                let pairs = last.iter().map(|&earlier| (earlier, name));
                self.pairs
                    .extend(pairs.filter(|pair| !matches!(pair, (Move::Declared(_), _) | (_, Move::Declared(_)))));
            }
            last = names;
        }
        self.statuses.extend(walked.statuses);
        self.event_types.extend(walked.event_types);
        self.fields.extend(walked.fields);
        self.unjudged.extend(walked.unjudged);
        self.lacking.extend(walked.lacking.into_iter().map(|(name, fake, why)| ((name, fake), why)));
    }

    pub fn lacks(&self, name: Move, fake: Provider) -> bool {
        self.lacking.keys().any(|lacking| *lacking == (name, Some(fake)) || *lacking == (name, None))
    }

    /// How many steps the walks have taken.
    pub fn steps(&self) -> usize {
        self.moves.values().map(|(taken, _)| taken).sum()
    }

    /// How much a move is favoured.
    pub fn promise(&self, name: Move) -> f64 {
        let (taken, new) = self.moves.get(&name).copied().unwrap_or_default();
        0.5 + (new + 1) as f64 / (taken + 2) as f64
    }

    pub fn coverage(&self, learnt: &Learnt, invariants: &Invariants, repertoire: &Repertoire) -> Coverage {
        use RunStatus::*;
        let reach = |reached: &BTreeSet<String>, all: Vec<String>| Reach {
            reached: reached.iter().cloned().collect(),
            never: all.into_iter().filter(|one| !reached.contains(one)).collect(),
        };
        let pair = |first: &Move, second: &Move| format!("{}, {}", first.name(), second.name());
        let (taken, statuses) = (
            self.moves.keys().filter(|kind| !matches!(kind, Move::Declared(_))),
            [Preparing, Queued, Starting, Running, Waiting, Completed, Interrupted, Failed, Cancelled, RolledBack],
        );
        let is_left_out = |kind: &Move| self.lacking.keys().any(|(lacking, _)| lacking == kind);
        let fields = invariants
            .invariants
            .iter()
            .flat_map(|own| own.value.fields().map(|field| format!("{}: {field}", own.name)));
        Coverage {
            operations: reach(
                &taken.clone().map(|kind| kind.name().to_owned()).collect(),
                Move::ALL.iter().filter(|kind| !is_left_out(kind)).map(|kind| kind.name().to_owned()).collect(),
            ),
            declared: reach(
                &repertoire
                    .moves()
                    .filter(|kind| self.moves.contains_key(kind))
                    .map(|kind| kind.name().to_owned())
                    .collect(),
                repertoire.moves().map(|kind| kind.name().to_owned()).collect(),
            ),
            left_out: repertoire.left_out.clone(),
            pairs: reach(
                &self.pairs.iter().map(|(first, second)| pair(first, second)).collect(),
                taken.clone().flat_map(|first| taken.clone().map(|second| pair(first, second))).collect(),
            ),
            run_statuses: reach(&self.statuses, statuses.map(word).into()),
            commands: reach(&learnt.accepted_commands, learnt.listed_commands.iter().cloned().collect()),
            event_types: reach(&self.event_types, Vec::new()),
            fields: reach(&self.fields, BTreeSet::from_iter(fields).into_iter().collect()),
            lacking: self
                .lacking
                .iter()
                .map(|((kind, fake), why)| {
                    (fake.map_or(kind.name().to_owned(), |fake| format!("{} on {fake}", kind.name())), why.clone())
                })
                .chain(self.unjudged.iter().map(|(name, why)| (format!("the invariant {name}"), why.clone())))
                .collect(),
        }
    }
}
