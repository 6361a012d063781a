//! The arguments of the script steps in which an agent does its work: files, lists and questions.

use std::path::{Component, Path};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::captures;

// It has no doc comment, since the schema would repeat that for each use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct InnerPath(String);

impl InnerPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for InnerPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if path.is_empty() || path.contains('\0') {
            return Err("a path must not be empty or hold a NUL".into());
        }
        match Path::new(&path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            true => Ok(Self(path)),
            false => Err(format!("`{path}` must stay inside the session's folder: no `..`, and no `/` at its start")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// A file in the session's folder.
    pub path: InnerPath,
    /// Its whole new content.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A regular expression.
    #[serde(deserialize_with = "pattern")]
    pub pattern: String,
    /// A file or folder. The default is all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<InnerPath>,
}

fn pattern<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(try_from = "String")]
    struct Checked(String);

    impl TryFrom<String> for Checked {
        type Error = regex::Error;

        fn try_from(text: String) -> Result<Self, regex::Error> {
            Regex::new(&captures::blank(&text)).map(|_| Self(text))
        }
    }

    Checked::deserialize(field).map(|checked| checked.0)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Todo {
    pub text: String,
    #[serde(default)]
    pub status: Progress,
}

impl From<String> for Todo {
    fn from(text: String) -> Self {
        Self { text, status: Progress::Pending }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Progress {
    #[default]
    Pending,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    /// The question.
    pub text: String,
    /// Two to four answers to offer.
    #[serde(deserialize_with = "options")]
    pub options: Vec<String>,
}

/// Claude Code takes no other list, and one script is to mean the same on every protocol.
fn options<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<String>, D::Error> {
    let options = Vec::<String>::deserialize(field)?;
    if !(2..=4).contains(&options.len()) || (1..options.len()).any(|at| options[..at].contains(&options[at])) {
        return Err(D::Error::custom("a question takes two to four options, all different"));
    }
    Ok(options)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    /// Tokens read.
    pub input: u32,
    /// Tokens written.
    pub output: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
#[schemars(inline, extend("maximum" = 100))]
pub struct Percent(pub u8);

impl TryFrom<u64> for Percent {
    type Error = &'static str;

    fn try_from(percent: u64) -> Result<Self, Self::Error> {
        u8::try_from(percent).ok().filter(|percent| *percent <= 100).map(Self).ok_or("a percentage is from 0 to 100")
    }
}

#[cfg(test)]
mod tests {
    use crate::script::parse;

    #[test]
    fn a_mistake_that_the_text_shows_is_refused_on_its_line() {
        for (step, cause) in [
            ("read: ../a", "must stay inside"),
            ("read: ''", "must not be empty"),
            ("edit: {path: /etc/a, text: x}", "must stay inside"),
            ("search: {pattern: a, path: b/../..}", "must stay inside"),
            ("search: {pattern: '('}", "unclosed group"),
            ("question: {text: a, options: [b]}", "two to four"),
            ("question: {text: a, options: [b, b]}", "all different"),
            ("rate_limit: 101", "from 0 to 100"),
            ("todo: [{text: a, status: done}]", "unknown name `done`"),
            ("subagent: {task: a, steps: [plan: b]}", "cannot play `plan`"),
            ("subagent: {task: a, steps: [shell: {run: b, background: true}]}", "a background `shell`"),
        ] {
            let mistake = parse(&format!("- say: a\n- {step}\n- say: b")).unwrap_err();
            assert!(mistake.line == 2 && mistake.message.contains(cause), "{step}: {mistake}");
        }
    }

    #[test]
    fn a_subagents_steps_count_toward_the_limit() {
        let script = |inner| format!("- subagent: {{task: a, steps: [{}]}}", "hang,".repeat(inner));
        assert!(parse(&script(9_999)).is_ok());
        assert!(parse(&script(10_000)).unwrap_err().message.contains("10001 steps"));
    }
}
