//! What a search found, and how much it covered.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FORMAT, Ledger, Shard, TargetInfo};
use crate::change::{Lines, Ran};

/// What the `result.json` of `explore` holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exploration {
    pub format: u32,
    /// The one target, or before and after.
    pub targets: Vec<TargetInfo>,
    pub seed: u64,
    /// How many walks were played, not counting the replays that confirm and shrink.
    pub walks: usize,
    /// How many steps they took.
    #[serde(default)]
    pub steps: usize,
    pub seconds: f64,
    /// Whether it ended before its time, since walks around the change showed nothing new.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped_early: bool,
    /// With two checkouts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// Shortest first.
    pub findings: Vec<Finding>,
    /// The ids of the findings that were listed as known, and were seen again.
    pub known: Vec<String>,
    /// How often each sign was looked into and did not hold up.
    pub unrepeated: BTreeMap<String, usize>,
    /// What became of all that was seen. A result that has none kept no count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,
    pub coverage: Coverage,
    pub interrupted: bool,
    /// Why it ended early.
    pub incomplete: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FindingKind {
    Invariant,
    Difference,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The invariant's name, or the path of the field that differs.
    pub what: String,
    /// How many steps lead to it, not counting the checks.
    pub steps: usize,
    /// Its file, relative to the result's folder.
    pub scenario: String,
    /// The words by which a list of known findings names it.
    pub id: String,
    /// What was seen.
    pub saw: String,
    /// What else broke or differed at the same step.
    pub also: Vec<String>,
    /// Whether it repeated, and its scenario was then seen to show it.
    pub is_confirmed: bool,
    /// How often it was seen, and what each attempt to repeat it gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<String>,
    /// The changed lines that its steps ran, where that was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<Ran>>,
    /// The arguments of `compare` that select the row that showed it, if no walk did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<String>,
    /// The scenario's text.
    pub yaml: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    pub operations: Reach,
    /// The commands, methods and tools that the build declares, and why each of the others was left out.
    #[serde(default)]
    pub declared: Reach,
    #[serde(default)]
    pub left_out: BTreeMap<String, String>,
    /// Each operation straight after another.
    pub pairs: Reach,
    pub run_statuses: Reach,
    pub commands: Reach,
    /// No build lists them, so none is known to have been missed.
    pub event_types: Reach,
    /// The fields that the user's invariants name.
    pub fields: Reach,
    /// The operations that were left out, each with what the build lacks.
    pub lacking: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reach {
    pub reached: Vec<String>,
    pub never: Vec<String>,
}

impl Finding {
    /// The name of the one file that walks attach.
    pub const ATTACHMENT: &str = "shot.png";

    /// That file: one grey pixel.
    pub fn attachment() -> Vec<u8> {
        BASE64_STANDARD
            .decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==")
            .unwrap_or_default()
    }

    /// Whether its scenario ends in a check. One that does not shows its difference in a comparison.
    pub fn has_a_check(&self) -> bool {
        self.yaml.contains("\n  - expect: ")
    }

    /// Puts the shortest first. Each gets its file in `folder`, and its scenario an id of its own.
    pub fn number_all(findings: &mut [Self], folder: &str) {
        findings.sort_by(|one, other| (one.steps, &one.id).cmp(&(other.steps, &other.id)));
        for (finding, number) in findings.iter_mut().zip(1..) {
            finding.scenario = format!("{folder}/{number}.yaml");
            finding.yaml = format!("id: finding-{number}\n{}", finding.yaml.split_once('\n').unwrap_or_default().1);
        }
    }
}

impl Exploration {
    /// One that has not begun.
    pub fn empty(targets: Vec<TargetInfo>, seed: u64) -> Self {
        Self { format: FORMAT, targets, seed, ..Self::default() }
    }

    /// None if the text is no search's result in this format.
    pub fn parse(text: &str) -> Option<Result<Self, String>> {
        let tree: Value = serde_json::from_str(text).ok()?;
        (tree.get("findings").is_some() && tree["format"] == FORMAT)
            .then(|| serde_json::from_value(tree).map_err(|error| error.to_string()))
    }
}
