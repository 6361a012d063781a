//! The misbehaviour that scripts have asked for and that is yet to happen.

use std::{collections::BTreeMap, sync::Mutex};

use contracts::{
    fault::{Heed, Patch, Policy, Reply, SteerPolicy},
    lock,
};
use serde_json::Value;

use super::cue::Cue;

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
    Rollback,
    Other,
}

impl Request {
    fn is_named(&self, name: &str) -> bool {
        let kind = match name {
            "prompt" => RequestKind::Prompt,
            "steer" => RequestKind::Steer,
            "interrupt" => RequestKind::Interrupt,
            "rollback" => RequestKind::Rollback,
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
    steer: Option<(SteerPolicy, Cue)>,
    interrupt: Option<(Heed, Cue)>,
    eof: Option<Heed>,
    sigterm: Option<Heed>,
    replies: Vec<Waiting<Reply>>,
    patches: Vec<Waiting<Patch>>,
    /// Those for a reply, each after the id of the request that has come for it.
    aimed: Vec<(Value, Waiting<Patch>)>,
    pieces: BTreeMap<String, (usize, Cue)>,
}

#[derive(Clone)]
struct Waiting<T> {
    /// The session whose script asked for it. One with none is for any session.
    session: Option<String>,
    fault: T,
    cue: Cue,
}

impl<T> Waiting<T> {
    fn is_for(&self, request: &Request, name: &str) -> bool {
        request.is_named(name)
            && (self.session.is_none() || request.session.is_none() || request.session == self.session)
    }
}

/// Whether a part of the policy is `faulty`. The caller acts on that, so the fault fires.
fn applies<T: PartialEq>(part: Option<&(T, Cue)>, faulty: &T) -> bool {
    part.filter(|(chosen, _)| chosen == faulty).inspect(|(_, cue)| cue.fire()).is_some()
}

impl Faults {
    pub fn hang(&self) {
        lock(&self.0).hung = true;
    }

    pub fn is_hung(&self) -> bool {
        lock(&self.0).hung
    }

    pub fn adopt(&self, change: Policy, cue: &Cue) {
        fn set<T>(part: &mut Option<(T, Cue)>, change: Option<T>, cue: &Cue) {
            *part = change.map(|chosen| (chosen, cue.clone())).or(part.take());
        }
        let mut state = lock(&self.0);
        set(&mut state.steer, change.steer, cue);
        set(&mut state.interrupt, change.interrupt, cue);
        (state.eof, state.sigterm) = (change.eof.or(state.eof), change.sigterm.or(state.sigterm));
    }

    pub fn heeds_eof(&self) -> bool {
        let state = lock(&self.0);
        !state.hung && state.eof != Some(Heed::Ignore)
    }

    pub fn heeds_sigterm(&self) -> bool {
        lock(&self.0).sigterm != Some(Heed::Ignore)
    }

    /// A steer has come in a turn. Returns whether it is to miss that turn.
    pub fn meet_steer(&self) -> bool {
        applies(lock(&self.0).steer.as_ref(), &SteerPolicy::Late)
    }

    pub fn add_reply(&self, session: Option<&str>, reply: Reply, cue: Cue) {
        let times = reply.times.map_or(1, |times| times.get().into());
        let waiting = Waiting { session: session.map(str::to_owned), fault: reply, cue };
        lock(&self.0).replies.extend(std::iter::repeat_n(waiting, times));
    }

    /// What is to become of `request` instead of an answer, and the session whose script asked for that.
    pub(super) fn catch(&self, request: &Request) -> Option<(Option<String>, Reply)> {
        let mut state = lock(&self.0);
        let ignored = match request.kind {
            RequestKind::Steer => applies(state.steer.as_ref(), &SteerPolicy::Ignore),
            RequestKind::Interrupt => applies(state.interrupt.as_ref(), &Heed::Ignore),
            RequestKind::Prompt | RequestKind::Rollback | RequestKind::Other => false,
        };
        if ignored || state.hung {
            return Some((None, Reply { to: request.name.clone(), gate: None, error: None, times: None }));
        }
        let index = state.replies.iter().position(|waiting| waiting.is_for(request, &waiting.fault.to))?;
        let Waiting { session, fault, cue } = state.replies.remove(index);
        cue.fire();
        Some((session, fault))
    }

    pub fn add_patch(&self, session: Option<&str>, patch: Patch, cue: Cue) {
        lock(&self.0).patches.push(Waiting { session: session.map(str::to_owned), fault: patch, cue });
    }

    /// A request has come with this id. Returns whether a patch waits for its reply.
    pub fn aim(&self, request: &Request, id: &Value) -> bool {
        let mut state = lock(&self.0);
        let fits = |waiting: &Waiting<Patch>| {
            waiting.fault.reply_to.as_ref().is_some_and(|name| waiting.is_for(request, name))
        };
        let found = state.patches.iter().position(fits).map(|index| state.patches.remove(index));
        found.map(|waiting| state.aimed.push((id.clone(), waiting))).is_some()
    }

    pub fn patch_reply(&self, id: &Value, reply: &mut Value) {
        for (_, Waiting { fault, cue, .. }) in lock(&self.0).aimed.extract_if(.., |(own, _)| own == id) {
            cue.fire();
            json_patch::merge(reply, &fault.set.into());
        }
    }

    pub(super) fn patch(&self, session: Option<&str>, frame: &mut Value) {
        let answered =
            frame.pointer("/response/request_id").or(frame.get("id").filter(|_| frame.get("method").is_none()));
        answered.cloned().inspect(|id| self.patch_reply(id, frame));
        let patches = &mut lock(&self.0).patches;
        let fits = |Waiting { session: owner, fault, .. }: &Waiting<Patch>| {
            fault.reply_to.is_none()
                && (owner.is_none() || owner.as_deref() == session)
                && fault.when.iter().all(|(name, value)| frame.get(name) == Some(value))
        };
        if let Some(index) = patches.iter().position(fits) {
            let Waiting { fault, cue, .. } = patches.remove(index);
            cue.fire();
            json_patch::merge(frame, &fault.set.into());
        }
    }

    /// Sets the size of the writes that carry a session's frames.
    pub fn split(&self, session: &str, size: usize, cue: Cue) {
        lock(&self.0).pieces.insert(session.to_owned(), (size, cue));
    }

    pub fn stop_splitting(&self, session: &str) {
        lock(&self.0).pieces.remove(session);
    }

    /// The size of the pieces in which to write a line of this length, if it is to be split.
    pub(super) fn piece_size(&self, session: &str, length: usize) -> Option<usize> {
        let state = lock(&self.0);
        let (size, cue) = state.pieces.get(session).filter(|(size, _)| *size < length)?;
        cue.fire();
        Some(*size)
    }
}
