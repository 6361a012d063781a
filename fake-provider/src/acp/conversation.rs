//! What both the reader of the client's frames and the voice know of one session.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
};

use agent_client_protocol_schema::v1::{SessionMode, SessionModeState, SessionUpdate};
use contracts::lock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Wire, frames};
use crate::engine::Action;

/// The ids of the modes.
const ASK: &str = "ask";
pub const ALLOW: &str = "allow";

pub struct Conversation {
    pub id: String,
    pub wire: Arc<Wire>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub stored: Stored,
    /// The ids of the prompts that have no response yet, the running one first.
    pub prompts: VecDeque<Value>,
}

/// A session on disk.
#[derive(Default, Serialize, Deserialize)]
pub struct Stored {
    /// Whether it is in the mode [`ALLOW`].
    pub allows_all: bool,
    /// What `session/load` replays.
    pub updates: Vec<SessionUpdate>,
    /// The same for its subagents: each update with its session, and how many of `updates` came before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subagent_updates: Vec<(usize, String, SessionUpdate)>,
}

impl Conversation {
    pub fn new(wire: &Arc<Wire>, id: &str, stored: Stored) -> Arc<Self> {
        let state = Mutex::new(State { stored, ..State::default() });
        Arc::new(Self { id: id.to_owned(), wire: wire.clone(), state })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn asks_before(&self, action: &Action) -> bool {
        match action {
            Action::Plan(_) => self.wire.is_grok,
            _ => !self.state().stored.allows_all && matches!(action, Action::Shell(_) | Action::Edit(_)),
        }
    }

    pub fn modes(&self) -> SessionModeState {
        let modes = vec![SessionMode::new(ASK, "Ask before each command"), SessionMode::new(ALLOW, "Allow commands")];
        SessionModeState::new(if self.state().stored.allows_all { ALLOW } else { ASK }, modes)
    }

    /// Tells the client of this session or of a subagent's, and keeps the update for a replay.
    pub fn update(&self, session: &str, update: SessionUpdate) {
        self.send(session, update.clone());
        let stored = &mut self.state().stored;
        match session == self.id {
            true => stored.updates.push(update),
            false => stored.subagent_updates.push((stored.updates.len(), session.to_owned(), update)),
        }
    }

    pub fn replay(&self) {
        let stored = &self.state().stored;
        let mut nested = stored.subagent_updates.iter().peekable();
        for (position, update) in (1..).zip(&stored.updates) {
            self.send(&self.id, update.clone());
            while let Some((_, session, update)) = nested.next_if(|(after, ..)| *after <= position) {
                self.send(session, update.clone());
            }
        }
    }

    pub fn send(&self, session: &str, update: SessionUpdate) {
        self.wire.host.send(Some(&self.id), frames::update(session, update));
    }

    pub fn save(&self) {
        self.wire.host.store.update(&self.id, &self.state().stored);
    }
}
