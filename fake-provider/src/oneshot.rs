//! One-shot calls, as T3 makes for titles and commit messages: one turn, and an answer that may have to fit a schema.

use std::{
    io::{self, Read},
    sync::Arc,
};

use contracts::limits::{DEPTH, LINE_BYTES};
use serde_json::{Map, Value, json};

use crate::{
    engine::{Arrival, Prompt, Session},
    host::Host,
};

/// How many values an example may hold. A schema that refers to itself describes one without end.
const VALUES: usize = 10_000;

/// The prompt in `argument`, or else on standard input.
pub fn prompt(argument: Option<&str>) -> io::Result<String> {
    argument.map_or_else(read_prompt, |text| Ok(text.to_owned()))
}

pub fn queued(text: String) -> Prompt {
    Prompt { id: None, text, arrival: Arrival::Queue }
}

/// Waits for the end of the turn that `start` gives the session. Returns false if SIGTERM cut it.
pub async fn play(host: &Arc<Host>, session: &Session, start: impl FnOnce()) -> io::Result<bool> {
    let terminated = host.terminated()?;
    start();
    let finished = tokio::select! {
        () = session.settled(false) => true,
        () = terminated => false,
    };
    host.shells.close();
    Ok(finished)
}

fn read_prompt() -> io::Result<String> {
    let mut bytes = Vec::new();
    if io::stdin().take(LINE_BYTES as u64 + 1).read_to_end(&mut bytes)? > LINE_BYTES {
        return Err(io::Error::other("the prompt is longer than the limit of 64 MiB"));
    }
    String::from_utf8(bytes).map_err(|error| io::Error::other(format!("the prompt is not UTF-8: {error}")))
}

/// The reply if it is itself a JSON object, so that a script can choose the answer; else a value made from `schema`.
pub fn structured(schema: &Value, reply: &str) -> Value {
    let mut room = VALUES;
    serde_json::from_str(reply).ok().filter(Value::is_object).unwrap_or_else(|| example(schema, schema, 0, &mut room))
}

fn example(schema: &Value, root: &Value, depth: usize, room: &mut usize) -> Value {
    *room = room.saturating_sub(1);
    if depth > DEPTH || *room == 0 {
        return Value::Null;
    }
    let mut inner = |schema| example(schema, root, depth + 1, room);
    if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
        return fixed.clone();
    }
    let referred = schema["$ref"].as_str().and_then(|path| root.pointer(path.trim_start_matches('#')));
    if let Some(choice) = referred.or(schema["anyOf"].get(0)).or(schema["oneOf"].get(0)) {
        return inner(choice);
    }
    let bound = |name: &str| schema[name].as_u64().map(|bound| bound.min(1000) as usize);
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("string") => {
            let length = bound("minLength").unwrap_or(0).max(10).min(bound("maxLength").unwrap_or(usize::MAX));
            "understudy".chars().cycle().take(length).collect::<String>().into()
        }
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(0)),
        Some("boolean") => false.into(),
        Some("null") => Value::Null,
        Some("array") => (0..bound("minItems").unwrap_or(0)).map(|_| inner(&schema["items"])).collect(),
        _ => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            required.map(|name| (name.to_owned(), inner(&schema["properties"][name]))).collect::<Map<_, _>>().into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_conforms_unless_the_script_gave_its_own() {
        let schema = json!({"type": "object", "required": ["title", "kind", "tags"], "$defs": {"k": {"enum": ["fix"]}},
            "properties": {"title": {"type": "string", "maxLength": 5}, "kind": {"$ref": "#/$defs/k"},
                           "tags": {"type": "array", "minItems": 1, "items": {"type": "boolean"}}}});
        assert_eq!(structured(&schema, "prose"), json!({"title": "under", "kind": "fix", "tags": [false]}));
        assert_eq!(structured(&schema, r#"{"title": "mine"}"#), json!({"title": "mine"}));
    }

    #[test]
    fn a_schema_that_refers_to_itself_gets_an_answer_of_bounded_size() {
        let schema = json!({"type": "array", "minItems": 1000, "items": {"$ref": "#"}});
        assert!(structured(&schema, "").to_string().len() < 1 << 20);
    }
}
