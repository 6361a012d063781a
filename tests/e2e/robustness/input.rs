//! Bad input: arbitrary bytes, arbitrary JSON, and valid frames with damage.

use proptest::{
    collection::vec,
    prelude::{Just, Strategy, prop_oneof},
    sample::{Index, select},
};
use serde_json::{Value, json};

use super::frames::SESSION;

/// Without these words, no input can start a process or name an MCP server.
const FORBIDDEN: &[&str] = &["shell", "call", "ask:", "command", "url", "http"];

#[derive(Clone, Debug)]
pub struct Input {
    /// The valid frame that it was made from.
    pub frame: Value,
    damage: Damage,
}

#[derive(Clone, Debug)]
enum Damage {
    /// Valid frames in a random order reach states that damaged ones cannot.
    None,
    Bytes(Vec<u8>),
    Json(Value),
    /// One value, at any depth, becomes another.
    Replace(Index, Value),
    /// One object or list loses a member.
    Remove(Index),
    Truncate(Index),
    Overwrite(Index, u8),
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || vec(proptest::char::any(), 0..8).prop_map(String::from_iter);
    let edges =
        json!([null, true, 0, -1, 0.5, 1e308, u64::MAX, i64::MIN, "", "\0", "../..", "x".repeat(5000), SESSION]);
    let leaf = prop_oneof![select(edges.as_array().unwrap().clone()), text().prop_map(Value::from)];
    let key =
        move || prop_oneof![text(), select(&["id", "method", "params", "type", "result"][..]).prop_map(Into::into)];
    leaf.prop_recursive(3, 12, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((key(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

pub fn any(frames: Vec<Value>) -> impl Strategy<Value = Input> {
    let (index, byte) = (proptest::prelude::any::<Index>, proptest::prelude::any::<u8>);
    let damage = prop_oneof![
        3 => Just(Damage::None),
        1 => vec(byte(), 0..200).prop_map(Damage::Bytes),
        1 => any_json().prop_map(Damage::Json),
        6 => (index(), any_json()).prop_map(|(at, value)| Damage::Replace(at, value)),
        2 => index().prop_map(Damage::Remove),
        1 => index().prop_map(Damage::Truncate),
        1 => (index(), byte()).prop_map(|(at, byte)| Damage::Overwrite(at, byte)),
    ];
    (select(frames), damage).prop_map(|(frame, damage)| Input { frame, damage })
}

/// The JSON pointer of `value`, which is `path`, and those of all that it holds.
fn pointers(value: &Value, path: String) -> Vec<String> {
    let members: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    members
        .into_iter()
        .flat_map(|(key, value)| pointers(value, format!("{path}/{key}")))
        .chain([path.clone()])
        .collect()
}

impl Input {
    /// The damaged frame, for the session with this id.
    pub fn line(&self, session: &str) -> Vec<u8> {
        self.bytes_of("", session)
    }

    /// The same for the part of the frame at `pointer`.
    pub fn bytes_of(&self, pointer: &str, session: &str) -> Vec<u8> {
        let mut value = self.frame.pointer(pointer).unwrap().clone();
        let places = pointers(&value, String::new());
        match &self.damage {
            Damage::Json(other) => value = other.clone(),
            Damage::Replace(at, other) => *value.pointer_mut(at.get(&places).as_str()).unwrap() = other.clone(),
            Damage::Remove(at) => {
                let (parent, key) = at.get(&places).rsplit_once('/').unwrap_or_default();
                match value.pointer_mut(parent) {
                    Some(Value::Object(fields)) => drop(fields.remove(key)),
                    Some(Value::Array(items)) => drop(items.pop()),
                    _ => {}
                }
            }
            _ => {}
        }
        let mut bytes = value.to_string().replace(SESSION, session).into_bytes();
        match &self.damage {
            Damage::Bytes(other) => bytes.clone_from(other),
            Damage::Truncate(at) => bytes.truncate(at.index(bytes.len())),
            Damage::Overwrite(at, byte) => *at.get_mut(&mut bytes) = *byte,
            _ => {}
        }
        let text = String::from_utf8_lossy(&bytes);
        assert!(!FORBIDDEN.iter().any(|word| text.contains(word)), "this input is not safe to send: {text}");
        bytes
    }
}
