//! A finding's scenario as text, with a line for each step.

use std::io;

use contracts::yaml::Mistake;
use serde_json::{Map, Value, json};

use crate::{
    operation::Operation,
    results::Finding,
    scenario::{Line, Scenario},
};

pub fn text(title: &str, settings: &Map<String, Value>, lines: &[Line]) -> String {
    let line = |line: &Line| {
        let step = flow(&json!(line));
        format!("  - {}\n", step.strip_prefix('{').and_then(|step| step.strip_suffix('}')).unwrap_or(&step))
    };
    let settings = if settings.is_empty() { String::new() } else { format!("settings: {}\n", flow(&json!(settings))) };
    format!(
        "id: finding\ntitle: {}\n{settings}steps:\n{}",
        flow(&title.into()),
        String::from_iter(lines.iter().map(line))
    )
}

pub fn parse(text: &str) -> Result<Scenario, Mistake> {
    Scenario::parse_with(text, |_| io::Result::Ok(Finding::attachment()))
}

/// YAML on one line. It is JSON, without the quotes that a plain word does not need.
fn flow(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(word) if is_plain(word) => word.clone(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(flow).collect())),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| {
                format!("{}: {}", flow(&name.as_str().into()), flow(short_form(name, value).unwrap_or(value)))
            };
            format!("{{{}}}", joined(fields.iter().map(field).collect()))
        }
        other => other.to_string(),
    }
}

/// The `T` of `finish: {thread: T}`, if that alone means the same.
fn short_form<'a>(name: &str, arguments: &'a Value) -> Option<&'a Value> {
    let only = arguments.as_object().filter(|fields| fields.len() == 1)?.values().next()?;
    let operation: Operation = serde_json::from_value(json!({name: only})).ok()?;
    (json!(operation)[name] == *arguments).then_some(only)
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
