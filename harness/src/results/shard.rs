//! One part of a run that is spread over several machines.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The `I/N` of `--shard`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// From 1.
    pub index: u64,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    #[serde(flatten)]
    pub part: Part,
    /// The ids of the rows of all shards, in order.
    pub rows: Vec<String>,
    /// A fingerprint of the scenarios and flags of all shards.
    pub plan: String,
    /// A fingerprint of the source of the target or targets.
    pub build: String,
}

impl Part {
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// Whether the row or walk at this place, from 0, falls to it.
    pub fn has(self, place: u64) -> bool {
        place % self.count.max(1) + 1 == self.index
    }
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let part = |(index, count): (&str, &str)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? });
        let part = text.split_once('/').and_then(part).filter(|part| (1..=part.count).contains(&part.index));
        part.filter(|part| part.count <= 10_000).ok_or("give I/N, such as 2/4, with I from 1 to N and N at most 10000")
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// Whether the row with this id falls to it.
    pub fn has(&self, id: &str) -> bool {
        self.rows.iter().zip(0..).any(|(row, place)| row == id && self.part.has(place))
    }
}
