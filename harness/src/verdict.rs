//! What a check found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// What was seen is what was expected.
    Pass,
    /// There is positive evidence that the target lacks the feature.
    Unsupported,
    /// Something else was seen, the target refused, or a wait expired.
    Fail,
    /// The harness broke, a script could not be played, or the target died.
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub expected: Value,
    pub saw: Value,
    /// Why it is unsupported, what is absent, or how long its window was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// What one step checked and recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Judgement {
    /// The word that goes before the name of each check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The checks of values that are the same in equal runs.
    pub checks: Vec<Check>,
    /// The checks that compare times.
    pub agreements: Vec<Check>,
    /// The values that were kept and not judged.
    pub recorded: Map<String, Value>,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unsupported => "unsupported",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

impl Check {
    pub fn new(name: &str, holds: bool, expected: Value, saw: Value) -> Self {
        let verdict = if holds { Verdict::Pass } else { Verdict::Fail };
        Self { name: name.to_owned(), verdict, expected, saw, note: None }
    }

    pub fn unsupported(self, why: &str) -> Self {
        Self { verdict: Verdict::Unsupported, note: Some(why.to_owned()), ..self }
    }

    /// Why it did not pass.
    pub fn complaint(&self) -> String {
        let Self { name, expected, saw, .. } = self;
        match (self.verdict, &self.note) {
            (Verdict::Unsupported, Some(why)) => format!("{name} is unsupported: {why}"),
            (_, Some(note)) => format!("{name}: expected {expected}, saw {saw} ({note})"),
            (_, None) => format!("{name}: expected {expected}, saw {saw}"),
        }
    }
}

impl Judgement {
    pub fn all(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(&self.agreements)
    }

    /// The worst of its checks. A build from before the work clock has no `sender` and no anchor in its `shell` rows, and
    /// can still show what a message did to the clock. So those two are excused beside a check that passed.
    pub fn verdict(&self) -> Verdict {
        let has_passed = self.all().any(|check| check.verdict == Verdict::Pass);
        let is_excused = |check: &Check| {
            has_passed && check.verdict == Verdict::Unsupported && ["sender", "shell"].contains(&check.name.as_str())
        };
        self.all().filter(|check| !is_excused(check)).map(|check| check.verdict).max().unwrap_or(Verdict::Pass)
    }
}
