//! All that a target shows at rest, as it is compared.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexMap;
use serde_json::Value;

use crate::{check::Mask, history::is_id};

/// What a value is of, and so how a scenario reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A thread's projection, its provider's `inputs`, and [`ANSWERS`].
    Thread(String),
    /// The files of a thread's folder, by name.
    Files(String),
    Result(String),
    /// What came of the operation at this place in the step.
    Outcome(usize),
}

/// The name for what else a provider received, and the expression that reads it.
pub const ANSWERS: (&str, &str) = ("answers", "journal.filter(e, e.kind in ['answered', 'injected', 'unavailable'])");

pub type View = IndexMap<Subject, Arc<Node>>;

/// JSON, with what differs between equal runs marked by its form.
#[derive(Debug, PartialEq)]
pub enum Node {
    /// A value that is the same in equal runs.
    Plain(Value),
    /// A generated id.
    Id(String),
    Time(String),
    /// A text with ids, times or paths in it, after they have been masked.
    Masked(String),
    List(Vec<Node>),
    Fields(IndexMap<String, Node>),
}

/// Makes nodes. A walk sees the same texts at every step.
pub struct Reader {
    mask: Mask,
    masked: HashMap<String, String>,
}

impl Reader {
    pub fn new(mask: Mask) -> Self {
        Self { mask, masked: HashMap::new() }
    }

    pub fn read(&mut self, value: Value) -> Node {
        match value {
            Value::Array(items) => Node::List(items.into_iter().map(|item| self.read(item)).collect()),
            Value::Object(fields) => {
                Node::Fields(fields.into_iter().map(|(name, field)| (name, self.read(field))).collect())
            }
            Value::String(text) => {
                if !self.masked.contains_key(&text) {
                    let masked = if is_id(&text) { "<id>".to_owned() } else { self.mask.text(&text) };
                    self.masked.insert(text.clone(), masked);
                }
                match self.masked[&text].as_str() {
                    "<id>" => Node::Id(text),
                    "<time>" => Node::Time(text),
                    // The id of a lane's provider is masked to that of the usual one, which needs no masking.
                    masked if masked == text && !text.contains("understudy-") => Node::Plain(text.into()),
                    masked => Node::Masked(masked.to_owned()),
                }
            }
            other => Node::Plain(other),
        }
    }
}

impl Node {
    /// What the function `masked` gives for it.
    pub fn masked(&self) -> Value {
        match self {
            Self::Plain(value) => value.clone(),
            Self::Id(_) => "<id>".into(),
            Self::Time(_) => "<time>".into(),
            Self::Masked(text) => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::masked).collect(),
            Self::Fields(fields) => fields.iter().map(|(name, field)| (name.clone(), field.masked())).collect(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Fields(fields) = self { fields.get(key) } else { None }
    }
}
