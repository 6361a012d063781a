//! Effect RPC over one WebSocket: requests, and streams that wait for each chunk to be acknowledged.

use std::{collections::HashMap, sync::Arc};

use axum::extract::ws::{Message, WebSocket};
use contracts::t3::rpc::{ClientFrame, Exit, ServerFrame};
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::rpc::{self, Reply};
use crate::state::Server;

#[derive(Deserialize)]
#[serde(untagged)]
enum Frames {
    Many(Vec<ClientFrame>),
    One(ClientFrame),
}

struct Connection {
    server: Arc<Server>,
    outbox: mpsc::UnboundedSender<ServerFrame>,
    /// Each stream's acknowledgement and its task, by request id.
    streams: HashMap<String, (Arc<Notify>, AbortOnDropHandle<()>)>,
}

pub async fn serve(server: Arc<Server>, socket: WebSocket) {
    let (mut sink, mut source) = socket.split();
    let (outbox, mut frames) = mpsc::unbounded_channel();
    let mut connection = Connection { server, outbox, streams: HashMap::new() };
    let write = async {
        while let Some(frame) = frames.recv().await
            && sink.send(Message::text(json!(frame).to_string())).await.is_ok()
        {}
    };
    let read = async {
        while let Some(Ok(message)) = source.next().await {
            let Message::Text(text) = message else { continue };
            match serde_json::from_str(&text) {
                Ok(Frames::One(frame)) => connection.take(frame),
                Ok(Frames::Many(frames)) => frames.into_iter().for_each(|frame| connection.take(frame)),
                Err(error) => connection.send(ServerFrame::Defect { defect: error.to_string().into() }),
            }
        }
    };
    tokio::select! {
        () = write => {}
        () = read => {}
    }
}

impl Connection {
    fn send(&self, frame: ServerFrame) {
        let _ = self.outbox.send(frame);
    }

    fn take(&mut self, frame: ClientFrame) {
        match frame {
            ClientFrame::Request { id: request_id, tag, payload, .. } => {
                let exit = match self.server.change(|state| rpc::call(state, &tag, payload)) {
                    Ok(Reply::Stream(items)) => return self.stream(request_id, items),
                    Ok(Reply::Value(value)) => Exit::Success { value },
                    Err(cause) => Exit::Failure { cause: vec![cause] },
                };
                self.send(ServerFrame::Exit { request_id, exit });
            }
            ClientFrame::Ack { request_id } => {
                if let Some((acknowledged, _)) = self.streams.get(&request_id) {
                    acknowledged.notify_one();
                }
            }
            ClientFrame::Interrupt { request_id } => drop(self.streams.remove(&request_id)),
            ClientFrame::Ping => self.send(ServerFrame::Pong),
        }
    }

    fn stream(&mut self, id: String, mut items: mpsc::UnboundedReceiver<Value>) {
        let ack = Arc::new(Notify::new());
        let (request_id, outbox, acknowledged) = (id.clone(), self.outbox.clone(), ack.clone());
        let task = tokio::spawn(async move {
            let mut values = Vec::new();
            while items.recv_many(&mut values, 1024).await > 0 {
                let _ = outbox
                    .send(ServerFrame::Chunk { request_id: request_id.clone(), values: std::mem::take(&mut values) });
                acknowledged.notified().await;
            }
        });
        self.streams.insert(id, (ack, AbortOnDropHandle::new(task)));
    }
}
