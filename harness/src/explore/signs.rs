//! What a walk showed on its targets that may be a finding.

use std::sync::Arc;

use super::{
    kind::Move,
    step::WalkStep,
    trace::{Breached, Trace},
};
use crate::{
    difference::{self, Difference, Group},
    results::FindingKind,
};

/// A broken invariant, or the differences that seem to have one cause.
#[derive(Clone, Debug)]
pub enum Sign {
    Breach(Breached, BrokenOn),
    Differs(Group),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BrokenOn {
    /// The new build alone, or the only one.
    Last,
    Before,
    Both,
}

/// A step, and how it went.
#[derive(Clone)]
pub struct Played {
    pub step: WalkStep,
    /// For each action, whether it was done on every side, and with no mishap.
    pub is_clean: Vec<bool>,
    /// On how many sides the build lacks what it needs.
    pub lacking: usize,
}

/// A sign, and the walk that showed it.
#[derive(Clone)]
pub struct Sighting {
    /// The whole walk.
    pub walk: Arc<[Played]>,
    pub sides: usize,
    /// The step that showed it, from 0.
    pub at: usize,
    pub sign: Sign,
}

impl Sighting {
    /// `traces` are of one target, or of before and after.
    pub fn all(traces: &[Trace]) -> Vec<Self> {
        let Some((last, others)) = traces.split_last() else { return Vec::new() };
        let played = |(number, step): (usize, &WalkStep)| {
            let taken = || traces.iter().filter_map(|trace| Some((trace, trace.taken.get(number)?)));
            let is_clean = |place: usize| {
                let is_a_script = !step.actions[place].operation.traits().steps.is_empty();
                taken().all(|(trace, taken)| taken.errors[place].is_none() && !(is_a_script && trace.has_mishaps))
            };
            let lacking = taken().filter(|(_, taken)| taken.is_lacking).count();
            Played { step: step.clone(), is_clean: (0..step.actions.len()).map(is_clean).collect(), lacking }
        };
        let longest = traces.iter().map(|trace| &trace.steps).max_by_key(|steps| steps.len()).unwrap_or(&last.steps);
        let walk: Arc<[_]> = longest.iter().enumerate().map(played).collect();

        let mut signs = Vec::new();
        for (trace, is_last) in others.iter().map(|trace| (trace, false)).chain([(last, true)]) {
            let breaches = trace
                .taken
                .iter()
                .enumerate()
                .flat_map(|(at, taken)| taken.breaches.iter().map(move |breach| (at, breach)));
            for (at, breach) in breaches {
                let on = match (is_last, traces.iter().filter(|trace| trace.has_shown(&breach.broken.id)).count()) {
                    (true, 1) => BrokenOn::Last,
                    (true, _) => BrokenOn::Both,
                    (false, 1) => BrokenOn::Before,
                    (false, _) => continue,
                };
                signs.push((at, Sign::Breach(breach.clone(), on)));
            }
        }
        if let [before] = others {
            let groups = difference::groups(difference::between([&before.recording, &last.recording]));
            signs.extend(groups.into_iter().map(|group| (group.lead.step, Sign::Differs(group))));
        }
        signs.into_iter().map(|(at, sign)| Self { walk: walk.clone(), sides: traces.len(), at, sign }).collect()
    }

    /// What it has in common with the same sign in another walk.
    pub fn key(&self) -> String {
        match &self.sign {
            Sign::Breach(breach, _) => breach.broken.id.clone(),
            Sign::Differs(group) => group.lead.key(),
        }
    }

    /// Its own, and those of the differences that go with it.
    pub fn keys(&self) -> Vec<String> {
        self.group().map_or_else(|| vec![self.key()], |group| group.all().map(Difference::key).collect())
    }

    /// Sightings with one signature are looked into as one. A key such as `outcome from done to refused` can have as many
    /// causes as there are moves.
    pub fn signature(&self) -> String {
        let is_general = self.group().is_some_and(|group| group.lead.marks().is_empty());
        let moves = self.walk[self.at].step.actions.iter().filter(|_| is_general);
        moves.fold(self.key(), |signature, action| format!("{signature}, at {}", action.kind.name()))
    }

    /// The move that showed it.
    pub fn last_move(&self) -> Move {
        self.walk[self.at].step.actions[0].kind
    }

    pub fn kind(&self) -> FindingKind {
        if self.group().is_some() { FindingKind::Difference } else { FindingKind::Invariant }
    }

    pub fn group(&self) -> Option<&Group> {
        if let Sign::Differs(group) = &self.sign { Some(group) } else { None }
    }

    pub fn breach(&self) -> Option<&Breached> {
        if let Sign::Breach(breach, _) = &self.sign { Some(breach) } else { None }
    }

    pub fn is_a_death(&self) -> bool {
        self.breach().is_some_and(|breach| breach.broken.is_a_death())
    }

    /// Whether the change may be to blame. It is not for what the old build breaks too.
    pub fn is_suspect(&self) -> bool {
        match &self.sign {
            Sign::Breach(breach, on) => *on == BrokenOn::Last || breach.blinds_the_search(),
            Sign::Differs(_) => true,
        }
    }

    /// The steps that lead to it.
    pub fn steps(&self) -> Vec<WalkStep> {
        self.steps_through(self.at)
    }

    pub fn steps_through(&self, last: usize) -> Vec<WalkStep> {
        self.walk[..=last].iter().map(|played| played.step.clone()).collect()
    }
}
