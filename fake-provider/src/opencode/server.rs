//! What all the sessions of one server share.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
    sync::{Arc, Mutex, MutexGuard},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use contracts::{Provider, lock, time};
use serde_json::{Value, json};

use super::{
    conversation::{Conversation, Handle},
    error::{Answer, Refusal},
    mcp,
    record::{Location, Record, Settings},
    rules::Rule,
    shells::ShellInfo,
    stream::Streams,
};
use crate::host::Host;

pub struct Server {
    pub host: Arc<Host>,
    pub streams: Streams,
    pub url: String,
    /// The folder of a request that names none.
    pub cwd: String,
    /// What follows `Basic` in a request that may pass.
    pub credentials: String,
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
    pub sessions: HashMap<String, Handle>,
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

impl Server {
    pub fn new(url: String, password: &str) -> io::Result<Arc<Self>> {
        let streams = Streams::default();
        let host = Host::new(Provider::Opencode, streams.clone());
        let credentials = BASE64_STANDARD.encode(format!("opencode:{password}"));
        host.link.keep_secret(password);
        host.link.keep_secret(&credentials);
        let cwd = std::env::current_dir()?.to_string_lossy().into_owned();
        Ok(Arc::new(Self {
            host,
            streams,
            url,
            cwd,
            credentials,
            attendant: Attendant::Answers,
            state: Mutex::default(),
        }))
    }

    /// One that serves no HTTP, for a command in the same process.
    pub fn inner(host: &Arc<Host>, attendant: Attendant) -> io::Result<Arc<Self>> {
        let cwd = std::env::current_dir()?.to_string_lossy().into_owned();
        let (host, streams, state) = (host.clone(), Streams::default(), Mutex::default());
        Ok(Arc::new(Self { host, streams, url: String::new(), cwd, credentials: String::new(), attendant, state }))
    }

    /// A new session with no settings of its own.
    pub fn create(self: &Arc<Self>, id: String, directory: &str) -> Handle {
        let handle = self.open(Record::new(id, Location { directory: directory.to_owned() }, Settings::default()));
        lock(&handle).announce_creation(&Settings::default());
        handle
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// The session, which an earlier process may have stored.
    pub fn find(self: &Arc<Self>, id: &str) -> Answer<Handle> {
        let open = self.state().sessions.get(id).cloned();
        let found = open.or_else(|| self.host.store.load(id).map(|record| self.open(record)));
        found.ok_or_else(|| Refusal::missing("Session", "Session", "sessionID", id))
    }

    pub fn open(self: &Arc<Self>, record: Record) -> Handle {
        let id = record.info.id.clone();
        let handle = Conversation::open(self, record);
        self.state().sessions.insert(id, handle.clone());
        handle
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
