//! A step of a walk, and a walk as a scenario's text.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use contracts::yaml::Mistake;
use serde_json::{Value, json};

use crate::{
    Error, Result,
    operation::{Name, Operation},
    scenario::{self, Scenario},
};

/// The name of the one file that walks attach.
pub const ATTACHMENT: &str = "shot.png";

/// That file: one grey pixel.
pub fn attachment() -> Vec<u8> {
    BASE64_STANDARD
        .decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==")
        .unwrap_or_default()
}

/// One operation, or several in flight together. Each comes after its move's name, as a scenario would write it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub parts: Vec<(&'static str, Value)>,
}

impl Step {
    pub fn of(name: &'static str, operation: Value) -> Self {
        Self { parts: vec![(name, operation)] }
    }

    /// Each of its operations as a step of its own.
    pub fn singly(&self) -> impl Iterator<Item = Self> {
        self.parts.iter().map(|part| Self { parts: vec![part.clone()] })
    }

    pub fn operations(&self) -> Result<Vec<Operation>> {
        let parse = |(name, written): &(&str, Value)| {
            let mut operation = serde_json::from_value(written.clone())
                .map_err(|error| Error::Harness(format!("the move {name} is no operation: {error}")))?;
            if let Operation::Send(send) = &mut operation {
                send.attach.iter_mut().for_each(|file| file.bytes = Some(attachment().into()));
            }
            Ok(operation)
        };
        self.parts.iter().map(parse).collect()
    }

    /// The threads that it is about, and then one that it makes.
    pub fn names(&self) -> Vec<String> {
        let own = |mut operation: Operation| -> Vec<_> {
            let is_thread = |name: &&str| name.starts_with(char::is_uppercase);
            let name = |name: Name| match &name {
                Name::Thread(thread) => Some(thread.to_string()),
                _ => name.given().map(|(name, _)| name).filter(is_thread).map(str::to_owned),
            };
            operation.names().into_iter().filter_map(name).collect()
        };
        self.operations().into_iter().flatten().flat_map(own).collect()
    }

    /// Two orders to one agent would race in understudy, and not in T3.
    pub fn can_race(&self, other: &Self) -> bool {
        let agent = |step: &Self| {
            let (kind, arguments) = step.parts[0].1.as_object()?.iter().next()?;
            let is_order = ["play", "finish", "drain"].contains(&kind.as_str()) || arguments.get("from").is_some();
            step.names().into_iter().next().filter(|_| is_order)
        };
        let is_plain = |step: &Self| !["restart", "disconnect", "reconnect", "drain"].contains(&step.parts[0].0);
        is_plain(self) && is_plain(other) && (agent(self).is_none() || agent(self) != agent(other))
    }

    /// The step as a scenario has it. `wrap` may put an operation, given with its place, into a `try`.
    pub fn written(&self, wrap: impl Fn(usize, &Value) -> Value) -> Value {
        let mut parts: Vec<_> =
            self.parts.iter().enumerate().map(|(place, (_, operation))| wrap(place, operation)).collect();
        if parts.len() == 1 { parts.remove(0) } else { json!({"together": parts}) }
    }
}

/// A scenario with one line for each of `steps`.
pub fn text(id: &str, title: &str, steps: &[Value]) -> String {
    let lines = steps.iter().map(|step| {
        let step = flow(step);
        format!("  - {}\n", step.strip_prefix('{').and_then(|step| step.strip_suffix('}')).unwrap_or(&step))
    });
    format!("id: {id}\ntitle: {}\nsteps:\n{}", flow(&title.into()), lines.collect::<String>())
}

/// Whether each name in a walk is given before it is used.
pub fn is_valid(steps: &[Step]) -> bool {
    let operations = steps.iter().flat_map(|step| step.operations().unwrap_or_default());
    Scenario::of("walk", operations.map(|operation| scenario::Step::Do(operation).into()).collect()).is_valid()
}

pub fn parse(text: &str) -> Result<Scenario, Mistake> {
    Scenario::parse_with(text, |_| io::Result::Ok(attachment()))
}

/// YAML on one line. It is JSON, without the quotes that a plain word does not need.
fn flow(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(word) if is_plain(word) => word.clone(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(flow).collect())),
        Value::Object(fields) => {
            let field = |(name, value): (&String, _)| format!("{}: {}", flow(&name.as_str().into()), flow(value));
            format!("{{{}}}", joined(fields.iter().map(field).collect()))
        }
        other => other.to_string(),
    }
}

fn is_plain(word: &str) -> bool {
    let is_special = ["true", "false", "null", "nan", "inf", "infinity"].contains(&word.to_lowercase().as_str());
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '$')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "$_-.".contains(c))
        && !is_special
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_read_back_as_it_was_written() {
        let value = json!({"a b": ["null", "No", "1", "", "a: b", "x\n#y", "$T.run", "é\u{1}", "{", null, 1.5, {}]});
        assert_eq!(contracts::yaml::parse::<Value>(&flow(&value)).unwrap(), value);
    }
}
