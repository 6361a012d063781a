//! The ids that each session has sent, so that a script can put live ones in a frame of its own.

use std::{collections::BTreeMap, sync::Mutex};

use contracts::{lock, yaml};
use serde_json::Value;

const OPEN: &str = "{{sent.";

/// The last value of each field that holds an id.
type Ids = BTreeMap<String, String>;

#[derive(Default)]
pub struct SentIds(Mutex<BTreeMap<String, Ids>>);

fn collect(value: &Value, ids: &mut Ids) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, ids)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Value::String(id) if ["id", "Id", "ID"].iter().any(|end| name.ends_with(end)) => {
                        ids.insert(name.clone(), id.clone());
                    }
                    _ => collect(field, ids),
                }
            }
        }
        _ => {}
    }
}

impl SentIds {
    pub fn note(&self, session: &str, frame: &Value) {
        collect(frame, lock(&self.0).entry(session.to_owned()).or_default());
    }

    /// `text` with each `{{sent.NAME}}` replaced, as it would stand in a JSON string.
    pub fn fill(&self, session: Option<&str>, text: &str) -> Result<String, String> {
        let (all, none) = (lock(&self.0), Ids::new());
        let ids = session.and_then(|session| all.get(session)).unwrap_or(&none);
        let mut pieces = text.split(OPEN);
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once("}}").ok_or_else(|| format!("`{OPEN}` is never closed"))?;
            let id = ids.get(name).ok_or_else(|| match ids.is_empty() {
                true => format!("no `{name}` has been sent yet"),
                false => yaml::unknown("field of a sent id", name, ids.keys().map(String::as_str)),
            })?;
            let quoted = Value::from(id.as_str()).to_string();
            filled.extend([&quoted[1..quoted.len() - 1], rest]);
        }
        Ok(filled)
    }
}
