//! What all the sessions of one provider process share.

mod cue;
mod faults;
mod handover;
mod ids;
mod link;
mod requests;
mod rules;
mod shells;
mod steps;
mod store;

use std::{
    io::{self, Write},
    sync::Arc,
};

use contracts::{
    Provider,
    fault::{Reply, StreamFault},
    journal::Event,
    secrets, wire,
};
use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};

pub use self::{
    cue::Cue,
    faults::{Request, RequestKind},
    link::Instructions,
    requests::{Concerns, Heard, Sent},
    rules::script_by_rule,
    shells::{Running, ShellEnd, Started},
    store::Store,
};

/// Where a protocol's frames go: by default to standard output, a line each.
pub trait Outlet: Send + Sync {
    /// What the host is sent for a frame, where a command is a front for its program's server.
    fn translate(&self, frame: Value) -> Vec<Value> {
        vec![frame]
    }

    /// Whether a frame asks something of the host, or replies to it. The default is JSON-RPC's way to tell.
    fn pairing<'a>(&self, frame: &'a Value) -> Option<Sent<'a>> {
        let id = frame.get("id")?;
        Some(frame["method"].as_str().map_or(Sent::Reply { id }, |method| Sent::Request { id, method }))
    }

    fn encode(&self, frame: &Value) -> String {
        frame.to_string()
    }

    /// A line as it travels.
    fn wrap(&self, line: &str) -> String {
        format!("{line}\n")
    }

    fn write(&self, bytes: &[u8]) {
        let mut out = io::stdout().lock();
        // A host that has gone also closes the input, and that is what ends the process.
        let _ = out.write_all(bytes).and_then(|()| out.flush());
    }

    /// Breaks the event stream, where there is one.
    fn break_stream(&self, _fault: StreamFault) -> Result<(), String> {
        Err("`stream` needs an event stream, which only OpenCode has".into())
    }

    /// Resolves once what was written has left the process, where `write` only queues it.
    fn flushed(&self) -> BoxFuture<'static, ()> {
        Box::pin(std::future::ready(()))
    }
}

pub struct Host {
    pub faults: faults::Faults,
    pub link: Arc<link::Link>,
    pub requests: requests::Requests,
    pub shells: shells::Shells,
    pub store: Store,
    pub outlet: Box<dyn Outlet>,
    sent_ids: ids::SentIds,
    handover: handover::Handover,
}

impl Host {
    pub fn new(provider: Provider, outlet: impl Outlet + 'static) -> Arc<Self> {
        let (store, link) = (Store::new(provider), Arc::new(link::Link::new(provider)));
        Arc::new(Self {
            faults: faults::Faults::default(),
            requests: requests::Requests::new(&link),
            link,
            shells: shells::Shells::new(store.folder().join("shells")),
            sent_ids: ids::SentIds::default(),
            handover: handover::Handover::new(store.folder()),
            store,
            outlet: Box::new(outlet),
        })
    }

    /// Sends a frame to the host, as the scripted faults of its session would have it.
    pub fn send(&self, session: Option<&str>, frame: Value) {
        for mut frame in self.outlet.translate(frame) {
            if let Some(session) = session {
                self.sent_ids.note(session, &frame);
            }
            debug_assert_eq!(frame.as_object().map(wire::unknown_in_frame), Some(Vec::new()), "it is not in `wire`");
            if let Some(sent) = self.outlet.pairing(&frame).filter(|_| self.link.is_wanted()) {
                self.requests.take_sent(session, sent);
            }
            self.faults.patch(session, &mut frame);
            self.write(session, &self.outlet.encode(&frame));
            self.note_frame(session, frame, |frame| Event::FrameOut { frame });
        }
    }

    /// Sends a line that need not be a frame.
    pub fn write(&self, session: Option<&str>, line: &str) {
        if !self.faults.is_hung() {
            let bytes = self.outlet.wrap(line).into_bytes();
            let piece = session.and_then(|session| self.faults.piece_size(session, bytes.len())).unwrap_or(usize::MAX);
            bytes.chunks(piece).for_each(|piece| self.outlet.write(piece));
        }
    }

    pub fn note_frame_in(&self, frame: &Value) {
        if self.link.is_wanted() {
            self.note_frame(None, frame.clone(), |frame| Event::FrameIn { frame });
        }
    }

    /// Journals a request that the fake does not know, so that drift in the host shows.
    pub fn note_unknown(&self, request: impl Into<String>) {
        self.link.note(None, Event::UnknownRequest { request: request.into() });
    }

    fn note_frame(&self, session: Option<&str>, mut frame: Value, event: fn(String) -> Event) {
        if self.link.is_wanted() && !self.faults.is_hung() {
            secrets::mask_fields(&mut frame);
            // Masked before it is cut, since half a token would no longer be recognised.
            let mut text = self.link.mask(frame.to_string());
            text.truncate(text.floor_char_boundary(2048));
            self.link.note(session, event(text));
        }
    }

    /// If a scripted fault catches `request`: whether, in the end, to handle it or to refuse it. That may be never.
    pub fn intercept(self: &Arc<Self>, request: Request) -> Option<BoxFuture<'static, Result<(), String>>> {
        let host = self.clone();
        let left = request.session.as_deref().and_then(|session| self.handover.for_session(session));
        if left.is_none() {
            return self.catch(&request).map(|(session, reply)| host.delay(session, reply).boxed());
        }
        let verdict = async move {
            host.play_left(request.session.as_deref(), left).await?;
            match host.catch(&request) {
                Some((session, reply)) => host.delay(session, reply).await,
                None => Ok(()),
            }
        };
        Some(verdict.boxed())
    }

    fn catch(&self, request: &Request) -> Option<(Option<String>, Reply)> {
        let (session, reply) = self.faults.catch(request)?;
        if reply.gate.is_none() && reply.error.is_none() && !self.faults.is_hung() {
            let session = session.as_deref().or(request.session.as_deref());
            self.link.note(session, Event::Withheld { request: request.name.clone() });
        }
        Some((session, reply))
    }

    async fn delay(self: Arc<Self>, session: Option<String>, reply: Reply) -> Result<(), String> {
        match &reply.gate {
            Some(gate) => self.link.gate(session.as_deref(), gate).await?,
            None if reply.error.is_none() => std::future::pending().await,
            None => {}
        }
        reply.error.map_or(Ok(()), Err)
    }

    /// Resolves on a SIGTERM or SIGINT that the policy lets through.
    pub fn terminated(self: &Arc<Self>) -> io::Result<impl Future<Output = ()> + use<>> {
        let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let host = self.clone();
        Ok(async move {
            loop {
                tokio::select! {
                    _ = term.recv() => if host.faults.heeds_sigterm() { return },
                    _ = int.recv() => return,
                }
            }
        })
    }
}
