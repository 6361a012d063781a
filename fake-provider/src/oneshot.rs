//! The answer to a one-shot call that wants JSON of a given schema, as T3 makes for titles and commit messages.

use serde_json::{Map, Value, json};

/// The reply if it is itself a JSON object, so that a script can choose the answer; else a value made from `schema`.
pub fn structured(schema: &Value, reply: &str) -> Value {
    serde_json::from_str(reply).ok().filter(Value::is_object).unwrap_or_else(|| example(schema, schema, 0))
}

fn example(schema: &Value, root: &Value, depth: usize) -> Value {
    if depth > contracts::limits::DEPTH {
        return Value::Null;
    }
    let inner = |schema| example(schema, root, depth + 1);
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
}
