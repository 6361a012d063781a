//! The misbehaviour that scripts have asked for and that is yet to happen.

use std::{collections::BTreeMap, sync::Mutex};

use contracts::{
    fault::{Heed, Patch, Policy, Reply, SteerPolicy},
    lock,
};
use serde_json::Value;

/// A request from the host, as a `reply` step can name it.
pub struct Request {
    /// The protocol's own name for it.
    pub name: String,
    pub kind: RequestKind,
    /// The session that it concerns, where one process serves many.
    pub session: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RequestKind {
    Prompt,
    Steer,
    Interrupt,
    Other,
}

impl Request {
    fn is_named(&self, name: &str) -> bool {
        let kind = match name {
            "prompt" => RequestKind::Prompt,
            "steer" => RequestKind::Steer,
            "interrupt" => RequestKind::Interrupt,
            _ => return name == self.name,
        };
        kind == self.kind
    }
}

#[derive(Default)]
pub struct Faults(Mutex<State>);

#[derive(Default)]
struct State {
    hung: bool,
    policy: Policy,
    /// Each with the session whose script asked for it. One with none is for any session.
    replies: Vec<(Option<String>, Reply)>,
    patches: Vec<(Option<String>, Patch)>,
    pieces: BTreeMap<String, usize>,
}

impl Faults {
    pub fn hang(&self) {
        lock(&self.0).hung = true;
    }

    pub fn is_hung(&self) -> bool {
        lock(&self.0).hung
    }

    pub fn adopt(&self, change: Policy) {
        let policy = &mut lock(&self.0).policy;
        *policy = Policy {
            steer: change.steer.or(policy.steer),
            interrupt: change.interrupt.or(policy.interrupt),
            eof: change.eof.or(policy.eof),
            sigterm: change.sigterm.or(policy.sigterm),
        };
    }

    pub fn heeds_eof(&self) -> bool {
        let state = lock(&self.0);
        !state.hung && state.policy.eof != Some(Heed::Ignore)
    }

    pub fn heeds_sigterm(&self) -> bool {
        lock(&self.0).policy.sigterm != Some(Heed::Ignore)
    }

    pub fn steers_come_late(&self) -> bool {
        lock(&self.0).policy.steer == Some(SteerPolicy::Late)
    }

    pub fn add_reply(&self, session: Option<&str>, reply: Reply) {
        let times = reply.times.map_or(1, |times| times.get().into());
        lock(&self.0).replies.extend(std::iter::repeat_n((session.map(str::to_owned), reply), times));
    }

    /// What is to become of `request` instead of an answer, and the session whose script asked for that.
    pub(super) fn catch(&self, request: &Request) -> Option<(Option<String>, Reply)> {
        let mut state = lock(&self.0);
        let ignored = match request.kind {
            RequestKind::Steer => state.policy.steer == Some(SteerPolicy::Ignore),
            RequestKind::Interrupt => state.policy.interrupt == Some(Heed::Ignore),
            RequestKind::Prompt | RequestKind::Other => false,
        };
        if ignored || state.hung {
            return Some((None, Reply { to: request.name.clone(), gate: None, error: None, times: None }));
        }
        let index = state.replies.iter().position(|(session, reply)| {
            request.is_named(&reply.to)
                && (session.is_none() || request.session.is_none() || request.session == *session)
        })?;
        Some(state.replies.remove(index))
    }

    pub fn add_patch(&self, session: Option<&str>, patch: Patch) {
        lock(&self.0).patches.push((session.map(str::to_owned), patch));
    }

    pub(super) fn patch(&self, session: Option<&str>, frame: &mut Value) {
        let patches = &mut lock(&self.0).patches;
        let applies = |(owner, patch): &(Option<String>, Patch)| {
            (owner.is_none() || owner.as_deref() == session)
                && patch.when.iter().all(|(name, value)| frame.get(name) == Some(value))
        };
        if let Some(index) = patches.iter().position(applies) {
            json_patch::merge(frame, &patches.remove(index).1.set.into());
        }
    }

    /// Sets, or with `None` lifts, the size of the writes that carry a session's frames.
    pub fn split(&self, session: &str, size: Option<usize>) {
        let pieces = &mut lock(&self.0).pieces;
        match size {
            Some(size) => pieces.insert(session.to_owned(), size),
            None => pieces.remove(session),
        };
    }

    pub(super) fn piece_size(&self, session: &str) -> Option<usize> {
        lock(&self.0).pieces.get(session).copied()
    }
}
