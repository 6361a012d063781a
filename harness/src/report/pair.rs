//! A line of the matrix: one row as each side saw it.

use indexmap::IndexSet;
use serde::Serialize;

use serde_json::{Map, Value};

use super::words;
use crate::results::{Comparison, ResultFile, Row};

pub struct Pair<'a> {
    /// The row of the last side that ran it.
    pub row: &'a Row,
    /// In the order of [`ResultFile::sides`].
    pub sides: Vec<Option<&'a Row>>,
    /// The observations that differ between the sides.
    pub changes: Vec<Change>,
    /// The others, as `name=value`.
    pub same: Vec<String>,
    /// Whether it, or one of its orders or checks, passed before and does not pass after.
    pub regressed: bool,
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub before: String,
    pub after: String,
}

impl Change {
    /// Long values are cut so that the place where they part is in view.
    fn new(name: String, before: &str, after: &str) -> Self {
        let shared = before.chars().zip(after.chars()).take_while(|(old, new)| old == new).count();
        let brief = |text: &str| match shared.checked_sub(words::BRIEF / 2) {
            Some(skipped @ 2..) => {
                words::cut(&format!("…{}", String::from_iter(text.chars().skip(skipped))), words::BRIEF)
            }
            _ => words::cut(text, words::BRIEF),
        };
        Self { name, before: brief(before), after: brief(after) }
    }
}

impl<'a> Pair<'a> {
    /// The rows of the first side in their order, then those that only the second has.
    pub fn all(file: &'a ResultFile) -> Vec<Self> {
        match file {
            ResultFile::Run(results) => results.rows.iter().map(|row| Self::new(row, vec![Some(row)], false)).collect(),
            ResultFile::Compared(comparison) => Self::compared(comparison),
        }
    }

    pub fn compared(comparison: &'a Comparison) -> Vec<Self> {
        let (before, after) = (&comparison.before, &comparison.after);
        let only_after = after.rows.iter().filter(|row| before.twin_of(row).is_none());
        let pair = |row| {
            let (old, new) = (before.twin_of(row), after.twin_of(row));
            Self::new(new.unwrap_or(row), vec![old, new], comparison.has_regressed(row))
        };
        before.rows.iter().chain(only_after).map(pair).collect()
    }

    fn new(row: &'a Row, sides: Vec<Option<&'a Row>>, regressed: bool) -> Self {
        // A side that did not run the row saw nothing that could differ.
        let old = sides.iter().flatten().next().copied().unwrap_or(row);
        let (mut changes, same) = differences("", &old.observed, &row.observed);
        // The orders that the sides show can agree while others do not.
        let mut orders = old.orders_beside(row).into_iter().filter(|_| old.observed == row.observed);
        if let Some((order, old, new)) = orders.find(|(_, old, new)| old.observed != new.observed) {
            changes = differences(&format!("order {order}: "), &old.observed, &new.observed).0;
        }
        Self { row, sides, changes, same, regressed }
    }

    /// What a reader should know of it besides its values.
    pub fn remarks(&self) -> Vec<String> {
        let old = self.sides.iter().flatten().next().into_iter().flat_map(|old| &old.remarks);
        let only_old =
            old.filter(|remark| !self.row.remarks.contains(remark)).map(|remark| format!("before: {remark:.300}"));
        words::remarks(self.row).into_iter().chain(only_old.take(words::MOST_REMARKS)).collect()
    }
}

/// The values that differ, with `prefix` before their names, and the others.
fn differences(prefix: &str, old: &Map<String, Value>, new: &Map<String, Value>) -> (Vec<Change>, Vec<String>) {
    let (mut changes, mut same) = (Vec::new(), Vec::new());
    for name in new.keys().chain(old.keys()).collect::<IndexSet<_>>() {
        let show = |values: &Map<_, _>| values.get(name).map_or("(not seen)".to_owned(), words::value);
        if old.get(name) == new.get(name) {
            same.push(format!("{name}={}", words::cut(&show(new), words::BRIEF)));
        } else {
            changes.push(Change::new(format!("{prefix}{name}"), &show(old), &show(new)));
        }
    }
    (changes, same)
}
