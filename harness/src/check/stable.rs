//! Takes out of a value what differs between equal runs.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::history::History;

/// A word with a UUID or a long random part in it. T3 builds its ids from others, with `:` and percent signs.
const ID: &str = r"[\w:%-]*(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{20}|_[0-9a-f]{12})(?:[\w:%-]*\w)?";
const TIME: &str = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z";
/// The number in the folder of a row's project.
const PROJECT: &str = r"/projects/\d+-";

static CHANGEABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?-u)(?<time>{TIME})|(?<project>{PROJECT})|{ID}")).expect("the pattern is a constant")
});

/// `value` with its `$name` or `<id>` for each generated id, and `<time>` for each time.
pub fn stable(history: &History, value: Value) -> Value {
    let replacement = |found: &Captures| match (found.name("time"), found.name("project")) {
        (Some(_), _) => "<time>".to_owned(),
        (_, Some(_)) => "/projects/".to_owned(),
        _ => history.placeholder(&found[0]).unwrap_or("<id>").to_owned(),
    };
    match value {
        Value::String(text) => CHANGEABLE.replace_all(&text, replacement).into(),
        Value::Array(items) => items.into_iter().map(|item| stable(history, item)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, stable(history, field))).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_times_go_and_the_words_around_them_stay() {
        let id = "node:delegated-task:command%3Amcp%3A5c3f0b5f-ec69-4ad1-bfad-71aebd2ff32a%3Aordinal%3A1";
        let text = format!("Task {id}: done at 2026-01-02T03:04:05.678Z in sh_0123456789ab, for 12 of 2026.");
        assert_eq!(stable(&History::default(), text.into()), "Task <id>: done at <time> in <id>, for 12 of 2026.");
    }
}
