//! What the names in a history stand for.

use std::sync::LazyLock;

use contracts::{t3::model::ThreadId, yaml};
use regex::Regex;
use serde_json::Value;

use super::{History, NamedRun, NamedThread};
use crate::{
    Error, Result,
    expression::{is_placeholder, unescaped},
    operation::Placeholder,
};

/// A word with a UUID or a long random part in it. T3 builds its ids from others, with `:` and percent signs.
pub const ID: &str =
    r"[\w:%-]*(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16}|_[0-9a-f]{12})(?:[\w:%-]*\w)?";

/// Whether a text is one generated id.
pub fn is_id(text: &str) -> bool {
    static WHOLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?-u)^{ID}$")).expect("the pattern is a constant"));
    WHOLE.is_match(text)
}

impl History {
    pub fn named_threads(&self) -> impl Iterator<Item = &NamedThread> {
        self.named_threads.values()
    }

    pub fn named_runs(&self) -> impl Iterator<Item = &NamedRun> {
        self.named_runs.values()
    }

    pub fn is_name(&self, name: &str) -> bool {
        self.named_threads.contains_key(name) || self.named_runs.contains_key(name) || self.values.contains_key(name)
    }

    /// A thread's name, if it has one.
    pub fn name_of(&self, thread: &ThreadId) -> Option<&str> {
        self.state(thread)?.name.as_deref()
    }

    /// What to call a thread in a message.
    pub fn label(&self, thread: &ThreadId) -> String {
        self.name_of(thread).unwrap_or("an unnamed thread").to_owned()
    }

    /// A [`Fact::Restless`](super::Fact::Restless) in words.
    pub fn unrest(&self, thread: &ThreadId, why: &str) -> String {
        format!("{} did not come to rest: {why}", self.label(thread))
    }

    /// The thread with this name or id.
    pub fn thread(&self, name: &str) -> Result<&NamedThread> {
        let by_id = || self.named_threads.get(self.name_of(&ThreadId(name.to_owned()))?);
        let found = self.named_threads.get(name).or_else(by_id);
        found
            .ok_or_else(|| Error::Invalid(yaml::unknown("thread", name, self.named_threads.keys().map(String::as_str))))
    }

    /// The run or message with this name, or the run with this id.
    pub fn run(&self, name: &str) -> Result<&NamedRun> {
        let by_id = || self.named_runs.get(self.placeholder(name)?.strip_prefix('$')?.strip_suffix(".run")?);
        let found = self.named_runs.get(name).or_else(by_id);
        found.ok_or_else(|| Error::Invalid(yaml::unknown("run", name, self.named_runs.keys().map(String::as_str))))
    }

    /// The `$name` that stands for an id.
    pub fn placeholder(&self, id: &str) -> Option<&str> {
        self.placeholders.get(id).map(String::as_str)
    }

    /// The result or value with this name.
    pub fn value(&self, name: &str) -> Result<&Value> {
        let unknown = || Error::Invalid(yaml::unknown("result", name, self.values.keys().map(String::as_str)));
        self.values.get(name).map(|value| &**value).ok_or_else(unknown)
    }

    /// What a `$name` stands for. Any other text stands for itself.
    pub fn fill_in_json(&self, text: &str) -> Result<Value> {
        if is_placeholder(text) { self.look_up(text) } else { Ok(unescaped(text).into()) }
    }

    /// The same for an id, which never begins with a `$` of its own.
    pub fn fill_in(&self, text: &str) -> Result<String> {
        match self.look_up(text)? {
            Value::String(id) => Ok(id),
            other => Err(Error::Invalid(format!("`{text}` is {other:.100}, which is no id"))),
        }
    }

    fn look_up(&self, text: &str) -> Result<Value> {
        let is_whole = |name: &str| self.named_threads.contains_key(name) || self.values.contains_key(name);
        let id = match Placeholder::parse(text, is_whole) {
            None => text,
            Some(Placeholder::Whole(name)) if self.values.contains_key(name) => return self.value(name).cloned(),
            Some(Placeholder::Whole(name)) => &self.thread(name)?.id.0,
            Some(Placeholder::Run(name)) => &self.run(name)?.run.0,
            Some(Placeholder::Message(name)) => &self.run(name)?.message.0,
            Some(Placeholder::Task(name)) => {
                let task = self.thread(name)?.task.as_ref();
                task.ok_or_else(|| Error::Invalid(format!("`{text}` is no task: nothing has delegated to {name}")))?
            }
        };
        Ok(id.into())
    }
}
