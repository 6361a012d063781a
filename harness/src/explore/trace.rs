//! A walk as one target took it.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::Instant,
};

use contracts::{Provider, t3::model::RunStatus};

use super::{kind::Move, step::WalkStep};
use crate::{Error, difference::Recording, director::Broken, expression::Expression, probe::Points};

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<WalkStep>,
    /// One for each step.
    pub taken: Vec<Taken>,
    /// It is empty unless two targets are compared.
    pub recording: Recording,
    /// The moves that the build lacks, each with the fake if it lacks it on that one alone, and why.
    pub lacking: Vec<(Move, Option<Provider>, String)>,
    /// The invariants that nothing can show to be kept on this build, each with why.
    pub unjudged: BTreeMap<&'static str, String>,
    /// Whether a script went on after something had gone wrong, such as a refused call.
    pub has_mishaps: bool,
}

#[derive(Default)]
pub struct Taken {
    /// The error of each of its actions.
    pub errors: Vec<Option<Error>>,
    /// Whether the build lacks what one of them needs.
    pub is_lacking: bool,
    /// The breaches that it was the first to show.
    pub breaches: Vec<Breached>,
    pub event_types: Vec<String>,
    pub statuses: Vec<RunStatus>,
    /// The fields of the user's invariants that were come upon.
    pub fields: Vec<String>,
    /// When it began and when it had been looked at, and the points that the server ran about then.
    pub times: Option<[Instant; 2]>,
    pub points: Points,
}

impl Taken {
    /// A hash of the step's moves with their outcomes, and the types of event and the statuses that it caused.
    pub fn effect(&self, step: &WalkStep) -> u64 {
        let moves = Vec::from_iter(step.actions.iter().map(|action| action.kind));
        let outcomes = Vec::from_iter(self.errors.iter().map(|error| error.as_ref().map(std::mem::discriminant)));
        let effect = (moves, outcomes, BTreeSet::from_iter(&self.event_types), format!("{:?}", self.statuses));
        BuildHasherDefault::<DefaultHasher>::default().hash_one(effect)
    }
}

#[derive(Clone, Debug)]
pub struct Breached {
    pub broken: Broken,
    /// For one of the user's invariants.
    pub own: Option<OwnBreach>,
}

#[derive(Clone, Debug)]
pub struct OwnBreach {
    pub thread: String,
    pub value: Expression,
    /// Whether the expression gave no value at all.
    pub is_unevaluated: bool,
}

impl Breached {
    pub fn is_unevaluated(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.is_unevaluated)
    }

    /// Whether it is a finding even where the old build shows it too, since it keeps a search from looking.
    pub fn blinds_the_search(&self) -> bool {
        self.broken.is_a_death() || self.is_unevaluated()
    }
}

impl Trace {
    pub fn points(&self) -> Points {
        self.taken.iter().flat_map(|taken| &taken.points).copied().collect()
    }

    pub fn has_shown(&self, id: &str) -> bool {
        self.taken.iter().flat_map(|taken| &taken.breaches).any(|breach| breach.broken.id == id)
    }
}
