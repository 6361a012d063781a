//! The structure in a JSON Schema: its fields, types and choices. Bounds and patterns are left to the build.
//!
//! A scenario's payload has `$names` in it and leaves out the ids that a step adds, and a complaint is to give the nearest
//! name. So it is held against a schema here, and not by a general validator.

use std::collections::BTreeSet;

use contracts::yaml;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::expression::is_placeholder;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(rename = "enum", skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Value>,
    #[serde(alias = "oneOf", skip_serializing_if = "Vec::is_empty")]
    any_of: Vec<Schema>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub properties: IndexMap<String, Schema>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Box<Schema>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// The one of the `known` words that `word` would be, but for a slip of the pen.
pub fn near<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let slips = |other: &str| strsim::damerau_levenshtein(&word.to_lowercase(), &other.to_lowercase());
    yaml::nearest(word, known).filter(|other| slips(other) <= if word.len() < 9 { 1 } else { 2 })
}

impl Schema {
    /// The forms of a union, however it is nested.
    pub fn forms(&self) -> Vec<&Self> {
        if self.any_of.is_empty() { vec![self] } else { self.any_of.iter().flat_map(Self::forms).collect() }
    }

    /// A bound such as `minimum`.
    pub fn bound(&self, name: &str) -> Option<i64> {
        let parts = self.rest.get("allOf").and_then(Value::as_array).into_iter().flatten();
        self.rest.get(name).into_iter().chain(parts.filter_map(|part| part.get(name))).find_map(Value::as_i64)
    }

    /// Whether it is the payload of a method that answers with a stream.
    pub fn is_a_stream(&self) -> bool {
        self.rest.contains_key("stream")
    }

    fn is_of_its_type(&self, value: &Value) -> bool {
        match (self.kind.as_deref(), value) {
            (Some("integer"), Value::Number(number)) => !number.is_f64(),
            (None, _)
            | (Some("null"), Value::Null)
            | (Some("boolean"), Value::Bool(_))
            | (Some("number"), Value::Number(_))
            | (Some("string"), Value::String(_))
            | (Some("array"), Value::Array(_))
            | (Some("object"), Value::Object(_)) => true,
            _ => false,
        }
    }

    /// What is wrong with `value`, which stands at `path`. The fields that are `added` later need not be there.
    pub fn complaints(&self, value: &Value, path: &str, added: &[&str]) -> Vec<String> {
        let forms: Vec<_> = self.forms().into_iter().filter(|form| form.is_of_its_type(value)).collect();
        let takes = |form: &&Self| form.choices.is_empty() || form.choices.contains(value);
        if value.as_str().is_some_and(is_placeholder) {
            return Vec::new();
        } else if !forms.iter().any(takes) {
            let words = forms.iter().flat_map(|form| &form.choices).filter_map(Value::as_str);
            let nearest = value.as_str().and_then(|word| yaml::nearest(word, words));
            let advice = nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default();
            return vec![format!("`{path}` is {value:.80}, and must be {:.300}{advice}", self.brief())];
        }
        // Of several forms, the one that was meant has the right `type` or the like, and the fewest faults.
        let is_another = |form: &Self| {
            let mut tags = form.properties.iter().filter(|(_, field)| field.choices.len() == 1);
            tags.any(|(name, field)| value.get(name).is_some_and(|tag| *tag != field.choices[0]))
        };
        let each = forms.into_iter().filter(takes).map(|form| (is_another(form), form.of_parts(value, path, added)));
        each.min_by_key(|(is_another, all)| (!all.is_empty(), *is_another, all.len())).unwrap_or_default().1
    }

    fn of_parts(&self, value: &Value, path: &str, added: &[&str]) -> Vec<String> {
        let mut all = Vec::new();
        for (item, schema) in value.as_array().into_iter().flatten().zip(self.items.iter().cycle()) {
            all.extend(schema.complaints(item, &format!("{path}[]"), &[]));
        }
        let Some(fields) = value.as_object() else { return all };
        for (name, field) in fields {
            match self.properties.get(name) {
                Some(schema) => all.extend(schema.complaints(field, &format!("{path}.{name}"), &[])),
                None if self.rest.get("additionalProperties") != Some(&false.into()) => {}
                None => all.push(format!(
                    "in `{path}`, {}",
                    yaml::unknown("field", name, self.properties.keys().map(|it| &**it))
                )),
            }
        }
        let is_missing = |name: &&String| !fields.contains_key(*name) && !added.contains(&name.as_str());
        all.extend(self.required.iter().filter(is_missing).map(|name| format!("`{path}` needs `{name}`")));
        all
    }

    /// Calls `found` with each field at any depth.
    pub fn each_field<'a>(&'a self, found: &mut impl FnMut(&'a str, &'a Self)) {
        for (name, field) in &self.properties {
            found(name, field);
        }
        let inner = self.any_of.iter().chain(self.items.as_deref()).chain(self.properties.values());
        inner.for_each(|inner| inner.each_field(found));
    }

    /// The texts that it names as its choices.
    pub fn words(&self) -> BTreeSet<&str> {
        self.forms().into_iter().flat_map(|form| &form.choices).filter_map(Value::as_str).collect()
    }

    /// Whether it takes any text.
    pub fn is_free_text(&self) -> bool {
        self.forms().iter().any(|form| form.choices.is_empty() && form.is_of_its_type(&"".into()))
    }

    /// Its type in a line, with nothing of the fields inside it.
    fn brief(&self) -> String {
        self.outline(None)
    }

    /// Its type for people, much as TypeScript writes one. With a `depth`, each field has a line that is indented so far.
    pub fn outline(&self, depth: Option<usize>) -> String {
        let of_form = |form: &Self| match (&form.items, depth) {
            _ if !form.choices.is_empty() => Vec::from_iter(form.choices.iter().map(Value::to_string)).join(" | "),
            (Some(item), _) => format!("[{}]", item.outline(depth)),
            (_, Some(depth)) if !form.properties.is_empty() => {
                let line = |(name, field): (&String, &Self)| {
                    let mark = if form.required.contains(name) { "" } else { "?" };
                    format!("{}{name}{mark}: {}\n", "  ".repeat(depth + 1), field.outline(Some(depth + 1)))
                };
                format!("{{\n{}{}}}", String::from_iter(form.properties.iter().map(line)), "  ".repeat(depth))
            }
            _ => form.kind.clone().unwrap_or("any".into()),
        };
        Vec::from_iter(indexmap::IndexSet::<String>::from_iter(self.forms().into_iter().map(of_form))).join(" | ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn send() -> Schema {
        let record = |properties: Value, required: Value| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let word = |word: &str| json!({"type": "string", "enum": [word]});
        let modes = [
            record(json!({"type": word("queue")}), json!(["type"])),
            record(json!({"type": word("steer"), "runId": {"type": "string"}}), json!(["type", "runId"])),
        ];
        let counts = json!({"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]});
        let fields = json!({"id": {"type": "string"}, "mode": {"anyOf": modes}, "counts": counts});
        serde_json::from_value(record(fields, json!(["id", "mode"]))).unwrap()
    }

    #[test]
    fn a_payload_with_names_and_without_the_ids_that_are_added_is_right() {
        let payload = json!({"mode": {"type": "steer", "runId": "$T.run"}, "counts": [1, "$count"]});
        assert_eq!(send().complaints(&payload, "with", &["id"]), [""; 0]);
    }

    #[test]
    fn each_wrong_part_is_named_in_the_form_that_was_meant() {
        for (payload, words) in [
            (json!({"mode": {"type": "steer"}}), "`with.mode` needs `runId`"),
            (json!({"mode": {"type": "qeue"}}), "did you mean `queue`?"),
            (json!({"mode": {"type": "queue"}, "count": []}), "unknown field `count`; did you mean `counts`?"),
            (json!({"mode": {"type": "queue"}, "counts": [1.5]}), "`with.counts[]` is 1.5, and must be integer"),
            (json!({"mode": null}), "`with.mode` is null, and must be object"),
        ] {
            let complaints = send().complaints(&payload, "with", &["id"]);
            assert!(matches!(&complaints[..], [one] if one.contains(words)), "{complaints:?}");
        }
    }

    #[test]
    fn an_outline_marks_what_is_optional() {
        assert!(send().outline(Some(0)).ends_with("    runId: string\n  }\n  counts?: [integer] | null\n}"));
    }
}
