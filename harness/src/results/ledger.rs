//! What became of each breach and difference that a search saw.

use serde::{Deserialize, Serialize};

use super::FindingKind;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// How many there were. One that a walk or a replay shows counts once for that walk or replay.
    pub seen: usize,
    /// One for each id. Their `seen` add up to that.
    pub entries: Vec<LedgerEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LedgerEntry {
    pub id: String,
    pub kind: FindingKind,
    pub seen: usize,
    pub end: Fate,
    /// The id of the one that it shares its end with, if it was not looked into by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with: Option<String>,
    pub reason: String,
}

/// The least counts most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Confirmed,
    Unconfirmed,
    Known,
    Noise,
}

impl Fate {
    pub const ALL: [Self; 4] = [Self::Confirmed, Self::Unconfirmed, Self::Known, Self::Noise];

    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Unconfirmed => "unconfirmed",
            Self::Known => "known",
            Self::Noise => "noise",
        }
    }
}

impl Ledger {
    pub fn count(&self, end: Fate) -> usize {
        self.entries.iter().filter(|entry| entry.end == end).map(|entry| entry.seen).sum()
    }

    /// Takes in that of another shard.
    pub(super) fn add(&mut self, other: Self) {
        self.seen += other.seen;
        for entry in other.entries {
            match self.entries.iter_mut().find(|own| own.id == entry.id) {
                Some(own) if entry.end < own.end => *own = LedgerEntry { seen: own.seen + entry.seen, ..entry },
                Some(own) => own.seen += entry.seen,
                None => self.entries.push(entry),
            }
        }
        self.entries.sort_by(|one, other| (one.end, &one.id).cmp(&(other.end, &other.id)));
    }
}
