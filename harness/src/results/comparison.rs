//! What changed between two targets, and what was lost.

use serde::{Deserialize, Serialize};

use super::{Check, FORMAT, Results, Verdict};

/// The same rows on two targets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub format: u32,
    pub before: Results,
    pub after: Results,
    /// The ids whose observations differ.
    pub changed: Vec<String>,
    /// The rows and checks that passed before and do not pass after.
    pub regressions: Vec<String>,
}

impl Comparison {
    pub fn new(before: Results, after: Results) -> Self {
        let (mut changed, mut regressions) = (Vec::new(), Vec::new());
        for (old, new) in before.rows.iter().map(|old| (old, after.twin_of(old))) {
            let label = format!("{} on {}", old.id, old.provider);
            let Some(new) = new else {
                regressions.extend((old.verdict == Verdict::Pass && !after.interrupted).then_some(label));
                continue;
            };
            if old.observed != new.observed && !changed.contains(&old.id) {
                changed.push(old.id.clone());
            }
            if old.verdict == Verdict::Pass && new.verdict != Verdict::Pass {
                regressions.push(label);
                continue;
            }
            let still_passes = |check: &Check| new.checks_with(Verdict::Pass).any(|other| other.name == check.name);
            let lost = old.checks_with(Verdict::Pass).filter(|check| !still_passes(check));
            regressions.extend(lost.map(|check| format!("{label}: {}", check.name)));
        }
        Self { format: FORMAT, before, after, changed, regressions }
    }
}
