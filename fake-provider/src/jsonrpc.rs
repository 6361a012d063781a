//! What Codex and ACP have in common: JSON-RPC frames, and requests of our own that await the host's answer.

use std::collections::BTreeMap;

use serde_json::Value;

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

/// Our requests that the host has not answered yet. Ids count from 0, which a careless host takes for none.
pub struct Pending<T> {
    next: u64,
    open: BTreeMap<u64, T>,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { next: 0, open: BTreeMap::new() }
    }
}

impl<T> Pending<T> {
    /// Returns the id to send the request with.
    pub fn add(&mut self, request: T) -> u64 {
        let id = self.next;
        self.next += 1;
        self.open.insert(id, request);
        id
    }

    pub fn take(&mut self, id: &Value) -> Option<T> {
        self.open.remove(&id.as_u64()?)
    }

    /// Gives up on some requests, and returns their ids.
    pub fn withdraw(&mut self, is_moot: impl Fn(&T) -> bool) -> Vec<u64> {
        self.open.extract_if(.., |_, request| is_moot(request)).map(|(id, _)| id).collect()
    }
}
