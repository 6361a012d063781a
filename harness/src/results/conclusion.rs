//! The one verdict on a whole result. The exit code, JUnit, the Markdown and the page all take it from here.

use super::{Exploration, ResultFile, Row};
use crate::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conclusion {
    Passed,
    Failed,
    /// A fault of the machine or of ours, or a target that died or did not start. It says nothing of the change.
    Broke,
    Interrupted,
}

impl Conclusion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "pass",
            Self::Failed => "fail",
            Self::Broke => "error",
            Self::Interrupted => "interrupted",
        }
    }
}

/// What fails a result and is no row of its last side.
pub struct Objection {
    /// What should have held.
    pub wanted: &'static str,
    pub found: String,
}

impl ResultFile {
    pub fn conclusion(&self) -> Conclusion {
        let sides = self.sides();
        if sides.iter().any(|side| side.incomplete.is_some() && !side.interrupted) {
            Conclusion::Broke
        } else if sides.iter().any(|side| side.interrupted) {
            Conclusion::Interrupted
        } else if sides.iter().any(|side| side.count(Verdict::Error) > 0) {
            Conclusion::Broke
        } else if self.last().rows.iter().any(|row| self.is_failed_by(row)) || !self.objections().is_empty() {
            Conclusion::Failed
        } else {
            Conclusion::Passed
        }
    }

    /// Whether this row of the last side fails the whole. A claim of fixes is about the rows that it names, so others may
    /// fail as they did before, unless the run is strict.
    pub fn is_failed_by(&self, row: &Row) -> bool {
        let strict = self.last().strict;
        match self {
            Self::Run(_) => row.has_failed(strict),
            Self::Compared(both) => {
                both.has_regressed(row) || (both.fixes.is_empty() || strict) && row.has_failed(strict)
            }
        }
    }

    pub fn objections(&self) -> Vec<Objection> {
        let (last, mut all) = (self.last(), Vec::new());
        if let Self::Compared(both) = self {
            let lost = both.before.rows.iter().filter(|old| both.has_regressed(old) && last.twin_of(old).is_none());
            all.extend(lost.map(|old| ("no row is lost", format!("{} on {} ran only before", old.id, old.provider))));
            all.extend(both.unproved.iter().map(|claim| ("the claim is proved", claim.clone())));
        }
        if last.proves_nothing() && !last.rows.iter().any(|row| self.is_failed_by(row)) {
            all.push(("a row passed", "no row passed".to_owned()));
        }
        all.into_iter().map(|(wanted, found)| Objection { wanted, found }).collect()
    }
}

impl Exploration {
    /// A finding fails it, whether it is confirmed or not.
    pub fn conclusion(&self) -> Conclusion {
        match self.incomplete {
            _ if self.interrupted => Conclusion::Interrupted,
            Some(_) => Conclusion::Broke,
            None if self.findings.is_empty() => Conclusion::Passed,
            None => Conclusion::Failed,
        }
    }
}
