//! What differed between two builds besides their checks, by cause.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{change::Ran, difference::Group};

/// All that was compared, and what came of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Differences {
    /// How many trials were compared, and how many steps they had in common.
    pub trials: usize,
    pub steps: usize,
    pub causes: Vec<Cause>,
    /// What differed and did not repeat, by its id.
    pub noise: BTreeMap<String, Noise>,
}

/// The differences that have one cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    /// The path of the field that tells it best, and how that differs.
    pub id: String,
    /// What was seen of that in one row, and after which step.
    pub saw: String,
    pub row: String,
    pub step: String,
    /// Every row that shows it.
    pub rows: BTreeSet<String>,
    /// What else differs with it, by id.
    pub also: BTreeMap<String, String>,
    /// By these, the same change is known in another field.
    pub marks: BTreeSet<String>,
    /// The changed lines that the row ran, where that was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Ran>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Noise {
    pub rows: BTreeSet<String>,
    pub saw: String,
    pub reason: String,
}

impl Cause {
    pub fn of(Group { lead, others }: &Group, row: &str, step: &str) -> Self {
        Self {
            id: lead.key(),
            saw: lead.words(),
            row: row.to_owned(),
            step: step.to_owned(),
            rows: [row.to_owned()].into(),
            also: others.iter().map(|other| (other.key(), other.words())).collect(),
            marks: lead.marks().into_iter().collect(),
            lines: None,
        }
    }
}

impl Differences {
    /// Takes in those of other rows.
    pub fn add(&mut self, other: Self) {
        self.trials += other.trials;
        self.steps += other.steps;
        self.causes.extend(other.causes);
        for (id, Noise { rows, saw, reason }) in other.noise {
            self.noise.entry(id).or_insert(Noise { rows: BTreeSet::new(), saw, reason }).rows.extend(rows);
        }
        self.regroup();
    }

    /// Makes one of the causes that are alike. What is a cause of its own in any row is listed under no other.
    pub fn regroup(&mut self) {
        let mut all = std::mem::take(&mut self.causes);
        all.sort_by(|one, other| (one.id.len(), &one.id, &one.row).cmp(&(other.id.len(), &other.id, &other.row)));
        for cause in all {
            match self.causes.iter_mut().find(|kept| kept.id == cause.id || !kept.marks.is_disjoint(&cause.marks)) {
                Some(kept) => {
                    kept.rows.extend(cause.rows);
                    kept.marks.extend(cause.marks);
                    for (id, saw) in cause.also.into_iter().chain([(cause.id, cause.saw)]) {
                        kept.also.entry(id).or_insert(saw);
                    }
                }
                None => self.causes.push(cause),
            }
        }
        let own: BTreeSet<_> = self.causes.iter().map(|cause| cause.id.clone()).collect();
        self.causes.iter_mut().for_each(|cause| cause.also.retain(|id, _| !own.contains(id)));
        self.noise.retain(|id, _| !own.contains(id) && self.causes.iter().all(|cause| !cause.also.contains_key(id)));
        self.causes.sort_by_cached_key(|cause| (std::cmp::Reverse(cause.rows.len()), cause.id.clone()));
    }
}
