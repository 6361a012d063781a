//! T3's stored events, and what each means to someone who waits for a thread.

use std::sync::Arc;

use contracts::t3::model::{MessageId, RunId, RunStatus, ThreadId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::records::{Found, Message, Record, Run, is_open, read};

pub(super) const THREAD_CREATED: &str = "thread.created";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub sequence: i64,
    pub thread: ThreadId,
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: Arc<Value>,
}

pub enum Change {
    /// The thread was put away, so that nothing starts on it, or was brought back.
    Shelved(bool),
    Run(RunChange),
    Turn {
        attempt: String,
        is_running: bool,
    },
    Request {
        id: String,
        is_open: bool,
    },
    /// A message for the provider.
    Message {
        id: MessageId,
        run: Option<RunId>,
        record: Message,
    },
    Task {
        child: ThreadId,
        has_ended: bool,
    },
    Other,
}

pub struct RunChange {
    pub id: RunId,
    pub status: RunStatus,
    pub message: MessageId,
    pub attempt: Option<String>,
    pub is_queue_held: bool,
    /// The message with which T3 has decided to tell this run's thread of a child's end.
    pub planned_wake: Option<MessageId>,
    pub record: Run,
}

impl Event {
    pub fn change(&self) -> Found<Change> {
        let payload = &*self.payload;
        Ok(match self.kind.as_str() {
            "thread.archived" | "thread.deleted" => Change::Shelved(true),
            "thread.unarchived" => Change::Shelved(false),
            "run.created" | "run.updated" => Change::Run(RunChange::of(Run(self.payload.clone()))?),
            "provider-turn.updated" => match read(payload, "T3's provider turn", "runAttemptId")? {
                Some(attempt) => {
                    let status: String = read(payload, "T3's provider turn", "status")?;
                    Change::Turn { attempt, is_running: status == "running" }
                }
                None => Change::Other,
            },
            "runtime-request.updated" => {
                Change::Request { id: read(payload, "T3's request", "id")?, is_open: is_open(payload)? }
            }
            "message.updated" if read::<String>(payload, Message::WHAT, "role")? == "user" => {
                let record = Message(self.payload.clone());
                Change::Message { id: record.get("id")?, run: record.get("runId")?, record }
            }
            "subagent.updated" => match read(payload, "T3's subagent", "childThreadId")? {
                Some(child) => {
                    let status: String = read(payload, "T3's subagent", "status")?;
                    Change::Task { child, has_ended: RunStatus::of(&status).has_ended() }
                }
                None => Change::Other,
            },
            _ => Change::Other,
        })
    }

    /// The provider's own id for the thread's session, if the event gives it.
    pub fn session(&self) -> Option<&str> {
        let reference = self.payload.get("nativeThreadRef").unwrap_or(&self.payload);
        reference["nativeId"].as_str().filter(|_| self.kind == "provider-thread.updated")
    }

    /// The background work that a restart ended, each as `kind: label`.
    pub fn cancelled_work(&self) -> Found<Vec<String>> {
        const WHAT: &str = "T3's cancelled work";
        if self.kind != "run.background-work-cancelled" {
            return Ok(Vec::new());
        }
        let work: Vec<Value> = read(&self.payload, "T3's event", "restartCancelledBackgroundWork")?;
        let words =
            |work| Ok(format!("{}: {}", read::<String>(work, WHAT, "kind")?, read::<String>(work, WHAT, "label")?));
        work.iter().map(words).collect()
    }
}

impl RunChange {
    fn of(record: Run) -> Found<Self> {
        let completion = &record.0["delegatedCompletion"];
        let planned = completion["delivery"]["messageId"].as_str().filter(|_| completion["disposition"] == "open");
        Ok(Self {
            id: record.id()?,
            status: record.status()?,
            message: record.get("userMessageId")?,
            attempt: record.get("activeAttemptId")?,
            is_queue_held: record.0["queueHeld"] == true,
            planned_wake: planned.map(|id| MessageId(id.to_owned())),
            record,
        })
    }
}
