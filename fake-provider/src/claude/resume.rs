//! Taking up a session of an earlier process: whole, up to one of its messages, or as a fork.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Conversation, frames::with, result, transcript};
use crate::{args::Args, host::Host};

/// A session on disk. Claude replays no history on resume, so that it exists is all that matters.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub cwd: String,
    /// The id that it had before a `new_id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_id: Option<String>,
}

/// Why the process ends at its start.
pub struct Refusal {
    pub message: String,
    pub result: Option<Value>,
}

/// The session that `--resume` names, or for `--continue` the folder's latest that a fake has stored.
pub fn wanted(host: &Host, args: &Args, cwd: &str) -> Option<String> {
    let latest = || transcript::newest_first(cwd).find(|id| host.store.path(id).exists());
    args.value("--resume").map(str::to_owned).or_else(|| args.has("--continue").then(latest)?)
}

impl Conversation {
    pub(super) fn store(&self) {
        let id = self.id();
        let first_id = Some(self.key.clone()).filter(|first| *first != id);
        self.host.store.save(&id, &Stored { cwd: self.cwd.clone(), first_id });
    }

    /// Moves the session, with its transcript, to an id that the host has not seen.
    pub(super) fn take_new_id(&self) {
        let old = std::mem::replace(&mut self.state().id, crate::uuid());
        if self.host.store.path(&old).exists() {
            self.host.store.forget(&old);
            self.store();
        }
        self.move_transcript(&old);
    }

    pub(super) fn resume(&self, args: &Args, resumed: Option<&str>) -> Result<(), Refusal> {
        let own = self.id();
        let refusal = |message: String, fields: Value| {
            let result = with(result::refusal(&message), json!({"session_id": own, "uuid": crate::uuid()}));
            Refusal { message, result: Some(with(result, fields)) }
        };
        let Some(id) = resumed else {
            return match transcript::place(&self.cwd, &own).is_some_and(|path| path.exists()) {
                true => Err(Refusal { message: format!("Error: Session ID {} is already in use.", own), result: None }),
                false => Ok(()),
            };
        };
        let entries = transcript::find(&self.cwd, id).map(|path| transcript::entries(&path)).unwrap_or_default();
        let (messages, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry["message"].is_object());
        // The SDK forks a session by copying its transcript, so that is all that there is of a new fork.
        let is_fork = messages.first().is_some_and(|first| first.get("forkedFrom").is_some());
        if self.host.store.load::<Stored>(id).is_none() && !is_fork {
            let fields = json!({"startup_failure_reason": "resume_target_not_found"});
            return Err(refusal(format!("No conversation found with session ID: {id}"), fields));
        }

        let mut branch = live_branch(&messages);
        if let Some(uuid) = args.value("--resume-session-at") {
            let position = branch.iter().position(|message| message["uuid"] == uuid);
            let missing = || refusal(format!("No message found with message.uuid of: {uuid}"), json!({}));
            branch.truncate(position.ok_or_else(missing)? + 1);
        }
        if id == own {
            if let Some(title) = others.iter().rev().find_map(|entry| entry.get("customTitle")) {
                self.emit(json!({"type": "system", "subtype": "session_title_changed", "title": title}));
            }
            self.state().transcript.head = branch.last().and_then(|last| last["uuid"].as_str()).map(str::to_owned);
        } else {
            branch.into_iter().for_each(|message| self.transcribe(message));
        }
        Ok(())
    }
}

/// The last message and those that it follows. What a rollback cut off stays in the file, but is not among them.
fn live_branch(messages: &[Value]) -> Vec<&Value> {
    let mut branch: Vec<&Value> = Vec::new();
    for message in messages.iter().rev() {
        if branch.last().is_none_or(|child| child["parentUuid"] == message["uuid"]) {
            branch.push(message);
        }
    }
    branch.reverse();
    branch
}
