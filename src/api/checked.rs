use harness::{operation::Judged, verdict::Verdict};

use super::error::{Error, Result};

/// Succeeds only if the checks proved something.
pub(super) fn require_pass(judged: &Judged) -> Result<()> {
    let complaints =
        judged.checks.iter().filter(|check| check.verdict == judged.verdict).map(|check| check.complaint());
    let complaints = complaints.collect::<Vec<_>>().join("; ");
    match judged.verdict {
        Verdict::Pass => Ok(()),
        Verdict::Unsupported => Err(Error(harness::Error::Unsupported(complaints))),
        _ => Err(Error(harness::Error::Unexpected(complaints))),
    }
}
