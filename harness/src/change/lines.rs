//! Which of the changed lines ran, as a result has it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::diff::FileDiff;

/// Only lines that can run are counted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lines {
    pub changed: usize,
    pub ran: usize,
    /// Those that ran only as a module loaded or the server started.
    pub loaded: usize,
    pub files: Vec<FileLines>,
    /// The other files that differ, by their paths.
    pub not_looked_at: BTreeMap<String, Unseen>,
    /// Of the `files`.
    pub diff: Vec<FileDiff>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileLines {
    pub path: String,
    #[serde(default, skip_serializing_if = "Side::is_after")]
    pub side: Side,
    pub ran: BTreeSet<u32>,
    /// Those of `ran` with a changed part that never did, such as one arm of a `?:`.
    pub partly: BTreeSet<u32>,
    pub loaded: BTreeSet<u32>,
    pub missed: BTreeSet<u32>,
}

/// Lines that were only removed are counted before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Before,
    #[default]
    After,
}

/// The changed lines of one file that some steps ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub path: String,
    #[serde(default, skip_serializing_if = "Side::is_after")]
    pub side: Side,
    pub lines: BTreeSet<u32>,
}

/// Why a file has no lines to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    OtherApp,
    NeverLoaded,
    /// Such as a lock file or a patch. It may change what the server does.
    Data,
    Test,
    Prose,
    NoCode,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Before, Self::After];

    pub fn is_after(&self) -> bool {
        *self == Self::After
    }
}

impl Unseen {
    pub fn words(self) -> &'static str {
        match self {
            Self::OtherApp => "Parts of an app whose lines no row followed",
            Self::NeverLoaded => "Code that the server never loaded",
            Self::Data => "Files that are no code, whose effect shows only as a difference",
            Self::Test => "Tests",
            Self::Prose => "Documents and pictures",
            Self::NoCode => "Code in which only types, comments, brackets or the file's name changed",
        }
    }
}

impl Lines {
    pub(super) fn counted(mut self) -> Self {
        let sum = |of: fn(&FileLines) -> usize| self.files.iter().map(of).sum::<usize>();
        (self.ran, self.loaded) = (sum(|file| file.ran.len()), sum(|file| file.loaded.len()));
        self.changed = self.ran + self.loaded + sum(|file| file.missed.len());
        self
    }

    /// Whether there is a change, and all of it takes effect as the server starts, as a constant or a new dependency does.
    pub fn take_effect_at_the_start(&self) -> bool {
        self.changed == self.loaded && (self.loaded > 0 || self.not_looked_at.values().any(|why| *why == Unseen::Data))
    }

    /// With what another shard of the same run saw.
    pub fn with(mut self, other: Self) -> Self {
        for theirs in other.files {
            let Some(own) = self.files.iter_mut().find(|own| (&own.path, own.side) == (&theirs.path, theirs.side))
            else {
                self.files.push(theirs);
                continue;
            };
            let whole = &(&own.ran - &own.partly) | &(&theirs.ran - &theirs.partly);
            own.ran.extend(theirs.ran);
            (own.partly, own.loaded) = (&own.ran - &whole, &(&own.loaded | &theirs.loaded) - &own.ran);
            own.missed = &own.missed & &theirs.missed;
        }
        let is_new = |file: &FileDiff| self.diff.iter().all(|own| own.paths != file.paths);
        self.diff.extend(Vec::from_iter(other.diff.into_iter().filter(is_new)));
        self.not_looked_at.retain(|path, _| other.not_looked_at.contains_key(path));
        self.counted()
    }
}
