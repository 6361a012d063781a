//! All that a search knows of one sign.

use std::collections::BTreeSet;

use super::signs::{BrokenOn, Sighting, Sign};
use crate::{
    difference::{Difference, Subject},
    results::Finding,
};

/// A server's death ends every walk on it, and any of those may have caused it.
const MOST_DEATHS: usize = 8;
/// How often a breach that does not repeat is tried, each time from another walk.
const MOST_TRIES: usize = 4;
const MOST_HISTORY: usize = 20;

/// What looking into a sign came to.
pub enum CaseResult {
    Confirmed(Box<Finding>),
    /// It has the cause of the lead with this signature.
    Same(String),
    /// With why not.
    Unrepeated(String),
}

pub struct Lead {
    /// The shortest that there has been.
    pub best: Sighting,
    /// Those that no case has had, shortest first.
    untried: Vec<Sighting>,
    /// How many walks have shown it, replays aside.
    pub walks: usize,
    pub tries: usize,
    pub is_open: bool,
    pub outcome: Option<CaseResult>,
    pub history: Vec<String>,
    pub was_suspect: bool,
    pub was_on_before: bool,
    pub was_on_after: bool,
    /// The marks of each of its sightings.
    pub marks: BTreeSet<String>,
}

impl Lead {
    pub fn new(best: Sighting) -> Self {
        Self {
            best,
            untried: Vec::new(),
            walks: 0,
            tries: 0,
            is_open: false,
            outcome: None,
            history: Vec::new(),
            was_suspect: false,
            was_on_before: false,
            was_on_after: false,
            marks: BTreeSet::new(),
        }
    }

    /// `walk` is the number of the walk that showed it, if no replay did.
    pub fn see(&mut self, sighting: &Sighting, walk: Option<u64>) {
        let on = if let Sign::Breach(_, on) = sighting.sign { on } else { BrokenOn::Last };
        self.was_on_before |= on != BrokenOn::Last;
        self.was_on_after |= on != BrokenOn::Before;
        if self.marks.len() < MOST_HISTORY {
            self.marks.extend(sighting.group().into_iter().flat_map(|group| group.lead.marks()));
        }
        if let Some(number) = walk {
            self.walks += 1;
            if self.walks <= 3 {
                self.note(format!("walk {} showed it at step {}", number + 1, sighting.at + 1));
            }
        }
        if !sighting.is_suspect() || self.is_settled() {
            return;
        }
        if !std::mem::replace(&mut self.was_suspect, true) || sighting.at < self.best.at {
            self.best = sighting.clone();
        }
        if walk.is_some() || self.tries == 0 {
            self.untried.insert(self.untried.partition_point(|other| other.at <= sighting.at), sighting.clone());
            self.untried.truncate(if sighting.is_a_death() { MOST_DEATHS } else { 1 });
        }
    }

    pub fn note(&mut self, words: String) {
        self.history.extend((self.history.len() < MOST_HISTORY).then_some(words));
    }

    pub fn is_settled(&self) -> bool {
        matches!(self.outcome, Some(CaseResult::Confirmed(_) | CaseResult::Same(_)))
    }

    /// One that has not repeated is tried again once twice as many walks have shown it.
    pub fn is_due(&self) -> bool {
        let has_waited = match self.best.breach() {
            _ if self.best.is_a_death() => self.tries < MOST_DEATHS,
            Some(_) if self.tries >= MOST_TRIES => false,
            _ => self.tries == 0 || self.walks >> self.tries.min(32) > 0,
        };
        has_waited && !self.is_open && !self.is_settled() && !self.untried.is_empty()
    }

    pub fn open(&mut self) -> Sighting {
        (self.is_open, self.tries) = (true, self.tries + 1);
        self.untried.remove(0)
    }

    /// Whether a difference has the same cause as this one.
    pub fn explains(&self, other: &Sighting) -> bool {
        let (Some(own), Some(theirs)) = (self.best.group(), other.group()) else { return false };
        if !own.lead.marks().is_empty() || !theirs.lead.marks().is_empty() {
            return theirs.lead.marks().iter().any(|mark| self.marks.contains(mark));
        }
        // Every refusal looks alike, so one on another move is another's.
        if [own, theirs].iter().any(|group| matches!(group.lead.spot.subject, Subject::Outcome(_))) {
            return self.best.signature() == other.signature();
        }
        let [own, theirs] = [own, theirs].map(|group| {
            BTreeSet::from_iter(group.all().filter(|one| one.step == group.lead.step).map(Difference::key))
        });
        2 * own.intersection(&theirs).count() > own.len()
    }
}
