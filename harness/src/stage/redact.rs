//! Makes a value fit to share.

use contracts::secrets::Secrets;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Stage;

/// Takes credentials and local paths out of text.
#[derive(Default)]
pub struct Redactor {
    secrets: Secrets,
    /// Each path and what stands for it, the longer first.
    paths: Vec<(String, &'static str)>,
}

impl Stage {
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

    /// `value` with every string in it redacted.
    pub fn apply<T: Serialize + DeserializeOwned>(&self, value: &T) -> crate::Result<T> {
        use crate::error::Context;
        let mut tree = serde_json::to_value(value).cannot("redact a result")?;
        self.walk(&mut tree);
        serde_json::from_value(tree).cannot("redact a result")
    }

    fn walk(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.walk(field)),
            _ => {}
        }
    }
}
