//! Whether the target refused a step as was wanted.

use serde_json::json;

use super::stable;
use crate::{driver::DIED, history::History, verdict::Check};

/// `refusal` is the target's code and message, if it refused.
pub fn refusal(history: &History, wanted: &str, refusal: Option<(&str, &str)>) -> Check {
    let saw = refusal.map(|(code, message)| format!("{code}: {message}"));
    // The complaint about a payload that does not decode quotes it, and so has almost any word in it.
    let is_unasked_crash = refusal.is_some_and(|(code, _)| code == DIED) && !wanted.starts_with(DIED);
    let holds = saw.as_ref().is_some_and(|saw| saw.contains(wanted)) && !is_unasked_crash;
    let note = is_unasked_crash.then(|| "T3 broke or could not decode it; only `refused: Die` takes that".to_owned());
    Check { note, ..Check::new("refused", holds, json!(wanted), stable(history, json!(saw))) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Verdict;

    #[test]
    fn a_crash_is_no_refusal_unless_it_is_asked_for() {
        let passes = |wanted, saw| refusal(&History::default(), wanted, saw).verdict == Verdict::Pass;
        assert!(passes("active", Some(("Error", "it has active work"))));
        assert!(!passes("active", Some(("Error", "it is archived"))));
        assert!(!passes("active", None));
        assert!(!passes("active", Some((DIED, "Missing key at activeRunId"))));
        assert!(passes("Die", Some((DIED, "Missing key at activeRunId"))));
    }
}
