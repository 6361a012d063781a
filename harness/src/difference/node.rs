//! JSON, with what differs between equal runs marked by its form.

use std::{collections::HashMap, sync::Arc};

use contracts::{hub, time};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{check::Mask, history::is_id, stage::Redactor};

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Node {
    /// A value that is the same in equal runs.
    Plain(Value),
    /// A generated id.
    Id(String),
    /// In milliseconds since the Unix epoch.
    Time(u64),
    /// A text after it has been masked, and the ids and times that stood in it.
    Masked(String, Vec<Node>),
    List(Vec<Arc<Node>>),
    Fields(IndexMap<String, Arc<Node>>),
}

/// Makes nodes. It sees the same texts at every step.
#[derive(Default)]
pub struct Reader {
    pub mask: Mask,
    pub redactor: Redactor,
    texts: HashMap<String, Arc<Node>>,
}

impl Reader {
    /// Whatever has not changed since `earlier` is shared with it.
    pub fn read(&mut self, value: &Value, earlier: Option<&Arc<Node>>) -> Arc<Node> {
        let node = match value {
            Value::String(text) => return self.text(text),
            Value::Array(items) => {
                let old = |index: usize| earlier?.items().get(index);
                Node::List(items.iter().enumerate().map(|(index, item)| self.read(item, old(index))).collect())
            }
            Value::Object(fields) => {
                let mut nodes = IndexMap::with_capacity(fields.len());
                for (name, field) in fields {
                    // A map's keys may be ids.
                    let mut name = self.text(name).words().to_owned();
                    while nodes.contains_key(&name) {
                        name.push('\'');
                    }
                    let node = self.read(field, earlier.and_then(|earlier| earlier.get(&name)));
                    nodes.insert(name, node);
                }
                Node::Fields(nodes)
            }
            other => Node::Plain(other.clone()),
        };
        earlier.filter(|earlier| ***earlier == node).cloned().unwrap_or_else(|| node.into())
    }

    fn text(&mut self, text: &str) -> Arc<Node> {
        if let Some(node) = self.texts.get(text) {
            return node.clone();
        }
        let node = Arc::new(self.classify(hub::without_markers(text.to_owned())));
        self.texts.insert(text.to_owned(), node.clone());
        node
    }

    fn classify(&self, text: String) -> Node {
        if is_id(&text) {
            return Node::Id(text);
        }
        let (masked, parts) = self.mask.split(&text);
        let part = |part: String| time::parse_iso(&part).map_or(Node::Id(part), Node::Time);
        let mut parts: Vec<_> = parts.into_iter().map(part).collect();
        match self.redactor.text(masked) {
            masked if masked == text => Node::Plain(text.into()),
            masked if parts.len() == 1 && ["<id>", "<time>"].contains(&&*masked) => parts.remove(0),
            masked => Node::Masked(masked, parts),
        }
    }
}

impl Node {
    /// What the function `masked` gives for it.
    pub fn masked(&self) -> Value {
        match self {
            Self::Plain(value) => value.clone(),
            Self::Id(_) | Self::Time(_) | Self::Masked(..) => self.words().into(),
            Self::List(items) => items.iter().map(|item| item.masked()).collect(),
            Self::Fields(fields) => fields.iter().map(|(name, field)| (name.clone(), field.masked())).collect(),
        }
    }

    /// A text, masked. Anything else has none.
    pub fn words(&self) -> &str {
        match self {
            Self::Plain(Value::String(text)) | Self::Masked(text, _) => text,
            Self::Id(_) => "<id>",
            Self::Time(_) => "<time>",
            _ => "",
        }
    }

    /// Whether two values that have no parts are the same once both are masked.
    pub fn looks_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Plain(one), Self::Plain(other)) => one == other,
            _ => !self.words().is_empty() && self.words() == other.words(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Arc<Self>> {
        if let Self::Fields(fields) = self { fields.get(key) } else { None }
    }

    pub fn items(&self) -> &[Arc<Self>] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn time(&self) -> Option<u64> {
        if let Self::Time(at) = self { Some(*at) } else { None }
    }
}
