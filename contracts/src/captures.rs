//! `{{name}}` in a rule's script: the text that the group of this name matched.
//!
//! It is put into steps that are already parsed, so it can never add a step or a field.

use std::{borrow::Cow, collections::BTreeMap};

use regex::{Captures, Regex};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::yaml;

/// The text of each named group.
pub type Captured<'a> = BTreeMap<&'a str, &'a str>;

fn placeholder() -> Regex {
    Regex::new(r"\{\{(\w+)\}\}").expect("the pattern is valid")
}

/// `text` with a letter for each placeholder, so that the rest of it can be checked.
pub fn blank(text: &str) -> Cow<'_, str> {
    placeholder().replace_all(text, "x")
}

/// `steps` with each placeholder filled in.
pub fn fill<T: Serialize + DeserializeOwned>(steps: &[T], captured: &Captured) -> Result<Vec<T>, String> {
    let mut steps = json!(steps);
    Filler { placeholder: placeholder(), captured }.walk(&mut steps, Some(["", ""]))?;
    serde_json::from_value(steps).map_err(|error| error.to_string())
}

struct Filler<'a> {
    placeholder: Regex,
    captured: &'a Captured<'a>,
}

impl Filler<'_> {
    /// `keys` are the last two on the way to `value`. A tool's arguments have none, since they may use any name.
    fn walk(&self, value: &mut Value, keys: Option<[&str; 2]>) -> Result<(), String> {
        match value {
            Value::String(text) => {
                self.check_names(text)?;
                *text = match keys {
                    Some(["shell", "run"]) => self.command(text)?,
                    Some(["search", "pattern"]) => self.replace(text, |_, captured| regex::escape(captured)),
                    _ => self.replace(text, |_, captured| captured.to_owned()),
                };
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.walk(item, keys)),
            Value::Object(fields) => fields.iter_mut().try_for_each(|(key, field)| {
                let named = keys.filter(|[_, last]| !matches!(*last, "call" | "patch"));
                self.walk(field, named.map(|[_, last]| [last, key.as_str()]))
            }),
            _ => Ok(()),
        }
    }

    fn check_names(&self, text: &str) -> Result<(), String> {
        match self.placeholder.captures_iter(text).find(|found| !self.captured.contains_key(&found[1])) {
            Some(found) => Err(yaml::unknown("group", &found[1], self.captured.keys().copied())),
            None => Ok(()),
        }
    }

    fn replace(&self, text: &str, mut with: impl FnMut(&str, &str) -> String) -> String {
        self.placeholder.replace_all(text, |found: &Captures| with(&found[1], self.captured[&found[1]])).into_owned()
    }

    /// Text that could mean something to the shell goes in through a variable. Quotes would not do: in a comment or
    /// a here-document they protect nothing.
    fn command(&self, command: &str) -> Result<String, String> {
        let is_quoted = |start: usize| shlex::split(&command[..start]).is_none();
        if let Some(found) = self.placeholder.find_iter(command).find(|found| is_quoted(found.start())) {
            return Err(format!("in a shell `{}` is already one word, so put it outside any quotes", found.as_str()));
        }
        let mut variables = BTreeMap::new();
        let command = self.replace(command, |name, text| {
            if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c)) {
                return text.to_owned();
            }
            variables.insert(name.to_owned(), text.replace('\'', r"'\''"));
            format!("\"${{captured_{name}}}\"")
        });
        Ok(variables.iter().map(|(name, text)| format!("captured_{name}='{text}'; ")).collect::<String>() + &command)
    }
}
