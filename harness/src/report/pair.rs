//! A line of the matrix: one row as each side saw it.

use indexmap::IndexSet;
use serde::Serialize;

use super::words;
use crate::results::{Outcome, Row};

pub struct Pair<'a> {
    /// The row of the last side that ran it.
    pub row: &'a Row,
    /// In the order of [`Outcome::sides`].
    pub sides: Vec<Option<&'a Row>>,
    /// The observations that differ between the sides.
    pub changes: Vec<Change<'a>>,
    /// The others, as `name=value`.
    pub same: Vec<String>,
    /// Whether it, or one of its checks, passed before and does not pass after.
    pub regressed: bool,
}

#[derive(Serialize)]
pub struct Change<'a> {
    pub name: &'a str,
    pub before: String,
    pub after: String,
}

impl<'a> Change<'a> {
    /// Long values are cut so that the place where they part is in view.
    fn new(name: &'a str, before: &str, after: &str) -> Self {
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
    pub fn all(outcome: &'a Outcome) -> Vec<Self> {
        match outcome {
            Outcome::Run(results) => results.rows.iter().map(|row| Self::new(row, vec![Some(row)], &[])).collect(),
            Outcome::Compared(comparison) => {
                let (before, after) = (&comparison.before, &comparison.after);
                let only_after = after.rows.iter().filter(|row| before.twin_of(row).is_none());
                let pair = |row| {
                    let (old, new) = (before.twin_of(row), after.twin_of(row));
                    Self::new(new.unwrap_or(row), vec![old, new], &comparison.regressions)
                };
                before.rows.iter().chain(only_after).map(pair).collect()
            }
        }
    }

    fn new(row: &'a Row, sides: Vec<Option<&'a Row>>, regressions: &[String]) -> Self {
        // A side that did not run the row saw nothing that could differ.
        let old = sides.iter().flatten().next().copied().unwrap_or(row);
        let names: IndexSet<_> = row.observed.keys().chain(old.observed.keys()).collect();
        let (mut changes, mut same) = (Vec::new(), Vec::new());
        for name in names {
            let show = |row: &Row| row.observed.get(name).map_or("(not seen)".to_owned(), words::value);
            if old.observed.get(name) == row.observed.get(name) {
                same.push(format!("{name}={}", words::cut(&show(row), words::BRIEF)));
            } else {
                changes.push(Change::new(name, &show(old), &show(row)));
            }
        }
        let label = words::label(row);
        let regressed = regressions.iter().any(|lost| lost.split(": ").next() == Some(&label));
        Self { row, sides, changes, same, regressed }
    }
}
