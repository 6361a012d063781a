//! What changed between two targets, and what was lost.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{FORMAT, Results, Row};
use crate::verdict::Verdict;

/// The same rows on two targets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub format: u32,
    pub before: Results,
    pub after: Results,
    /// The ids whose observations differ, in any order of a group.
    pub changed: Vec<String>,
    /// The rows, orders and checks that passed before and do not pass after.
    pub regressions: Vec<String>,
    /// The rows that were claimed to be mended.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub fixes: BTreeSet<String>,
    /// The rows that were claimed to be all that differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claimed: Option<BTreeSet<String>>,
    /// Each claim that the rows do not bear out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unproved: Vec<String>,
}

/// What a comparison is asked to show.
#[derive(Clone, Default, PartialEq)]
pub struct Claims {
    /// Exactly these rows differ.
    pub changed: Option<BTreeSet<String>>,
    /// Each of these fails before and passes after.
    pub fixes: BTreeSet<String>,
}

impl Comparison {
    pub fn new(before: Results, after: Results, claims: Claims) -> Self {
        let (mut changed, mut regressions) = (Vec::new(), Vec::new());
        for old in &before.rows {
            if after.twin_of(old).is_some_and(|new| new.differs_from(old)) && !changed.contains(&old.id) {
                changed.push(old.id.clone());
            }
            let label = |lost: String| [format!("{} on {}", old.id, old.provider), lost].join(": ");
            regressions
                .extend(losses(old, &after).into_iter().map(|lost| label(lost).trim_end_matches(": ").to_owned()));
        }
        let is_own = |id: &&String| after.shard.as_ref().is_none_or(|shard| shard.has(id));
        let mut unproved: Vec<_> =
            claims.fixes.iter().filter(is_own).flat_map(|id| doubts(id, &before, &after)).collect();
        let list = |ids: &BTreeSet<String>| Vec::from_iter(ids.iter().map(String::as_str)).join(", ");
        let found = changed.iter().cloned().collect();
        let wanted =
            claims.changed.as_ref().map(|wanted| wanted.iter().filter(is_own).cloned().collect::<BTreeSet<_>>());
        unproved.extend(wanted.filter(|wanted| *wanted != found).map(|wanted| {
            format!("--changed asked for exactly [{}], but the rows that differ are [{}]", list(&wanted), list(&found))
        }));
        Self {
            format: FORMAT,
            before,
            after,
            changed,
            regressions,
            fixes: claims.fixes,
            claimed: claims.changed,
            unproved,
        }
    }

    pub fn claims(&self) -> Claims {
        Claims { changed: self.claimed.clone(), fixes: self.fixes.clone() }
    }

    /// Whether a row fails before and passes after.
    pub fn has_mended(&self, row: &Row) -> bool {
        doubt(row, &self.before, &self.after).is_none()
    }

    /// Whether anything of this row passed before and does not pass after.
    pub fn has_regressed(&self, row: &Row) -> bool {
        self.before.twin_of(row).is_some_and(|old| !losses(old, &self.after).is_empty())
    }

    /// A claim of fixes is about the rows that it names, so others may fail as they did before.
    pub fn has_failed(&self) -> bool {
        !self.unproved.is_empty() || !self.regressions.is_empty() || self.fixes.is_empty() && self.after.has_failed()
    }
}

/// A row that a complete run no longer has is lost too.
fn losses(old: &Row, after: &Results) -> Vec<String> {
    match after.twin_of(old) {
        Some(new) => new.losses(old),
        None => Vec::from_iter((old.verdict == Verdict::Pass && after.incomplete.is_none()).then(String::new)),
    }
}

/// Why a row is not shown to be mended, on each provider that it ran under.
fn doubts(id: &str, before: &Results, after: &Results) -> Vec<String> {
    let only_before = before.rows.iter().filter(|row| after.twin_of(row).is_none());
    let rows: Vec<_> = after.rows.iter().chain(only_before).filter(|row| row.id == id).collect();
    if rows.is_empty() {
        return vec![format!("--fixes names {id}, which did not run")];
    }
    let complaint = |row: &&Row| {
        let found = doubt(row, before, after)?;
        Some(format!("--fixes wants {id} on {} to fail before and pass after, but {found}", row.provider))
    };
    rows.iter().filter_map(complaint).collect()
}

fn doubt(row: &Row, before: &Results, after: &Results) -> Option<String> {
    let (old, new) = (before.twin_of(row), after.twin_of(row));
    let is_mended = old.is_some_and(|old| old.verdict == Verdict::Fail)
        && new.is_some_and(|new| new.verdict == Verdict::Pass && !new.has_failed(after.strict));
    // A check that failed before is not mended by becoming unsupported.
    let failed = old.into_iter().flat_map(|old| old.checks_with(Verdict::Fail));
    let mut unchecked = failed.filter(|failed| {
        new.is_some_and(|new| new.checks_with(Verdict::Unsupported).any(|check| check.name == failed.name))
    });
    let word = |row: Option<&Row>| row.map_or("not run", |row| row.verdict.name());
    match unchecked.next() {
        _ if !is_mended => Some(format!("it gave {} before and {} after", word(old), word(new))),
        check => check.map(|check| format!("its check {} is unsupported after", check.name)),
    }
}
