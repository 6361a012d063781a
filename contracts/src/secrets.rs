//! Keeps credentials out of whatever is stored or shown.

use std::{
    collections::BTreeSet,
    ops::Bound::{Included, Unbounded},
};

use serde_json::Value;

/// What stands in a credential's place.
pub const MASK: &str = "[redacted]";

/// Shorter values are words such as `1` or `dummy`; masking them would mangle ordinary text.
const SHORTEST: usize = 8;

const SECRET_FIELDS: &[&str] = &["authorization", "headers", "http_headers", "env", "environment", "bearer_token"];

/// The credentials seen so far.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    known: BTreeSet<String>,
    /// By [`slot`], whether a credential may start so. One process can hold hundreds, and masks every frame.
    starts: Vec<bool>,
}

/// Appends a byte to a window on the last [`SHORTEST`] bytes.
fn slide(window: u64, byte: u8) -> u64 {
    window << 8 | u64::from(byte)
}

/// A 16-bit hash of such a window.
fn slot(window: u64) -> usize {
    (window.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
}

impl Secrets {
    /// Remembers a token, or the token in a header value such as `Bearer …`. Returns it if it is new.
    pub fn add<'a>(&mut self, value: &'a str) -> Option<&'a str> {
        let token = value.split_whitespace().next_back().filter(|token| token.len() >= SHORTEST)?;
        self.starts.resize(1 << 16, false);
        self.starts[slot(token.bytes().take(SHORTEST).fold(0, slide))] = true;
        self.known.insert(token.to_owned()).then_some(token)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.known.iter().map(String::as_str)
    }

    pub fn mask(&self, text: String) -> String {
        if self.known.is_empty() {
            return text;
        }
        let (mut masked, mut done, mut window) = (String::new(), 0, 0);
        for (last, byte) in text.bytes().enumerate() {
            window = slide(window, byte);
            if self.starts[slot(window)]
                && let Some(start) = (last + 1).checked_sub(SHORTEST)
                && let Some(length) = text.get(start..).and_then(|rest| self.longest_at(rest))
            {
                // Credentials that overlap share one mask.
                if start >= done {
                    masked.extend([&text[done..start], MASK]);
                }
                done = done.max(start + length);
            }
        }
        if done == 0 { text } else { masked + &text[done..] }
    }

    /// The length of the longest credential that `text` starts with.
    fn longest_at(&self, mut text: &str) -> Option<usize> {
        loop {
            let nearest = self.known.range::<str, _>((Unbounded, Included(text))).next_back()?;
            let shared = nearest.bytes().zip(text.bytes()).take_while(|(one, other)| one == other).count();
            if shared == nearest.len() {
                return Some(shared);
            }
            text = &text[..text.floor_char_boundary(shared)];
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_credential_is_masked_whole_even_where_two_overlap() {
        let mut secrets = Secrets::default();
        for value in ["Bearer token-one", "token-one-longer", "one-longer-still", "éééé", "short"] {
            secrets.add(value);
        }
        let mask = |text: &str| secrets.mask(text.to_owned()).replace(MASK, "#");
        assert_eq!(mask("token-one, token-one-longer and token-one-more"), "#, # and #-more");
        assert_eq!(mask("ü token-one-longer-still ééééé token-onetoken-one"), "ü # # ##");
        assert_eq!(mask("token-on, short, ééé"), "token-on, short, ééé");
    }
}
