//! What changed between two targets.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Claims, Differences, FORMAT, Results, Row, claims, regression};
use crate::change::Lines;

/// The same rows on two targets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub format: u32,
    pub before: Results,
    pub after: Results,
    /// The ids whose observations differ, in any order of a group.
    pub changed: Vec<String>,
    /// The rows, orders and checks that did worse after than before.
    pub regressions: Vec<String>,
    /// All else that differed. A result that has none looked only at the checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub differences: Option<Differences>,
    /// With two checkouts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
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

impl Comparison {
    pub fn new(
        before: Results,
        after: Results,
        claims: Claims,
        differences: Option<Differences>,
        lines: Option<Lines>,
    ) -> Self {
        let (mut changed, mut regressions) = (Vec::new(), Vec::new());
        for old in &before.rows {
            if after.twin_of(old).is_some_and(|new| new.differs_from(old)) && !changed.contains(&old.id) {
                changed.push(old.id.clone());
            }
            regressions.extend(regression::of(old, &after));
        }
        let unproved = claims.unproved(&before, &after, &changed, lines.as_ref());
        let Claims { changed: claimed, fixes } = claims;
        Self { format: FORMAT, before, after, changed, regressions, differences, lines, fixes, claimed, unproved }
    }

    pub fn claims(&self) -> Claims {
        Claims { changed: self.claimed.clone(), fixes: self.fixes.clone() }
    }

    /// Whether this row was claimed to be mended, and that was proved.
    pub fn has_mended(&self, row: &Row) -> bool {
        self.fixes.contains(&row.id) && self.doubt_of(row).is_none()
    }

    /// Why the claim that this row is mended was not proved.
    pub fn doubt_of(&self, row: &Row) -> Option<&str> {
        self.unproved.iter().find_map(|doubt| doubt.strip_prefix(&claims::wanted_of(row))?.strip_prefix(", but "))
    }

    /// Whether anything of this row did worse after than before.
    pub fn has_regressed(&self, row: &Row) -> bool {
        let own = row.label();
        self.regressions.iter().any(|lost| lost.split(": ").next() == Some(&own))
    }

    /// Each invariant that is broken at the end of a row that failed before and passes after: the row, and what was seen.
    pub fn still_broken(&self) -> Vec<(String, String)> {
        let is_better =
            |new: &&Row| !new.has_failed(false) && self.before.twin_of(new).is_some_and(|old| old.has_failed(false));
        let of_row =
            |row: &Row| Vec::from_iter(row.breaches.iter().map(|(id, saw)| (row.label(), format!("{id}: {saw}"))));
        self.after.rows.iter().filter(is_better).flat_map(of_row).collect()
    }
}
