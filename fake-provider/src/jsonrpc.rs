//! What Codex and ACP have in common: JSON-RPC frames, and requests for permission that await the host's answer.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    engine::{Answer, Tool},
    host::{Concerns, Heard},
};

/// A frame from the host.
pub enum Message<'a> {
    /// A request or, with no id, a notification.
    Call { id: Option<&'a Value>, method: &'a str, params: &'a Value },
    /// The answer to a request of ours. An error has null as its result.
    Response { id: &'a Value, result: &'a Value },
    /// JSON, but not JSON-RPC.
    Invalid,
}

impl<'a> Message<'a> {
    pub fn of(frame: &'a Value) -> Self {
        let is_response = frame.get("result").or(frame.get("error")).is_some();
        match (frame.get("id"), frame["method"].as_str()) {
            (Some(id), _) if !(id.is_string() || id.is_number() || id.is_null()) => Self::Invalid,
            (id, Some(method)) => Self::Call { id, method, params: &frame["params"] },
            (Some(id), None) if is_response => Self::Response { id, result: &frame["result"] },
            _ => Self::Invalid,
        }
    }
}

/// A frame as the journal's requests have it. `session` is the parameter that names one, and `openers` make one.
pub fn describe(frame: &Value, session: &str, openers: &[&str]) -> Option<Heard> {
    Some(match Message::of(frame) {
        Message::Call { id, method, params } => {
            let concerns = match (id, params[session].as_str()) {
                (Some(id), _) if openers.contains(&method) => Concerns::NewSession(id.clone()),
                (_, Some(session)) => Concerns::Session(session.to_owned()),
                // A host reads catalogues on a timer, or for another of its threads.
                _ if method.ends_with("/list") || method.ends_with("/read") => return None,
                _ => Concerns::Process,
            };
            Heard::Request { method: method.to_owned(), params: params.clone(), concerns }
        }
        Message::Response { id, result } => {
            let params = frame.get("error").map_or_else(|| result.clone(), |error| json!({"error": error}));
            Heard::Answer { id: id.clone(), params, session: None }
        }
        Message::Invalid => return None,
    })
}

/// A request for permission, or a question, that the host has not answered yet.
pub struct Question {
    pub session: String,
    pub tool: Tool,
    /// Dropping it denies the tool.
    pub answer: oneshot::Sender<Answer>,
}

impl Question {
    pub fn new(session: &str, tool: &Tool, answer: oneshot::Sender<Answer>) -> Self {
        Self { session: session.to_owned(), tool: tool.clone(), answer }
    }
}

/// The open questions of all sessions. Ids count from 0, which a careless host takes for none.
#[derive(Default)]
pub struct Questions {
    next: u64,
    open: BTreeMap<u64, Question>,
}

impl Questions {
    /// Returns the id to send the request with.
    pub fn add(&mut self, question: Question) -> u64 {
        let id = self.next;
        self.next += 1;
        self.open.insert(id, question);
        id
    }

    pub fn take(&mut self, id: &Value) -> Option<Question> {
        self.open.remove(&id.as_u64()?)
    }

    /// Gives up on a session's questions, and returns their ids.
    pub fn withdraw(&mut self, session: &str) -> Vec<u64> {
        self.open.extract_if(.., |_, question| question.session == session).map(|(id, _)| id).collect()
    }
}
