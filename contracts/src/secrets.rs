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

/// The fields whose values are credentials under names of the host's choice.
const SECRET_HOLDERS: &[&str] = &["headers", "http_headers", "env", "environment"];

/// The last words of a credential's name.
const SECRET_ENDINGS: &[&str] = &["authorization", "token", "apikey", "secret", "password", "credentials"];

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

/// Whether a field, flag or variable of this name holds a credential, as `apiKey` and `--auth-token` do.
fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let letters = name.replace(['_', '-'], "");
    // Codex also takes a setting's whole path as one dotted key.
    name.split('.').any(|part| SECRET_HOLDERS.contains(&part))
        || SECRET_ENDINGS.iter().any(|end| letters.ends_with(end))
}

/// Masks the parts of a frame that carry credentials, for those that arrive before they are known as such. The names
/// stay, so that it still shows which header or variable was given.
pub fn mask_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                match (name.as_str(), value) {
                    (name, value) if names_a_secret(name) => mask_texts(value),
                    // An MCP server may be given its credential in either of these.
                    ("url", Value::String(url)) => *url = mask_argument(url),
                    ("args" | "command", Value::Array(words)) if words.iter().all(Value::is_string) => {
                        let given: Vec<_> = words.iter().filter_map(Value::as_str).map(str::to_owned).collect();
                        *words = mask_arguments(&given).into_iter().map(Value::from).collect();
                    }
                    (_, value) => mask_fields(value),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_fields),
        _ => {}
    }
}

/// Masks every text in `value`.
pub fn mask_texts(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(mask_texts),
        Value::Array(items) => items.iter_mut().for_each(mask_texts),
        Value::String(text) => MASK.clone_into(text),
        _ => {}
    }
}

/// A command line without its credentials: those in JSON, in `name=value`, and after a flag that names one.
pub fn mask_arguments(arguments: &[String]) -> Vec<String> {
    let is_secret_flag = |word: &String| word.starts_with("--") && !word.contains('=') && names_a_secret(&word[2..]);
    let before = std::iter::once(None).chain(arguments.iter().map(Some));
    let mask = |(word, before): (&String, Option<&String>)| match before.is_some_and(is_secret_flag) {
        true => MASK.to_owned(),
        false => mask_argument(word),
    };
    arguments.iter().zip(before).map(mask).collect()
}

fn mask_argument(word: &str) -> String {
    if let Ok(given @ Value::Object(_)) = serde_json::from_str(word) {
        let mut masked = given.clone();
        mask_fields(&mut masked);
        return if masked == given { word.to_owned() } else { masked.to_string() };
    }
    // A flag's value may be a setting, and that a table of TOML: all that follows a credential's name goes.
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    for (at, _) in word.match_indices('=') {
        let name = word[..at].trim_end_matches([' ', '"']).rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
        if names_a_secret(name.trim_start_matches('-')) {
            return format!("{}={MASK}", &word[..at]);
        }
        if at == name.len() && word[at..].starts_with("={\"") {
            return format!("{name}={}", mask_argument(&word[at + 1..]));
        }
    }
    word.to_owned()
}

/// The value of an environment variable, or the mask if its name is a credential's.
pub fn mask_variable(name: &str, value: &str) -> String {
    let is_secret = names_a_secret(name) || name.to_ascii_uppercase().ends_with("_KEY");
    if is_secret { MASK.to_owned() } else { mask_argument(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_loses_its_credentials_and_nothing_else() {
        for (given, masked) in [
            ("--model m --max-tokens 5 -c a.b=c", "--model m --max-tokens 5 -c a.b=c"),
            ("--api-key k --auth-token=k -p", "--api-key # --auth-token=# -p"),
            (r#"{"s":{"headers":{"A":"k"},"url":"u"}}"#, r##"{"s":{"headers":{"A":"#"},"url":"u"}}"##),
            (
                r#"{"url":"u?a=b&token=k","args":["--api-key","k"]}"#,
                r##"{"url":"u?a=b&token=#","args":["--api-key","#"]}"##,
            ),
            (r#"--settings={"env":{"A":"k"}}"#, r##"--settings={"env":{"A":"#"}}"##),
            (
                r#"-c s.http_headers.A="k" --config=s={url="u",bearer_token="k"}"#,
                r#"-c s.http_headers.A=# --config=s={url="u",bearer_token=#"#,
            ),
        ] {
            let words: Vec<_> = given.split(' ').map(str::to_owned).collect();
            assert_eq!(mask_arguments(&words).join(" ").replace(MASK, "#"), masked);
        }
    }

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
