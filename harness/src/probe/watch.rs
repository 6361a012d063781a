//! The points that a probe is to watch, and what it has seen of them.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

/// Points are numbered from 0 through all the files of a watch.
pub type Points = BTreeSet<usize>;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Watch {
    pub files: Vec<WatchedFile>,
}

/// Lengths and offsets count UTF-16 units, after any byte-order mark.
#[derive(Debug, PartialEq, Serialize)]
pub struct WatchedFile {
    /// As Node names it, with no link in it.
    pub path: PathBuf,
    pub length: usize,
    /// In rising order.
    pub offsets: Vec<usize>,
}

/// What has run since the last reading.
#[derive(Default, Deserialize)]
pub struct Reading {
    pub points: Points,
    /// The numbers of the files that any code of has run.
    pub files: Points,
}

impl Reading {
    pub fn add(&mut self, other: Self) {
        self.points.extend(other.points);
        self.files.extend(other.files);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// Whether a probe has answered at all.
    pub is_measured: bool,
    /// Whether a browser has.
    pub has_pages: bool,
    /// The numbers of the files that a server loaded.
    pub files: Points,
    /// What ran before a server was up for the first time, and what ran later.
    pub at_start: Points,
    pub in_steps: Points,
}

impl Seen {
    pub fn add(&mut self, other: Self) {
        self.is_measured |= other.is_measured;
        self.has_pages |= other.has_pages;
        self.files.extend(other.files);
        self.at_start.extend(other.at_start);
        self.in_steps.extend(other.in_steps);
    }
}
