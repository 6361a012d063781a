//! The part of a session that outlives the process.

use std::collections::BTreeMap;

use contracts::{Provider, t3, time, work::Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{digest, rules::Rule};

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub info: Info,
    /// The number of the next durable event.
    pub seq: u64,
    /// The history, oldest first, as the host reads it.
    pub messages: Vec<Value>,
    pub inbox: Vec<Item>,
    /// The hash of each part of the system prompt, and of each as it was last announced.
    pub instructions: BTreeMap<String, String>,
    pub announced: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Info {
    pub id: String,
    #[serde(rename = "projectID")]
    pub project_id: String,
    #[serde(rename = "parentID", default, skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<String>,
    pub location: Location,
    pub cost: u32,
    pub tokens: Tokens,
    pub time: Times,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fork: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revert: Option<Revert>,
}

/// What the host may choose.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Model>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<serde_json::Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Vec<Rule>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Location {
    pub directory: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    pub id: String,
    #[serde(rename = "providerID")]
    pub provider_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    reasoning: u64,
    cache: Cache,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Cache {
    read: u64,
    write: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Times {
    pub created: u64,
    pub updated: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busy: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<u64>,
}

/// A cut in the history that is staged and not yet made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Revert {
    #[serde(rename = "messageID")]
    pub message_id: String,
    #[serde(skip_deserializing)]
    files: Vec<Value>,
}

/// Something that waits in the inbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub created: u64,
    pub kind: ItemKind,
    pub payload: Value,
    pub delivery: Delivery,
    /// Whether the engine has it, and will say when it is taken. Any other goes in between two steps.
    #[serde(skip)]
    pub scripted: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    User,
    Synthetic,
    Move,
    Compaction,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    #[default]
    Steer,
    Queue,
}

pub fn project_id(directory: &str) -> String {
    digest(directory, 40)
}

impl Record {
    pub fn new(id: String, location: Location, mut settings: Settings) -> Self {
        let now = time::now_ms();
        settings.model = settings.model.map(Model::with_variant);
        let part = |name| (format!("core/{name}"), digest(name, 64));
        Self {
            info: Info {
                id,
                project_id: project_id(&location.directory),
                parent_id: None,
                location,
                cost: 0,
                tokens: Tokens::default(),
                time: Times { created: now, updated: now, busy: None, idle: None },
                settings,
                outcome: None,
                fork: None,
                revert: None,
            },
            seq: 0,
            messages: Vec::new(),
            inbox: Vec::new(),
            instructions: ["codemode", "skill-guidance", "date", "environment"].map(part).into(),
            announced: BTreeMap::new(),
        }
    }

    pub fn position(&self, message: &str) -> Option<usize> {
        self.messages.iter().rposition(|each| each["id"] == message)
    }

    /// Adds a message of this type, with the fields in `body`.
    pub fn add_message(&mut self, id: &str, kind: &str, body: Value) {
        let mut message = json!({"id": id, "time": {"created": time::now_ms()}, "type": kind});
        json_patch::merge(&mut message, &body);
        self.messages.push(message);
    }
}

impl Model {
    /// The one model that the fake lists.
    pub fn listed() -> Self {
        Self::named(t3::model_slug(Provider::Opencode))
    }

    /// From `provider/model#variant`.
    pub fn named(name: &str) -> Self {
        let (name, variant) = name.split_once('#').map_or((name, None), |(name, variant)| (name, Some(variant.into())));
        let (provider, id) = name.split_once('/').unwrap_or((name, ""));
        Self { id: id.to_owned(), provider_id: provider.to_owned(), variant }
    }

    pub fn with_variant(mut self) -> Self {
        self.variant.get_or_insert_with(|| "default".into());
        self
    }
}

impl Tokens {
    /// No model runs, so a step reports this small use unless its script gives another.
    pub const STEP: Self = Self { input: 10, output: 5, reasoning: 0, cache: Cache { read: 0, write: 0 } };

    pub fn of(usage: Usage) -> Self {
        Self { input: usage.input.into(), output: usage.output.into(), ..Self::STEP }
    }
}

impl Item {
    pub fn new(id: Option<String>, kind: ItemKind, payload: Value, delivery: Delivery) -> Self {
        let id = id.unwrap_or_else(|| super::new_id("msg"));
        Self { id, created: time::now_ms(), kind, payload, delivery, scripted: false }
    }

    /// The item as a reply shows it.
    pub fn show(&self, session: &str) -> Value {
        json!({"id": self.id, "sessionID": session, "time": {"created": self.created}, "type": self.kind,
               "payload": self.payload, "delivery": self.delivery})
    }
}

/// A folder, as a move names it.
pub fn place(directory: &str) -> Value {
    json!({"location": {"directory": directory}, "projectID": project_id(directory), "subpath": ""})
}
