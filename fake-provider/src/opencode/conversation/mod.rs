//! One open session: its record, its place in the engine, and the events that it publishes.

mod execution;
mod files;
mod form;
mod outcome;
mod reply;
mod shells;
mod subagent;
mod tools;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, Weak},
};

use contracts::{lock, script::Step, secrets::MASK};
use serde_json::{Value, json};

pub use self::tools::Decision;
use self::{
    form::Form,
    reply::ModelReply,
    tools::{OpenTool, Question},
};
use super::{
    HABITS, VERSION,
    common::{self, Attendant, Common},
    error::{Answer, Refusal},
    record::{Location, Record, Settings, Tokens, place},
    rules::{Effect, Rule},
};
use crate::engine::{Event, Lack, Session, Setup, Voice};

pub type Handle = Arc<Mutex<Conversation>>;

pub struct Conversation {
    pub common: Arc<Common>,
    /// Where a subagent's session goes.
    sessions: Arc<Sessions>,
    pub session: Session,
    pub record: Record,
    pub step: Option<ModelReply>,
    pub tool: Option<OpenTool>,
    /// Open permission requests, by id.
    pub questions: BTreeMap<String, Question>,
    /// The host has rejected a request without a word, which stops the execution.
    pub declined: bool,
    pub form: Option<Form>,
    /// What the script has given as the use of the current step.
    pub step_tokens: Option<Tokens>,
    /// The session of the subagent that is at work.
    pub subagent: Option<Handle>,
    /// Those in the background that wait, by their tools.
    beside: BTreeMap<String, Handle>,
    /// Set aside while this is such a session.
    pub own_session: Option<Session>,
    this: Weak<Mutex<Self>>,
    was_stored: bool,
    unsaved: bool,
}

/// The sessions that a server has open.
pub struct Sessions {
    common: Arc<Common>,
    open: Mutex<HashMap<String, Handle>>,
}

impl Sessions {
    pub fn new(common: &Arc<Common>) -> Arc<Self> {
        Arc::new(Self { common: common.clone(), open: Mutex::default() })
    }

    /// A new session with no settings of its own.
    pub fn create(self: &Arc<Self>, id: String, directory: &str) -> Handle {
        let handle = self.open(Record::new(id, Location { directory: directory.to_owned() }, Settings::default()));
        lock(&handle).announce_creation(&Settings::default());
        handle
    }

    /// The session, which an earlier process may have stored.
    pub fn find(self: &Arc<Self>, id: &str) -> Answer<Handle> {
        let open = lock(&self.open).get(id).cloned();
        let found = open.or_else(|| self.common.host.store.load(id).map(|record| self.open(record)));
        found.ok_or_else(|| Refusal::missing("Session", "Session", "sessionID", id))
    }

    pub fn open(self: &Arc<Self>, record: Record) -> Handle {
        let id = record.info.id.clone();
        let handle = Conversation::open(self, record);
        lock(&self.open).insert(id, handle.clone());
        handle
    }

    pub fn close(&self, id: &str) {
        self.common.state().active.remove(id);
        lock(&self.open).remove(id);
    }
}

/// Weak, so that a deleted session falls silent.
struct OpenCodeVoice(Weak<Mutex<Conversation>>);

impl Voice for OpenCodeVoice {
    fn tell(&mut self, event: Event<'_>) {
        if let Some(handle) = self.0.upgrade() {
            lock(&handle).tell(event);
        }
    }

    fn lacks(&self, step: &Step) -> Option<Lack> {
        let takes_questions = || self.0.upgrade().is_none_or(|it| lock(&it).common.attendant == Attendant::Answers);
        let reason = match step {
            Step::Question(_) if !takes_questions() => "the fake has questions only under `serve`",
            Step::Todo(_) => "it has no tool for to-do lists",
            Step::Plan(_) => "its plans are plain replies",
            Step::RateLimit(_) => "it does not report how much of a limit is used",
            _ => return None,
        };
        Some(Lack::Protocol(reason.into()))
    }
}

/// The schema version of a session's event, or `None` for one that is not durable.
fn durable_version(kind: &str) -> Option<u8> {
    match kind {
        "text.delta" | "reasoning.delta" | "compaction.delta" | "tool.progress" | "usage.updated" => None,
        "tool.success" | "tool.failed" | "instructions.updated" | "forked" | "deleted" => Some(2),
        _ => Some(1),
    }
}

fn names_its_folder(kind: &str) -> bool {
    let bare = ["execution.", "usage.", "agent.", "model.", "metadata.", "inbox.cancelled", "revert.committed"];
    !bare.iter().chain(&["renamed", "permissions", "forked", "deleted"]).any(|start| kind.starts_with(start))
}

impl Conversation {
    fn open(sessions: &Arc<Sessions>, record: Record) -> Handle {
        Arc::new_cyclic(|this: &Weak<Mutex<Self>>| {
            let (asker, caller) = (this.clone(), this.clone());
            let setup = Setup {
                cwd: record.info.location.directory.clone().into(),
                // A denied tool comes as a question too, which the voice answers itself.
                asks: Some(Box::new(move |action| {
                    asker.upgrade().is_none_or(|handle| lock(&handle).effect(action) != Effect::Allow)
                })),
                find_mcp: Some(Box::new(move || {
                    let Some(handle) = caller.upgrade() else { return BTreeMap::new() };
                    let this = lock(&handle);
                    this.common.state().folder(this.directory()).mcp.offered(this.rules())
                })),
                ..Setup::default()
            };
            Mutex::new(Self {
                common: sessions.common.clone(),
                sessions: sessions.clone(),
                session: Session::open(
                    &sessions.common.host,
                    &record.info.id,
                    HABITS,
                    setup,
                    OpenCodeVoice(this.clone()),
                ),
                was_stored: record.seq != 0,
                record,
                step: None,
                tool: None,
                questions: BTreeMap::new(),
                declined: false,
                form: None,
                step_tokens: None,
                subagent: None,
                beside: BTreeMap::new(),
                own_session: None,
                this: this.clone(),
                unsaved: false,
            })
        })
    }

    pub fn id(&self) -> &str {
        &self.record.info.id
    }

    pub fn directory(&self) -> &str {
        &self.record.info.location.directory
    }

    pub fn rules(&self) -> &[Rule] {
        self.record.info.settings.permissions.as_deref().unwrap_or_default()
    }

    /// `settings` are as they were asked for.
    pub fn announce_creation(&mut self, settings: &Settings) {
        let mut created = json!(settings);
        json_patch::merge(&mut created, &place(self.directory()));
        json_patch::merge(
            &mut created,
            &json!({"slug": "understudy", "version": VERSION, "parentID": self.record.info.parent_id}),
        );
        self.emit("created", created);
        self.save();
    }

    /// Publishes `session.<kind>`.
    pub fn emit(&mut self, kind: &str, data: Value) {
        let event = self.event(kind, data);
        self.common.host.send(Some(self.id()), event);
    }

    pub fn event(&mut self, kind: &str, mut data: Value) -> Value {
        data["sessionID"] = self.id().into();
        let mut event =
            common::event(&format!("session.{kind}"), names_its_folder(kind).then(|| self.directory()), data);
        if let Some(version) = durable_version(kind) {
            event["durable"] = json!({"aggregateID": self.id(), "seq": self.record.seq, "version": version});
            self.record.seq = self.record.seq.saturating_add(1);
            self.save_soon();
        }
        event
    }

    /// Stores the session once the present burst of events is over.
    fn save_soon(&mut self) {
        if !std::mem::replace(&mut self.unsaved, true) {
            let this = self.this.clone();
            tokio::spawn(async move {
                if let Some(handle) = this.upgrade().filter(|handle| lock(handle).unsaved) {
                    lock(&handle).save();
                }
            });
        }
    }

    /// Stores the session now, so that a host that has its answer may kill the process.
    pub fn save(&mut self) {
        self.unsaved = false;
        let host = &self.common.host;
        let mut record = json!(self.record);
        // A prompt, a shell or a tool may have put a credential in these.
        for part in ["messages", "inbox"] {
            let text = host.link.mask(record[part].to_string());
            if text.contains(MASK) {
                record[part] = serde_json::from_str(&text).unwrap_or_else(|_| json!([]));
            }
        }
        host.store.keep(&self.record.info.id, &record, &mut self.was_stored);
    }
}
