//! Whether the target refused a step as was wanted. Only the target's own reason counts.

use serde_json::json;

use super::{Mask, stable};
use crate::{
    Error,
    driver::{DIED, INTERRUPTED, is_tag},
    history::History,
    verdict::Check,
};

/// The codes whose messages are in our words.
const WORDLESS: [&str; 3] = [Error::NO_RUN, Error::RUN_ENDED, INTERRUPTED];
/// How many characters of a reason an export wants again.
const EXPORTED: usize = 200;

/// `refusal` is the target's code and message, if it refused.
pub fn refusal(history: &History, wanted: &str, refusal: Option<(&str, &str)>) -> Check {
    let saw = refusal.map(|(code, message)| format!("{code}: {message}"));
    let holds = refusal.is_some_and(|(code, message)| fits(history, wanted, code, message));
    let note = refusal.filter(|_| !holds).and_then(|(code, _)| match code {
        DIED if !wanted.starts_with(DIED) => Some("T3 broke or could not decode it; only `refused: Die` takes that"),
        _ if is_tag(code) && code.contains(wanted) => Some("that fits any refusal; give words of the reason"),
        _ => None,
    });
    Check { note: note.map(str::to_owned), ..Check::new("refused", holds, json!(wanted), stable(history, json!(saw))) }
}

fn fits(history: &History, wanted: &str, code: &str, message: &str) -> bool {
    let has = |words: &str| {
        // Else `id` or `time` would be found in what stands for one.
        let has_masks = words.contains(['<', '$']);
        let shown = || stable(history, json!(message)).as_str().is_some_and(|shown| shown.contains(words));
        message.contains(words) || has_masks && (Mask::of(history).text(message).contains(words) || shown())
    };
    let after_code = wanted.strip_prefix(code).and_then(|rest| rest.strip_prefix(':')).map(str::trim_start);
    match after_code {
        _ if wanted == code || after_code == Some("") => !is_tag(code),
        Some(words) => has(words),
        // The complaint about a payload that does not decode quotes it, and so has almost any word in it.
        None if code == DIED || WORDLESS.contains(&code) => false,
        None => has(wanted) || !is_tag(code) && code != Error::GAVE_UP && code.contains(wanted),
    }
}

/// The words that this refusal has in any replay, and one for another reason has not.
pub fn refusal_words(history: &History, code: &str, message: &str) -> String {
    let reason = format!("{:.EXPORTED$}", Mask::of(history).text(message));
    match code {
        _ if WORDLESS.contains(&code) || reason.trim().is_empty() => code.to_owned(),
        _ if is_tag(code) => reason,
        _ => format!("{code}: {reason}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Verdict;

    fn passes(wanted: &str, saw: Option<(&str, &str)>) -> bool {
        refusal(&History::default(), wanted, saw).verdict == Verdict::Pass
    }

    #[test]
    fn a_crash_is_no_refusal_unless_it_is_asked_for() {
        assert!(passes("active", Some(("Error", "it has active work"))));
        assert!(!passes("active", Some(("Error", "it is archived"))));
        assert!(!passes("active", None));
        assert!(!passes("active", Some((DIED, "Missing key at activeRunId"))));
        assert!(passes("Die", Some((DIED, "Missing key at activeRunId"))));
    }

    #[test]
    fn neither_a_tag_nor_our_own_words_are_a_reason() {
        let tagged = Some(("DispatchError", "it is archived"));
        assert!(["DispatchError", "DispatchError:", "Error"].iter().all(|wanted| !passes(wanted, tagged)));
        assert!(passes("DispatchError: it is archived", tagged));
        assert!(passes("not_sendable", Some(("thread_not_sendable", "no"))));
        assert!(!passes("interrupt", Some((INTERRUPTED, "it was interrupted"))));
        assert!(
            !passes("failed", Some((Error::GAVE_UP, "no"))) && passes(Error::GAVE_UP, Some((Error::GAVE_UP, "no")))
        );
        assert!(!passes("time", Some(("DispatchError", "not before 2026-01-02T03:04:05Z"))));
    }

    #[test]
    fn the_words_of_an_export_fit_the_same_reason_with_other_ids_and_no_other_reason() {
        let wanted = refusal_words(&History::default(), "DispatchError", "The run run_0123456789ab is not active.");
        assert!(passes(&wanted, Some(("DispatchError", "The run run_ba9876543210 is not active."))));
        assert!(!passes(&wanted, Some(("DispatchError", "The run run_ba9876543210 is unknown."))));
    }
}
