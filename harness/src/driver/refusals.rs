//! The shapes in which T3 says no.

use contracts::t3::rpc::ExitReason;
use serde_json::{Map, Value};

use super::vocabulary::{self, Word};
use crate::Error;

/// The code of a refusal in which the server broke, or could not decode the request.
pub const DIED: &str = "Die";
/// The code of one in which the request was cut short, and T3 gave no words.
pub const INTERRUPTED: &str = "Interrupt";
/// The code of a tool's error that has none of its own.
pub(super) const TOOL_ERROR: &str = "tool_error";

/// How Node, SQLite and the system say that a write found no room.
const NO_SPACE: [&str; 6] =
    ["ENOSPC", "EDQUOT", "SQLITE_FULL", "database or disk is full", "No space left on device", "Disk quota exceeded"];

pub fn is_out_of_space(text: &str) -> bool {
    NO_SPACE.iter().any(|words| text.contains(words))
}

/// Whether a code names only the class of an error, and so fits any refusal of the same request.
pub fn is_tag(code: &str) -> bool {
    code == TOOL_ERROR || code.starts_with(char::is_uppercase) && code != DIED && code != INTERRUPTED
}

/// The command or the method that the server broke in, if that is what this error is.
pub fn crash_site(error: &Error) -> Option<&str> {
    match error {
        Error::Refused { code, message, .. } if code == DIED => message.split(':').next(),
        _ => None,
    }
}

/// Whether a defect only says that one of these fields of the request did not fit its schema.
pub fn is_undecodable(message: &str, payload: &Map<String, Value>) -> bool {
    payload.keys().any(|field| message.contains(&format!("\n  at [\"{field}\"]")))
}

/// `what` is the command's type, or else the method.
pub(super) fn failure(method: &str, what: &str, cause: Option<&ExitReason>) -> Error {
    match cause {
        Some(ExitReason::Die { defect }) if words(defect) == format!("Unknown request tag: {method}") => {
            vocabulary::missing(Word::Method, method, [])
        }
        Some(ExitReason::Die { defect: error } | ExitReason::Fail { error }) if is_out_of_space(&error.to_string()) => {
            Error::Harness(format!("the disk is full, so the target could not do {what}: {}", words(error)))
        }
        Some(ExitReason::Die { defect }) => Error::refused(DIED, format!("{what}: {}", words(defect))),
        Some(ExitReason::Fail { error }) => Error::refused(error["_tag"].as_str().unwrap_or("Fail"), words(error)),
        Some(ExitReason::Interrupt) | None => Error::refused(INTERRUPTED, "it was interrupted"),
    }
}

/// An error's message, and those of its causes. A cause that only says which command failed is no reason, and is left out.
pub(super) fn words(error: &Value) -> String {
    let inner = |error: &&'_ Value| -> Option<&'static str> {
        ["detail", "cause"].into_iter().find(|key| !error[key].is_null())
    };
    let chain = std::iter::successors(Some(error), |error| inner(error).map(|key| &error[key]));
    let text =
        |error: &Value| error.as_str().or(error["message"].as_str()).map_or_else(|| error.to_string(), str::to_owned);
    let names_the_command = |text: &str| error["commandId"].as_str().is_some_and(|id| text.contains(id));
    let texts = chain.map(text).enumerate().filter(|(depth, text)| *depth == 0 || !names_the_command(text));
    let mut texts: Vec<_> = texts.map(|(_, text)| format!("{:.300}", without_long_ids(&text))).collect();
    texts.dedup();
    texts.into_iter().rev().reduce(|cause, own| format!("{own} ({cause})")).unwrap_or_default()
}

/// T3 builds its ids from others, and two of them would fill all the room for its words.
pub(super) fn without_long_ids(text: &str) -> String {
    let words = text.split(' ').map(|word| if word.len() > 60 && word.contains("%3A") { "<id>" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::verdict::Verdict;

    fn refusal(error: Value) -> Error {
        failure("orchestration.dispatchCommand", "run.interrupt", Some(&ExitReason::Fail { error }))
    }

    #[test]
    fn a_refusal_has_the_targets_reasons_and_not_the_name_of_the_command() {
        let cause = json!({"message": "Failed to dispatch run.interrupt (c-1).", "cause": "It is queued."});
        let error = refusal(json!({"_tag": "SomeError", "commandId": "c-1", "message": "No.", "cause": cause}));
        assert_eq!(error, Error::refused("SomeError", "No. (It is queued.)"));
    }

    #[test]
    fn a_refusal_for_a_full_disk_is_an_error_however_deep_the_cause_lies() {
        let error = refusal(json!({"message": "No.", "detail": "No.", "cause": {"code": "SQLITE_FULL"}}));
        assert!(error.verdict() == Verdict::Error && error.to_string().contains("the disk is full"), "{error}");
    }
}
