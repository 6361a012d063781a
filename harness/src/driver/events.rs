//! T3's stored events, and what each means to someone who waits for a thread.

use std::sync::Arc;

use contracts::t3::model::{MessageId, RunId, RunStatus, ThreadId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::records::{Absent, Found, Message, Record, Run, is_open, read};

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
    /// This run has met a usage limit. A build that says so leaves the queue behind it waiting.
    Limited(RunId),
    Other,
}

pub struct Item {
    pub id: String,
    /// T3's word for its type.
    pub kind: String,
    pub run: Option<RunId>,
    pub is_open: bool,
}

impl Item {
    /// A child works on after the run that started it, and so does a shell in the background.
    pub fn may_outlive_its_run(&self, has_background_shell: bool) -> bool {
        self.kind == "subagent" || self.kind == "command_execution" && has_background_shell
    }

    /// Its type, or one word for all the types of a tool's call.
    pub fn class(&self) -> &str {
        let is_a_tool = ["command_execution", "file_change", "file_search", "web_search", "dynamic_tool"];
        if is_a_tool.contains(&self.kind.as_str()) { "tool" } else { &self.kind }
    }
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
            "turn-item.updated" if payload["type"] == "error" && payload["failure"]["class"] == "usage_limit" => {
                read::<Option<RunId>>(payload, "T3's turn item", "runId")?.map_or(Change::Other, Change::Limited)
            }
            _ => Change::Other,
        })
    }

    /// Whether a client that gets `later` has no need of this one: it replaces the same record whole, or the thread is gone.
    pub fn is_superseded_by(&self, later: &Self) -> bool {
        let is_same_record = self.payload["id"].is_string() && self.payload["id"] == later.payload["id"];
        let is_replaced = self.kind.ends_with(".updated") && self.kind == later.kind && is_same_record;
        self.sequence < later.sequence && (is_replaced || later.kind == "thread.deleted")
    }

    /// Whether it is about a message or an item that has this in its text.
    pub fn has_text(&self, part: &str) -> bool {
        self.payload["text"].as_str().is_some_and(|text| text.contains(part))
    }

    /// The status that it gives a run, if it is about one.
    pub fn run_status(&self) -> Option<RunStatus> {
        if let Ok(Change::Run(run)) = self.change() { Some(run.status) } else { None }
    }

    /// The provider's own id for the thread's session, if the event gives it.
    pub fn session(&self) -> Option<&str> {
        let reference = self.payload.get("nativeThreadRef").unwrap_or(&self.payload);
        reference["nativeId"].as_str().filter(|_| self.kind == "provider-thread.updated")
    }

    /// The item of a turn that the event is about, if it is about one.
    pub fn item(&self) -> Found<Option<Item>> {
        const WHAT: &str = "T3's turn item";
        if self.kind != "turn-item.updated" {
            return Ok(None);
        }
        let (item, status) = (&*self.payload, read::<String>(&self.payload, WHAT, "status")?);
        let is_open = match status.as_str() {
            "pending" | "running" | "waiting" => true,
            "completed" | "failed" | "cancelled" | "interrupted" => false,
            other => return Err(Absent(format!("{WHAT} has the unknown status `{other}`"))),
        };
        let (id, kind, run) = (read(item, WHAT, "id")?, read(item, WHAT, "type")?, read(item, WHAT, "runId")?);
        Ok(Some(Item { id, kind, run, is_open }))
    }

    /// What the event says of a task, if it is about that one: whether it has ended, and whether T3 holds that the parent
    /// need not be told. Some builds do not say.
    pub fn task(&self, id: &str) -> Option<(bool, Option<bool>)> {
        let task = Some(&*self.payload).filter(|task| self.kind == "subagent.updated" && task["id"] == id)?;
        let is_waived =
            task["completionDelivery"]["state"].as_str().map(|state| ["acknowledged", "disposed"].contains(&state));
        Some((RunStatus::of(task["status"].as_str()?).has_ended(), is_waived))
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
