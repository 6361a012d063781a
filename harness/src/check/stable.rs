//! Takes out of a value what differs between equal runs.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::history::{History, ID};

const TIME: &str = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z";
/// The number in the folder of a row's project.
const PROJECT: &str = r"/(?:projects|worktrees)/\d+-";
/// A hash or a token, if it turns out to mix digits and letters or to change its case often.
const LONG_WORD: &str = r"[\w-]{24,}";

static CHANGEABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?-u)(?<time>{TIME})|(?<project>{PROJECT})|{ID}|(?<long>{LONG_WORD})"))
        .expect("the pattern is a constant")
});

/// `value` with its `$name` or `<id>` for each generated id, and `<time>` for each time.
pub fn stable(history: &History, value: Value) -> Value {
    map_texts(value, &|text| replace(&text, |id| history.placeholder(id), |_| {}))
}

/// `taken` is told each id and time.
fn replace<'a>(text: &str, name: impl Fn(&str) -> Option<&'a str>, mut taken: impl FnMut(&str)) -> String {
    let replacement = |found: &Captures| match (found.name("time"), found.name("project"), found.name("long")) {
        (_, Some(project), _) => project.as_str().trim_end_matches(|c| c != '/').to_owned(),
        (.., Some(word)) if !is_random(word.as_str()) => word.as_str().to_owned(),
        (time, ..) => {
            taken(&found[0]);
            time.map_or_else(|| name(&found[0]).unwrap_or("<id>"), |_| "<time>").to_owned()
        }
    };
    CHANGEABLE.replace_all(text, replacement).into_owned()
}

/// In words, however joined, few capitals and digits follow a letter of another kind.
fn is_random(word: &str) -> bool {
    let kind = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let is_jump = |pair: &&[u8]| {
        pair[0].is_ascii_alphanumeric() && kind(pair[1]) != (false, false) && kind(pair[0]) != kind(pair[1])
    };
    word.as_bytes().windows(2).filter(is_jump).count() * 6 > word.len()
}

pub(super) fn map_texts(value: Value, change: &impl Fn(String) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.into_iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, map_texts(field, change))).collect(),
        other => other,
    }
}

/// `value` as a scenario must write it, so that no text in it is taken for a `$name`.
pub fn escaped(value: Value) -> Value {
    map_texts(value, &|text| if text.starts_with('$') { format!("${text}") } else { text })
}

/// Takes out what differs between rows, too: it gives no id a name, and knows the row's folders.
#[derive(Clone, Default)]
pub struct Mask {
    own: Vec<(String, &'static str)>,
}

impl Mask {
    pub fn of(history: &History) -> Self {
        let project = &history.project;
        let folders = [
            (project.home.clone(), "<home>"),
            (format!("/{}", project.folder), "/<project>"),
            (project.lane.clone(), ""),
        ];
        Self { own: folders.into_iter().chain(project.local.clone()).filter(|(path, _)| path.len() > 1).collect() }
    }

    pub fn text(&self, text: &str) -> String {
        self.split(text).0
    }

    /// The same, and the ids and times that it took out.
    pub fn split(&self, text: &str) -> (String, Vec<String>) {
        // A server listens on whichever ports are free.
        static ADDRESS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)127\.0\.0\.1:\d+").expect("the pattern is a constant"));
        let text = self.own.iter().fold(text.to_owned(), |text, (path, short)| text.replace(path, short));
        let text = ADDRESS.replace_all(&text, "<address>");
        let mut taken = Vec::new();
        (replace(&text, |_| None, |part| taken.push(part.to_owned())), taken)
    }

    pub fn value(&self, value: Value) -> Value {
        map_texts(value, &|text| self.text(&text))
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

    #[test]
    fn a_long_word_goes_only_if_it_looks_random() {
        let text = "refs/Yzk4ZTM1YTc0OGQ0NzE2MmM1ZTk/1 OrchestrationV2DispatchCommandError claude-sonnet-4-6-20260101";
        assert_eq!(Mask::default().text(text), text.replace("Yzk4ZTM1YTc0OGQ0NzE2MmM1ZTk", "<id>"));
    }
}
