//! What a probe can be asked, and what it tells of a server's work. `controls.cjs` has what each request does.

use std::{fs, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `staying` are the children that it is not to wait for.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Request {
    Lines,
    Advance { until: u64, staying: Vec<u32> },
    Rest { staying: Vec<u32> },
    Hold { holds: bool },
    Release { any: bool },
    Counts { has_heap: bool },
    Doom { doom: Option<Doom> },
}

/// The commit to die at, by its name or its number. With neither, commits are only counted.
#[derive(Clone, Default, Serialize)]
pub struct Doom {
    pub name: Option<String>,
    pub number: Option<usize>,
    /// Whether it is made first.
    pub after: bool,
}

/// A transaction that changed a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    /// It is the same in each run that makes it.
    pub name: String,
    /// Its place in its step, from 1.
    pub number: usize,
    pub tables: Vec<String>,
    /// Whether the server died there.
    pub is_fatal: bool,
}

impl Commit {
    /// The file in a probe's folder that has those counted so far. It outlives the server.
    pub const LOG: &str = "commits";

    pub fn all_in(folder: &Path) -> Vec<Self> {
        let log = fs::read_to_string(folder.join(Self::LOG)).unwrap_or_default();
        log.lines().flat_map(serde_json::from_str).collect()
    }

    pub fn words(&self) -> String {
        format!("commit {} ({}), which writes {}", self.number, self.name, self.tables.join(", "))
    }
}

/// What some steps cost the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// SQL statements, and the rows that they returned.
    pub statements: u64,
    pub rows: u64,
    /// Sent on its clients' WebSockets.
    pub bytes: u64,
    pub processes: u64,
    pub cpu_ms: u64,
    /// What its main thread's heap holds afterwards.
    pub heap_bytes: u64,
}

impl Counts {
    pub const NAMES: [&str; 6] = ["statements", "rows", "bytes", "processes", "cpu_ms", "heap_bytes"];
    /// For each count that does not depend on the machine, the least change that is worth a word.
    const FLOORS: [u64; 4] = [10, 20, 2000, 3];

    /// In the order of [`Self::NAMES`].
    pub fn all(&self) -> [u64; 6] {
        [self.statements, self.rows, self.bytes, self.processes, self.cpu_ms, self.heap_bytes]
    }

    pub fn since(self, earlier: Self) -> Self {
        let [statements, rows, bytes, processes, cpu_ms] =
            [0, 1, 2, 3, 4].map(|place| self.all()[place].saturating_sub(earlier.all()[place]));
        Self { statements, rows, bytes, processes, cpu_ms, ..self }
    }

    /// The counts in which one side has at least a fifth more than the other.
    pub fn marked(sides: [&Self; 2]) -> impl Iterator<Item = (&'static str, [u64; 2])> + use<> {
        let all = sides.map(Self::all);
        let each = (0..Self::FLOORS.len()).map(move |place| (place, all.map(|side| side[place])));
        each.filter(|(place, [one, other])| one.abs_diff(*other) >= Self::FLOORS[*place].max(one.min(other) / 5))
            .map(|(place, sides)| (Self::NAMES[place], sides))
    }
}
