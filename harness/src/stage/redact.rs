//! Makes a value fit to share.

use contracts::secrets::Secrets;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Stage;
use crate::{Result, error::Context};

/// Takes credentials and local paths out of text.
#[derive(Default)]
pub struct Redactor {
    secrets: Secrets,
    /// Each path and what stands for it, the longer first.
    paths: Vec<(String, &'static str)>,
}

impl Stage {
    /// The texts that another server would have otherwise, besides its home, each with what stands for it.
    pub(crate) fn local_words(&self) -> Vec<(String, &'static str)> {
        let checkout = self.config.target.root().map(|root| (root.display().to_string(), "<checkout>"));
        [(self.home.scratch.display().to_string(), "<tmp>")].into_iter().chain(checkout).collect()
    }

    pub fn redactor(&self) -> Redactor {
        let own =
            [(self.home.root.display().to_string(), "<home>"), (self.home.scratch.display().to_string(), "<tmp>")];
        let mut redactor = Redactor::for_user();
        redactor.paths.splice(..0, own);
        Redactor { secrets: self.hub.secrets(), ..redactor }
    }
}

impl Redactor {
    /// One that only knows the user's home folder.
    pub fn for_user() -> Self {
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        let paths = home.map(|home| (format!("{}/", home.components().as_path().display()), "~/"));
        Self { secrets: Secrets::default(), paths: paths.into_iter().collect() }
    }

    pub fn text(&self, text: String) -> String {
        let shorten = |text: String, (path, short): &(String, &str)| {
            if text.contains(path) { text.replace(path, short) } else { text }
        };
        self.paths.iter().fold(self.secrets.mask(text), shorten)
    }

    /// `value` with every string in it redacted, and cut to at most `bytes`.
    pub fn apply<T: Serialize + DeserializeOwned>(&self, value: &T, bytes: usize) -> Result<T> {
        serde_json::from_value(self.json(value, bytes)?).cannot("redact a result")
    }

    /// The same as JSON.
    pub fn json(&self, value: &impl Serialize, bytes: usize) -> Result<Value> {
        let mut tree = serde_json::to_value(value).cannot("redact a result")?;
        self.walk(&mut tree, bytes);
        Ok(tree)
    }

    fn walk(&self, value: &mut Value, bytes: usize) {
        match value {
            Value::String(text) => {
                // Masked before it is cut, since half a token would no longer be recognised.
                *text = self.text(std::mem::take(text));
                text.truncate(text.floor_char_boundary(bytes));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, bytes)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.walk(field, bytes)),
            _ => {}
        }
    }
}
