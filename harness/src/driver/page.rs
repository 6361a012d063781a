//! T3's web app: where it shows a thread, and how far its own client has got, by what passes on its sockets.

use std::collections::HashMap;

use contracts::t3::model::ThreadId;
use serde_json::Value;

use super::{Client, LAUNCH, dispatch::DISPATCH, streams::SHELL};
use crate::browser::Traffic;

pub const COMPOSER: &str = "[data-testid=composer-editor]";
/// The web app in a checkout, and where its build is put and served from.
pub const WEB_APP: &str = "apps/web";
pub const BUNDLE: &str = "apps/web/dist";

/// The requests that a page has open, by their socket and id.
#[derive(Default)]
pub struct PageClient(HashMap<(u32, String), Open>);

struct Open {
    tag: String,
    thread: Option<String>,
    /// For a stream: the last event that the page has.
    sequence: Option<i64>,
}

impl PageClient {
    pub fn take(&mut self, traffic: Traffic) {
        let (socket, text) = match traffic {
            Traffic::Closed { socket } => return self.0.retain(|(own, _), _| *own != socket),
            Traffic::Sent { socket, text } | Traffic::Received { socket, text } => (socket, text),
        };
        let frames = serde_json::from_str(&text).unwrap_or_default();
        for frame in if let Value::Array(frames) = frames { frames } else { vec![frames] } {
            let key = |field: &str| (socket, frame[field].to_string().replace('"', ""));
            match frame["_tag"].as_str() {
                Some("Request") => {
                    let (tag, payload) = (frame["tag"].as_str().unwrap_or_default().to_owned(), &frame["payload"]);
                    // It has what came before that over HTTP, or from an earlier socket.
                    let (thread, sequence) =
                        (payload["threadId"].as_str().map(str::to_owned), payload["afterSequence"].as_i64());
                    self.0.insert(key("id"), Open { tag, thread, sequence });
                }
                Some("Chunk") if let Some(open) = self.0.get_mut(&key("requestId")) => {
                    for item in frame["values"].as_array().into_iter().flatten() {
                        let sequences =
                            [&item["sequence"], &item["snapshotSequence"], &item["snapshot"]["snapshotSequence"]];
                        open.sequence = open.sequence.max(sequences.into_iter().find_map(Value::as_i64));
                    }
                }
                Some("Exit" | "Interrupt") => drop(self.0.remove(&key("requestId"))),
                _ => {}
            }
        }
    }

    fn last(&self, tag: &str, thread: Option<&ThreadId>) -> Option<i64> {
        let is_own = |open: &&Open| open.tag == tag && open.thread.as_ref() == thread.map(|id| &id.0);
        self.0.values().filter(is_own).filter_map(|open| open.sequence).max()
    }

    /// The last event that its sidebar has. None if it is not connected.
    pub fn sidebar(&self) -> Option<i64> {
        self.last(SHELL, None)
    }

    /// The last event that it has of a thread. None if it does not follow that.
    pub fn thread(&self, thread: &ThreadId) -> Option<i64> {
        self.last(Client::THREAD_STREAM, Some(thread))
    }

    pub fn awaits_a_command(&self) -> bool {
        self.0.values().any(|open| [DISPATCH, LAUNCH].contains(&open.tag.as_str()))
    }
}

impl Client {
    /// The path of a thread's page.
    pub fn page_of(&self, thread: &ThreadId) -> String {
        let escape = |byte: u8| match byte.is_ascii_alphanumeric() || byte == b'-' {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        format!("/{}/{}", self.http.environment.environment_id, String::from_iter(thread.0.bytes().map(escape)))
    }

    /// The cookies that sign one browser in, each with its `name` and `value`.
    pub async fn browser_session(&self, keep_secret: impl Fn(&str)) -> crate::Result<Vec<Value>> {
        self.http.browser_session(&keep_secret).await
    }
}
