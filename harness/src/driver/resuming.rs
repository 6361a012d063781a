//! A second client, which drops its socket and comes back for what it has missed.

use contracts::t3::model::ThreadId;
use serde_json::{Value, json};

use super::{Client, rpc::Rpc};
use crate::Result;

/// What a client that came back was sent.
#[derive(Debug, PartialEq)]
pub enum Resumed {
    /// The sequence number of each event, in the order in which they came.
    Events(Vec<i64>),
    /// The whole thread, as of this event.
    Snapshot(i64),
}

impl Client {
    /// Opens a thread on a socket of its own, and drops that. Returns the last event that it had.
    pub async fn open_and_drop(&self, thread: &ThreadId, keep_secret: impl Fn(&str)) -> Result<i64> {
        let socket = Rpc::connect(&self.http.socket_url(&keep_secret).await?).await?;
        socket.first(Self::THREAD_STREAM, json!({"threadId": thread}), |item| item["snapshotSequence"].as_i64()).await
    }

    /// Asks on a new socket for the events `after` one, and takes them up to `last`.
    pub async fn resume(
        &self,
        thread: &ThreadId,
        after: i64,
        last: i64,
        keep_secret: impl Fn(&str),
    ) -> Result<Resumed> {
        let socket = Rpc::connect(&self.http.socket_url(&keep_secret).await?).await?;
        let payload = json!({"threadId": thread, "afterSequence": after, "requestCompletionMarker": true});
        let mut events = Vec::new();
        let take = move |item: Value| {
            if let Some(sequence) = item["snapshotSequence"].as_i64() {
                return Some(Resumed::Snapshot(sequence));
            }
            events.extend(item["sequence"].as_i64().filter(|sequence| *sequence <= last));
            let is_over = item["kind"] == "synchronized" || item["sequence"].as_i64() >= Some(last);
            is_over.then(|| Resumed::Events(std::mem::take(&mut events)))
        };
        socket.first(Self::THREAD_STREAM, payload, take).await
    }
}
