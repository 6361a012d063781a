//! What a comparison is asked to show, and whether it does.

use std::collections::BTreeSet;

use super::{Results, Row};
use crate::{change::Lines, verdict::Verdict};

/// How often a claimed row runs on each side, and how often a difference must show. A row that fails at random half of
/// the time, on both sides, then passes for mended once in a thousand tries.
pub const RUNS: usize = 5;

#[derive(Clone, Default, PartialEq)]
pub struct Claims {
    /// Exactly these rows differ.
    pub changed: Option<BTreeSet<String>>,
    /// Each of these always fails before, at a check, and always passes after.
    pub fixes: BTreeSet<String>,
}

impl Claims {
    /// Each claim that the rows do not bear out. `changed` are the rows that differ.
    pub(super) fn unproved(
        &self,
        before: &Results,
        after: &Results,
        changed: &[String],
        lines: Option<&Lines>,
    ) -> Vec<String> {
        let is_own = |id: &&String| after.shard.as_ref().is_none_or(|shard| shard.has(id));
        let mut unproved: Vec<_> =
            self.fixes.iter().filter(is_own).flat_map(|id| doubts(id, before, after, lines)).collect();
        let list = |ids: &BTreeSet<String>| Vec::from_iter(ids.iter().map(String::as_str)).join(", ");
        let found = changed.iter().cloned().collect();
        let wanted = self.changed.as_ref().map(|wanted| wanted.iter().filter(is_own).cloned().collect::<BTreeSet<_>>());
        unproved.extend(wanted.filter(|wanted| *wanted != found).map(|wanted| {
            format!("--changed asked for exactly [{}], but the rows that differ are [{}]", list(&wanted), list(&found))
        }));
        unproved
    }
}

/// How the words for an unproved fix of this row begin.
pub(super) fn wanted_of(row: &Row) -> String {
    format!("--fixes wants {} on {} to fail before and pass after", row.id, row.provider)
}

/// Why a row is not shown to be mended, on each provider that it ran under.
fn doubts(id: &str, before: &Results, after: &Results, lines: Option<&Lines>) -> Vec<String> {
    let only_before = before.rows.iter().filter(|row| after.twin_of(row).is_none());
    let rows: Vec<_> = after.rows.iter().chain(only_before).filter(|row| row.id == id).collect();
    if rows.is_empty() {
        return vec![format!("--fixes names {id}, which did not run")];
    }
    let complaint = |row: &&Row| Some(format!("{}, but {}", wanted_of(row), doubt(row, before, after, lines)?));
    rows.iter().filter_map(complaint).collect()
}

fn doubt(row: &Row, before: &Results, after: &Results, lines: Option<&Lines>) -> Option<String> {
    let sides = [before, after].map(|side| side.twin_of(row));
    let [gave_before, gave_after] = sides.map(|row| row.map_or("not run", |row| row.verdict.name()));
    let verdicts = format!("it gave {gave_before} before and {gave_after} after");
    let [Some(old), Some(new)] = sides else { return Some(verdicts) };
    let [old_runs, new_runs] = [old, new].map(Row::tally);
    // A check that failed before is not mended by becoming unsupported.
    let unchecked = old
        .checks_with(Verdict::Fail)
        .find(|failed| new.checks_with(Verdict::Unsupported).any(|check| check.name == failed.name));
    Some(if (1..old_runs.runs).contains(&old_runs.passed) {
        format!("it varies: it passed {} of {} runs before", old_runs.passed, old_runs.runs)
    } else if (1..new_runs.runs).contains(&new_runs.passed) {
        format!("it varies: it passed only {} of {} runs after", new_runs.passed, new_runs.runs)
    } else if old.verdict != Verdict::Fail || new.verdict != Verdict::Pass || new.has_failed(after.strict) {
        verdicts
    } else if old_runs.failed_at_check < old_runs.runs {
        format!(
            "in {} of {} runs before, a step could not be done and no check failed. Put that step in a `try` with \
             `tolerate`, and `expect` what it should have brought about",
            old_runs.runs - old_runs.failed_at_check,
            old_runs.runs
        )
    } else if let Some(check) = unchecked {
        format!("its check {} is unsupported after", check.name)
    } else if old_runs.runs.min(new_runs.runs) < RUNS {
        format!("it ran only {} of {RUNS} times on one side", old_runs.runs.min(new_runs.runs))
    } else if lines.is_some_and(|lines| !lines.take_effect_at_the_start())
        && new.lines.as_ref().is_none_or(Vec::is_empty)
    {
        "its steps ran none of the changed lines, so something else made the difference".to_owned()
    } else {
        return None;
    })
}
