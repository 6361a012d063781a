//! A thread's records, and the events that carry them.

use contracts::t3::{
    model::{self, MessageId, Run, RunId, RunStatus, ThreadId},
    tools::{InteractionMode, RuntimeMode},
};
use serde::{Deserialize, Serialize};

use crate::{hosts::Shell, new_id};

/// Each event carries the whole record, so replaying them rebuilds a thread.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", content = "payload", rename_all_fields = "camelCase")]
pub enum Event {
    #[serde(rename = "thread.created")]
    ThreadCreated(ThreadInfo),
    #[serde(rename = "run.created")]
    RunCreated(Run),
    #[serde(rename = "run.updated")]
    RunUpdated(Run),
    #[serde(rename = "run-attempt.updated")]
    Attempt(Attempt),
    #[serde(rename = "provider-turn.updated")]
    ProviderTurn(ProviderTurn),
    #[serde(rename = "provider-thread.updated")]
    ProviderThread(ProviderThread),
    #[serde(rename = "message.updated")]
    Message(Message),
    #[serde(rename = "runtime-request.updated")]
    Request(Request),
    #[serde(rename = "subagent.updated")]
    Task(Task),
    #[serde(rename = "run.background-work-cancelled")]
    BackgroundWorkCancelled { run_id: RunId, restart_cancelled_background_work: Vec<LostWork> },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub id: ThreadId,
    pub project_id: String,
    pub title: String,
    pub model_selection: ModelSelection,
    pub runtime_mode: RuntimeMode,
    pub interaction_mode: InteractionMode,
    pub parent_thread_id: Option<ThreadId>,
    pub created_at: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelSelection {
    pub instance_id: String,
    pub model: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub id: String,
    pub run_id: RunId,
    pub attempt_ordinal: usize,
    pub reason: AttemptReason,
    pub status: AttemptStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptReason {
    Initial,
    SteeringRestart,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptStatus {
    Pending,
    Superseded,
    #[serde(untagged)]
    Like(RunStatus),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProviderTurn {
    pub id: String,
    pub run_attempt_id: String,
    pub status: RunStatus,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProviderThread {
    /// The provider's own id for the conversation.
    pub native_id: Option<String>,
    pub shells: Vec<Shell>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LostWork {
    pub kind: String,
    pub label: String,
    pub id: String,
}

/// A permission request.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub status: RequestStatus,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RequestStatus {
    Pending,
    Resolved,
    Cancelled,
}

/// A delegated task, kept on the parent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub child_thread_id: ThreadId,
    pub status: RunStatus,
    pub result: Option<String>,
    /// The parent asked to wait for the result.
    pub awaited: bool,
    /// The parent has been given the result or a wake, or wants neither.
    pub reported: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(flatten)]
    pub body: model::Message,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notification: Option<Notification>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegated_completion: Option<Completion>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Notification {
    summary: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completion {
    pub task_ids: Vec<String>,
}

pub enum Author {
    User,
    /// An MCP caller, with its thread if it has one.
    Agent(Option<ThreadId>),
    /// The server, because this task has ended.
    Completion(String),
    /// The server, because something has happened to the thread.
    Notification,
    Assistant,
}

impl Message {
    pub fn new(author: Author, text: String) -> Self {
        let (role, created_by, creation_source) = match author {
            Author::User => ("user", "user", "web"),
            Author::Agent(_) => ("user", "agent", "mcp"),
            Author::Completion(_) | Author::Notification => ("user", "agent", "server"),
            Author::Assistant => ("assistant", "agent", "provider"),
        };
        let body = model::Message {
            id: MessageId(new_id("message")),
            role: role.into(),
            text,
            created_by: created_by.into(),
            creation_source: creation_source.into(),
            ..Default::default()
        };
        let mut message = Self { body, notification: None, delegated_completion: None };
        match author {
            Author::Agent(sender) => message.body.sender_thread_id = sender,
            Author::Completion(task) => message.delegated_completion = Some(Completion { task_ids: vec![task] }),
            Author::Notification => message.notification = Some(Notification { summary: message.body.text.clone() }),
            Author::User | Author::Assistant => {}
        }
        message
    }
}
