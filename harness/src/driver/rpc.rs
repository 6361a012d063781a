//! Calls and subscriptions over T3's WebSocket.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    sync::{Arc, Mutex},
};

use contracts::{
    lock,
    t3::rpc::{ClientFrame, Exit, ExitReason, ServerFrame},
};
use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::refusals::{failure, words};
use crate::{Error, Result};

pub struct Rpc {
    outbox: mpsc::UnboundedSender<ClientFrame>,
    requests: Arc<Mutex<Requests>>,
    pub closed: CancellationToken,
    _close: DropGuard,
}

#[derive(Default)]
struct Requests {
    last_id: u64,
    open: HashMap<String, Request>,
    /// The last stored event that any answer or stream has told of.
    last_told: i64,
}

struct Request {
    on_item: Box<dyn FnMut(Value) + Send>,
    has_items: bool,
    exit: oneshot::Sender<Result<Exit>>,
}

impl Rpc {
    pub async fn connect(url: &str) -> Result<Self> {
        // A snapshot holds whole messages, and a fault can make those large.
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let (socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(config), true)
            .await
            .map_err(|error| Error::Target(format!("the target refused the WebSocket: {error}")))?;
        let (mut sink, mut stream) = socket.split();
        let (outbox, mut frames) = mpsc::unbounded_channel();
        let (requests, closed) = (Arc::<Mutex<Requests>>::default(), CancellationToken::new());
        let rpc = Self { outbox, requests, _close: closed.clone().drop_guard(), closed };

        let (requests, outbox, closed) = (rpc.requests.clone(), rpc.outbox.clone(), rpc.closed.clone());
        tokio::spawn(async move {
            let write = async {
                while let Some(Ok(text)) = frames.recv().await.map(|frame| serde_json::to_string(&frame))
                    && sink.send(Message::text(text)).await.is_ok()
                {}
            };
            let read = async {
                while let Some(Ok(message)) = stream.next().await {
                    parse(&message).into_iter().for_each(|frame| lock(&requests).take(frame, &outbox));
                }
            };
            tokio::select! {
                () = write => {}
                () = read => {}
                () = closed.cancelled() => {}
            }
            closed.cancel();
        });
        Ok(rpc)
    }

    fn open(
        &self,
        tag: &str,
        payload: Value,
        on_item: impl FnMut(Value) + Send + 'static,
    ) -> (String, oneshot::Receiver<Result<Exit>>) {
        let (exit, exited) = oneshot::channel();
        let mut requests = lock(&self.requests);
        requests.last_id += 1;
        let id = requests.last_id.to_string();
        requests.open.insert(id.clone(), Request { on_item: Box::new(on_item), has_items: false, exit });
        let _ =
            self.outbox.send(ClientFrame::Request { id: id.clone(), tag: tag.into(), payload, headers: Vec::new() });
        (id, exited)
    }

    async fn exit(&self, exited: oneshot::Receiver<Result<Exit>>) -> Result<Exit> {
        let exit = self.closed.run_until_cancelled(exited).await.and_then(Result::ok);
        exit.unwrap_or_else(|| Err(Error::Target("the target closed its WebSocket".into())))
    }

    pub async fn call(&self, tag: &str, payload: Value) -> Result<Value> {
        self.collect(tag, payload, None).await
    }

    /// The answer to a call. That of a stream is the list of its items, or of the first `most`.
    pub async fn collect(&self, tag: &str, payload: Value, most: Option<NonZeroUsize>) -> Result<Value> {
        let what = payload["type"].as_str().unwrap_or(tag).to_owned();
        let (found, mut arriving) = mpsc::unbounded_channel();
        let (request_id, exited) = self.open(tag, payload, move |item| drop(found.send(item)));
        let (_open, mut items) = (Open { rpc: self, request_id }, Vec::new());
        let mut exit = std::pin::pin!(self.exit(exited));
        while most.is_none_or(|most| items.len() < most.get()) {
            tokio::select! {
                biased;
                Some(item) = arriving.recv() => items.push(item),
                exit = &mut exit => match exit? {
                    Exit::Success { value } if items.is_empty() => return Ok(value),
                    Exit::Success { .. } => break,
                    Exit::Failure { cause } => return Err(failure(tag, &what, cause.first())),
                },
            }
        }
        Ok(items.into())
    }

    /// All that the server says, if it dies of a call.
    pub async fn defect(&self, tag: &str, payload: Value) -> Result<Option<String>> {
        let Exit::Failure { cause } = self.exit(self.open(tag, payload, drop).1).await? else { return Ok(None) };
        Ok(if let Some(ExitReason::Die { defect }) = cause.first() { Some(defect.to_string()) } else { None })
    }

    /// Calls `on_item` for each item of a stream, for as long as the connection lives. Returns the subscription's id.
    pub fn subscribe(&self, tag: &str, payload: Value, on_item: impl FnMut(Value) + Send + 'static) -> String {
        self.open(tag, payload, on_item).0
    }

    /// Notes that an answer has told of an event, and returns the last that has been told of.
    pub fn told(&self, sequence: Option<i64>) -> i64 {
        let last = &mut lock(&self.requests).last_told;
        *last = sequence.unwrap_or_default().max(*last);
        *last
    }

    pub fn unsubscribe(&self, request_id: String) {
        lock(&self.requests).open.remove(&request_id);
        let _ = self.outbox.send(ClientFrame::Interrupt { request_id });
    }

    /// Subscribes until `pick` has found something.
    pub async fn first<T: Send + 'static>(
        &self,
        tag: &str,
        payload: Value,
        mut pick: impl FnMut(Value) -> Option<T> + Send + 'static,
    ) -> Result<T> {
        let (found, mut picked) = mpsc::unbounded_channel();
        let (request_id, exited) = self.open(tag, payload, move |item| drop(pick(item).map(|value| found.send(value))));
        let first = tokio::select! {
            biased;
            Some(value) = picked.recv() => Ok(value),
            exit = self.exit(exited) => exit.and_then(|exit| Err(match exit {
                Exit::Failure { cause } => failure(tag, tag, cause.first()),
                Exit::Success { .. } => Error::Target(format!("the target ended {tag} early")),
            })),
        };
        self.unsubscribe(request_id);
        first
    }
}

/// Ends a stream when nobody takes its items any more.
struct Open<'a> {
    rpc: &'a Rpc,
    request_id: String,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let is_streaming = lock(&self.rpc.requests).open.get(&self.request_id).is_some_and(|request| request.has_items);
        if is_streaming {
            self.rpc.unsubscribe(std::mem::take(&mut self.request_id));
        }
    }
}

/// A message is one frame or an array of them.
fn parse(message: &Message) -> Vec<ServerFrame> {
    let text = message.to_text().unwrap_or_default();
    let frames = if text.starts_with('[') {
        serde_json::from_str(text)
    } else {
        serde_json::from_str(text).map(|one| vec![one])
    };
    frames.unwrap_or_default()
}

impl Requests {
    fn take(&mut self, frame: ServerFrame, outbox: &mpsc::UnboundedSender<ClientFrame>) {
        match frame {
            ServerFrame::Chunk { request_id, values } => {
                if let Some(request) = self.open.get_mut(&request_id) {
                    request.has_items = true;
                    let is_event = |item: &&Value| item["event"].is_object();
                    let told = values.iter().filter(is_event).filter_map(|item| item["sequence"].as_i64());
                    self.last_told = told.fold(self.last_told, i64::max);
                    values.into_iter().for_each(&mut request.on_item);
                    let _ = outbox.send(ClientFrame::Ack { request_id });
                }
            }
            ServerFrame::Exit { request_id, exit } => {
                if let Some(request) = self.open.remove(&request_id) {
                    let _ = request.exit.send(Ok(exit));
                }
            }
            // It names no request, so it is the end of all of them.
            ServerFrame::Defect { defect } => {
                for (_, request) in self.open.drain() {
                    let _ = request.exit.send(Err(Error::Target(format!("the target broke: {}", words(&defect)))));
                }
            }
            ServerFrame::Pong | ServerFrame::Other => {}
        }
    }
}
