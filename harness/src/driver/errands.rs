//! What a walk asks of T3 that has no operation of its own. Its ids are `$name`s, which the director fills in.

use serde_json::{Map, Value, json};

/// A time that no walk lives to see.
const LATER: &str = "2099-01-01T00:00:00.000Z";

/// A user's command on one thread.
pub enum Errand {
    EditQueued { run: String, text: String },
    CancelQueued { run: String },
    Reorder { run: String, before: Option<String> },
    Promote { run: String, into: String },
    Archive,
    Unarchive,
    Delete,
    Settle,
    Unsettle,
    Snooze,
    Unsnooze,
    Pin(bool),
    Visit,
    MarkUnread,
    Rename(&'static str),
    PlanMode(bool),
    Supervised(bool),
}

/// A command's type, a method or a tool, and its arguments.
pub type Payload = (String, Map<String, Value>);

fn payload(name: &str, fields: Value) -> Payload {
    (name.to_owned(), if let Value::Object(fields) = fields { fields } else { Map::new() })
}

impl Errand {
    pub fn payload(self) -> Payload {
        let (kind, fields) = match self {
            Self::EditQueued { run, text } => ("queued-run.edit", json!({"runId": run, "text": text})),
            Self::CancelQueued { run } => ("queued-run.cancel", json!({"runId": run})),
            Self::Reorder { run, before } => ("queued-run.reorder", json!({"runId": run, "beforeRunId": before})),
            Self::Promote { run, into } => {
                ("queued-message.promote-to-steer", json!({"queuedRunId": run, "targetRunId": into}))
            }
            Self::Archive => ("thread.archive", Value::Null),
            Self::Unarchive => ("thread.unarchive", Value::Null),
            Self::Delete => ("thread.delete", Value::Null),
            Self::Settle => ("thread.settle", Value::Null),
            Self::Unsettle => ("thread.unsettle", json!({"reason": "user"})),
            Self::Snooze => ("thread.snooze", json!({"snoozedUntil": LATER})),
            Self::Unsnooze => ("thread.unsnooze", json!({"reason": "user"})),
            Self::Pin(is_pinned) => (if is_pinned { "thread.pin" } else { "thread.unpin" }, Value::Null),
            Self::Visit => ("thread.visit", json!({"visitedAt": LATER})),
            Self::MarkUnread => ("thread.mark-unread", Value::Null),
            Self::Rename(title) => ("thread.metadata.update", json!({"title": title})),
            Self::PlanMode(plans) => {
                ("thread.interaction-mode.set", json!({"interactionMode": if plans { "plan" } else { "default" }}))
            }
            Self::Supervised(asks) => (
                "thread.runtime-mode.set",
                json!({"runtimeMode": if asks { "approval-required" } else { "full-access" }}),
            ),
        };
        payload(kind, fields)
    }
}

/// The method that gives what one turn, counted from 1, did to the files.
pub fn turn_diff(thread: &str, turn: usize) -> Payload {
    payload("orchestration.getTurnDiff", json!({"threadId": thread, "fromTurnCount": turn - 1, "toTurnCount": turn}))
}

pub fn task_status(task: &str) -> Payload {
    payload("task_status", json!({"taskId": task}))
}

pub fn task_cancel(task: &str) -> Payload {
    payload("task_cancel", json!({"taskId": task}))
}

pub fn thread_read(thread: &str) -> Payload {
    payload("t3_thread_read", json!({"threadId": thread}))
}

/// The settings with which T3 takes up, after a restart, the turns that the restart cut.
pub fn continuing_after_restart() -> Map<String, Value> {
    Map::from_iter([("continueThreadsAfterServerUpdate".to_owned(), true.into())])
}
