//! The event stream: server-sent events, the same for every subscriber, with no replay.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::body::{Body, Bytes};
use contracts::{fault::StreamFault, limits::LINE_BYTES, lock};
use futures::future::{BoxFuture, join_all};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::host::{Host, Outlet};

const HEARTBEAT: &[u8] = b": heartbeat\n\n";
const HEARTBEAT_EVERY: Duration = Duration::from_secs(15);

/// A subscriber that falls this far behind loses its stream, as it does with the real server.
const BACKLOG_BYTES: usize = 4 * LINE_BYTES;

/// How long an `exit` step waits for a subscriber that does not read.
const FLUSH_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Streams(Arc<Mutex<Vec<Subscriber>>>);

struct Subscriber {
    queue: mpsc::UnboundedSender<Piece>,
    room: Arc<Semaphore>,
    stalled: bool,
}

enum Piece {
    Bytes(Bytes, OwnedSemaphorePermit),
    /// Answered once the connection has taken all that came before.
    Mark(oneshot::Sender<()>),
}

impl Subscriber {
    /// Returns whether the subscriber is still there.
    fn offer(&self, bytes: &Bytes) -> bool {
        if self.stalled {
            return !self.queue.is_closed();
        }
        let room = u32::try_from(bytes.len()).ok().and_then(|size| self.room.clone().try_acquire_many_owned(size).ok());
        room.is_some_and(|room| self.queue.send(Piece::Bytes(bytes.clone(), room)).is_ok())
    }
}

impl Streams {
    pub fn subscribe(&self) -> Body {
        let (queue, pieces) = mpsc::unbounded_channel();
        let subscriber = Subscriber { queue, room: Arc::new(Semaphore::new(BACKLOG_BYTES)), stalled: false };
        let hello = json!({"id": super::new_id("evt"), "type": "server.connected", "data": {}});
        subscriber.offer(&self.wrap(&hello.to_string()).into());
        subscriber.offer(&HEARTBEAT.into());
        lock(&self.0).push(subscriber);
        Body::from_stream(futures::stream::unfold(pieces, async |mut pieces| {
            loop {
                match pieces.recv().await? {
                    Piece::Bytes(bytes, _room) => return Some((Ok::<_, Infallible>(bytes), pieces)),
                    Piece::Mark(reached) => reached.send(()).unwrap_or_default(),
                }
            }
        }))
    }

    /// Sends the heartbeats.
    pub async fn beat(&self, host: &Host) -> Infallible {
        loop {
            tokio::time::sleep(HEARTBEAT_EVERY).await;
            if !host.faults.is_hung() {
                self.write(HEARTBEAT);
            }
        }
    }
}

impl Outlet for Streams {
    fn wrap(&self, line: &str) -> String {
        format!("data: {line}\n\n")
    }

    fn write(&self, bytes: &[u8]) {
        let bytes = Bytes::copy_from_slice(bytes);
        lock(&self.0).retain(|subscriber| subscriber.offer(&bytes));
    }

    fn break_stream(&self, fault: StreamFault) -> Result<(), String> {
        let mut subscribers = lock(&self.0);
        match fault {
            StreamFault::Drop => subscribers.clear(),
            StreamFault::Stall => subscribers.iter_mut().for_each(|subscriber| subscriber.stalled = true),
        }
        Ok(())
    }

    fn flushed(&self) -> BoxFuture<'static, ()> {
        let mark = |subscriber: &Subscriber| {
            let (mark, reached) = oneshot::channel();
            let _ = subscriber.queue.send(Piece::Mark(mark));
            reached
        };
        let marks: Vec<_> = lock(&self.0).iter().map(mark).collect();
        Box::pin(async move {
            let _ = tokio::time::timeout(FLUSH_LIMIT, join_all(marks)).await;
            // Sessions are stored by tasks of their own, which must have their turn too.
            tokio::task::yield_now().await;
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, StreamExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn heartbeats_reach_a_sound_stream_and_not_a_stalled_one() {
        let streams = Streams::default();
        let host = Host::new(contracts::Provider::Opencode, streams.clone());
        // Each stream opens with a greeting and a heartbeat.
        let mut stalled = streams.subscribe().into_data_stream().skip(2);
        streams.break_stream(StreamFault::Stall).unwrap();
        let mut sound = streams.subscribe().into_data_stream().skip(2);
        tokio::select! {
            never = streams.beat(&host) => match never {},
            beat = sound.next() => assert_eq!(beat.unwrap().unwrap(), HEARTBEAT),
        }
        assert!(stalled.next().now_or_never().is_none());
    }
}
