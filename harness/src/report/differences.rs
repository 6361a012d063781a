//! The wording of what differed besides the checks.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    lines,
    words::{count, cut},
};
use crate::results::{Cause, Comparison};

/// How many rows are named.
const MOST_ROWS: usize = 12;

/// A heading, and the lines under it.
#[derive(Serialize)]
pub struct Told {
    pub title: String,
    pub lines: Vec<String>,
    /// What else differs with it, each as its id and what was seen.
    pub also: Vec<(String, String)>,
}

fn rows<'a>(all: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = all.len().saturating_sub(MOST_ROWS);
    let named = Vec::from_iter(all.take(MOST_ROWS).map(String::as_str)).join(", ");
    if more > 0 { format!("{named}, and {}", count(more, "other")) } else { named }
}

pub fn causes(comparison: &Comparison) -> Vec<Told> {
    let told = |cause: &Cause| Told {
        title: cause.id.clone(),
        lines: [
            cause.saw.clone(),
            format!("after `{}` in {}", cut(&cause.step, 100), cause.row),
            format!("rows: {}", rows(cause.rows.iter())),
        ]
        .into_iter()
        .chain(cause.lines.as_deref().map(lines::ran))
        .collect(),
        also: cause.also.clone().into_iter().collect(),
    };
    comparison.differences.iter().flat_map(|all| &all.causes).map(told).collect()
}

/// What did not repeat, in a line for each run that told so.
pub fn noise(comparison: &Comparison) -> Vec<String> {
    let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
    for (id, noise) in comparison.differences.iter().flat_map(|all| &all.noise) {
        by_reason.entry(&noise.reason).or_default().push(id);
    }
    by_reason.into_iter().map(|(reason, ids)| format!("{reason}: {}", ids.join("; "))).collect()
}

/// A line for each invariant that is broken in a row that now passes.
pub fn still_broken(comparison: &Comparison) -> Vec<String> {
    let line = |(row, breach): (String, String)| format!("Still broken in {row}: {}", cut(&breach, 400));
    comparison.still_broken().into_iter().map(line).collect()
}
