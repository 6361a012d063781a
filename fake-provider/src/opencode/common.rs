//! What all the sessions of one server share.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard},
};

use contracts::{lock, time};
use serde::Serialize;
use serde_json::{Value, json};

use super::{mcp, rules::Rule};
use crate::host::Host;

pub struct Common {
    pub host: Arc<Host>,
    pub attendant: Attendant,
    state: Mutex<State>,
}

/// Who answers when the model needs the user.
#[derive(Clone, Copy, PartialEq)]
pub enum Attendant {
    /// A client of the server.
    Answers,
    /// A client that can give permission, and take no question.
    Permits,
    /// `run --auto`.
    Allows,
    Nobody,
}

#[derive(Default)]
pub struct State {
    /// The sessions in which an execution runs.
    pub active: BTreeSet<String>,
    /// The session of each prompt, since no two may use the same id.
    pub prompts: HashMap<String, String>,
    pub shells: HashMap<String, ShellInfo>,
    /// Every folder that a request has named.
    pub folders: BTreeMap<String, Folder>,
}

#[derive(Default)]
pub struct Folder {
    pub mcp: mcp::Servers,
    /// The request that added each of those, by the server's name.
    pub mcp_requests: HashMap<String, McpRequest>,
    /// What the host has answered with `always`.
    pub grants: Vec<Rule>,
    /// The rules in its configuration, once they have been needed.
    pub configured: Option<Vec<Rule>>,
}

pub struct McpRequest {
    pub params: Value,
    /// The sessions under which the journal has it.
    pub sessions: Vec<String>,
}

impl State {
    pub fn folder(&mut self, directory: &str) -> &mut Folder {
        self.folders.entry(directory.to_owned()).or_default()
    }
}

#[derive(Clone, Serialize)]
pub struct ShellInfo {
    pub id: String,
    pub status: &'static str,
    pub command: String,
    pub cwd: String,
    pub shell: &'static str,
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    pub metadata: Value,
    pub time: Value,
}

impl ShellInfo {
    pub fn session(&self) -> Option<String> {
        self.metadata["sessionID"].as_str().map(str::to_owned)
    }
}

impl Common {
    pub fn new(host: &Arc<Host>, attendant: Attendant) -> Arc<Self> {
        Arc::new(Self { host: host.clone(), attendant, state: Mutex::default() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Publishes an event about a folder. The faults of `session` apply to it.
    pub fn publish(&self, session: Option<&str>, directory: &str, kind: &str, data: Value) {
        self.host.send(session, event(kind, Some(directory), data));
    }
}

pub fn event(kind: &str, directory: Option<&str>, data: Value) -> Value {
    let mut event = json!({"id": super::new_id("evt"), "created": time::now_ms(), "type": kind});
    if let Some(directory) = directory {
        event["location"] = json!({"directory": directory});
    }
    event["data"] = data;
    event
}
