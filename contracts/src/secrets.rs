//! Keeps credentials out of whatever is stored or shown.

use std::collections::BTreeSet;

use serde_json::Value;

/// What stands in a credential's place.
pub const MASK: &str = "[redacted]";

/// Shorter values are words such as `1` or `dummy`; masking them would mangle ordinary text.
const SHORTEST: usize = 8;

const SECRET_FIELDS: &[&str] = &["authorization", "headers", "http_headers", "env", "environment", "bearer_token"];

/// The credentials seen so far.
#[derive(Clone, Debug, Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Remembers a token, or the token in a header value such as `Bearer …`. Returns it if it is new.
    pub fn add<'a>(&mut self, value: &'a str) -> Option<&'a str> {
        let token = value.split_whitespace().next_back().filter(|token| token.len() >= SHORTEST)?;
        self.0.insert(token.to_owned()).then_some(token)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn mask(&self, mut text: String) -> String {
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        text
    }
}

/// Masks the parts of a frame that carry credentials, for those that arrive before they are known as such.
pub fn mask_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                // Codex also takes a setting's whole path as one dotted key.
                let is_secret = name.to_ascii_lowercase().split('.').any(|part| SECRET_FIELDS.contains(&part));
                if is_secret { *value = MASK.into() } else { mask_fields(value) }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_fields),
        _ => {}
    }
}
