//! All the evidence for one branch.

use serde::{Deserialize, Serialize};

use super::{Comparison, Conclusion, Exploration, Finding, FindingKind};
use crate::{change::Lines, verdict::Verdict};

/// What the `result.json` of `prove` holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    /// Its `findings` and `lines` are those of the rows too.
    #[serde(flatten)]
    pub search: Exploration,
    /// The command that repeats it.
    pub command: String,
    /// The scenarios that were named.
    pub claims: Option<Comparison>,
    pub shipped: Shipped,
}

/// What became of the rows that ship.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shipped {
    /// Those that may have run the change.
    pub compared: Option<Comparison>,
    /// The ids of those that ran none of it, and of those that there was no time for.
    pub missed: Vec<String>,
    pub not_run: Vec<String>,
}

impl Proof {
    /// None if the text is no result of `prove`.
    pub fn parse(text: &str) -> Option<Result<Self, String>> {
        let tree: serde_json::Value = serde_json::from_str(text).ok()?;
        (tree.get("shipped").is_some() && tree["format"] == super::FORMAT)
            .then(|| serde_json::from_value(tree).map_err(|error| error.to_string()))
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.claims.iter().chain(&self.shipped.compared)
    }

    /// The invariants that only the new build breaks.
    pub fn breaches(&self) -> impl Iterator<Item = &Finding> {
        self.search.findings.iter().filter(|finding| self.is_a_breach(finding))
    }

    /// One that does not repeat may be a race that the change has brought, unless no changed line ever ran.
    pub fn is_a_breach(&self, finding: &Finding) -> bool {
        let is_untouched = |lines: &Lines| lines.changed > 0 && lines.ran + lines.loaded == 0;
        finding.kind == FindingKind::Invariant
            && (finding.is_confirmed || !self.search.lines.as_ref().is_some_and(is_untouched))
    }

    pub fn regressions(&self) -> usize {
        self.breaches().count() + self.comparisons().map(|rows| rows.regressions.len()).sum::<usize>()
    }

    /// Other differences do not fail it.
    pub fn conclusion(&self) -> Conclusion {
        let has_broken =
            |claims: &Comparison| [&claims.before, &claims.after].iter().any(|side| side.count(Verdict::Error) > 0);
        match self.search.incomplete {
            _ if self.search.interrupted => Conclusion::Interrupted,
            Some(_) => Conclusion::Broke,
            None if self.claims.iter().any(has_broken) => Conclusion::Broke,
            None if self.regressions() > 0 || self.claims.iter().any(|claims| !claims.unproved.is_empty()) => {
                Conclusion::Failed
            }
            None => Conclusion::Passed,
        }
    }
}
