//! The journal's record of what the host asks, each request under the session that it concerns.

use std::{
    collections::HashMap,
    env,
    sync::{Arc, Mutex},
};

use contracts::{
    journal::{Event, SPAWN},
    lock, secrets,
};
use serde_json::{Map, Value, json};

use super::link::Link;

/// A frame from the host, in no protocol's terms.
pub enum Heard {
    Request {
        method: String,
        params: Value,
        concerns: Concerns,
    },
    /// The answer to a request of the fake's, and the session, if the protocol can tell without that request.
    Answer {
        id: Value,
        params: Value,
        session: Option<String>,
    },
}

pub enum Concerns {
    Session(String),
    /// The session that it makes, which only the reply with this id can name.
    NewSession(Value),
    Process,
}

/// A frame to the host, as far as it belongs with one from the host.
pub enum Sent<'a> {
    Request { id: &'a Value, method: &'a str },
    Reply { id: &'a Value },
}

pub struct Requests {
    link: Arc<Link>,
    state: Mutex<State>,
}

/// Both are by a request's id.
#[derive(Default)]
struct State {
    /// The method and the session of each request of the fake's.
    asked: HashMap<String, (String, Option<String>)>,
    /// The method and the parameters of each request that is making a session.
    opening: HashMap<String, (String, Value)>,
}

impl Requests {
    pub(super) fn new(link: &Arc<Link>) -> Self {
        Self { link: link.clone(), state: Mutex::default() }
    }

    /// Whether the environment's other values may be kept is for the hub to say, which knows whose they are.
    pub(super) fn note_spawn(&self, arguments: &[String]) {
        if !self.link.is_wanted() {
            return;
        }
        let mut env = Map::new();
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy();
            env.insert(name.to_string(), secrets::mask_variable(&name, &value.to_string_lossy()).into());
        }
        env.sort_keys();
        let cwd = env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
        let params = json!({"args": secrets::mask_arguments(arguments), "cwd": cwd, "env": env});
        self.link.note(None, Event::Requested { method: SPAWN.to_owned(), params });
    }

    /// With no session, the request concerns the whole process.
    pub fn note(&self, session: Option<&str>, method: &str, mut params: Value) {
        secrets::mask_fields(&mut params);
        self.link.note(session, Event::Requested { method: method.to_owned(), params });
    }

    pub fn hear(&self, heard: Heard) {
        match heard {
            Heard::Request { method, params, concerns } => match concerns {
                Concerns::Session(session) => self.note(Some(&session), &method, params),
                Concerns::NewSession(id) => drop(lock(&self.state).opening.insert(id.to_string(), (method, params))),
                Concerns::Process => self.note(None, &method, params),
            },
            Heard::Answer { id, params, session } => {
                let asked = lock(&self.state).asked.get(&id.to_string()).cloned();
                let (method, session) = asked.unwrap_or(("unknown".to_owned(), session));
                self.note(session.as_deref(), &format!("answer:{method}"), params);
            }
        }
    }

    pub(super) fn take_sent(&self, session: Option<&str>, sent: Sent<'_>) {
        match sent {
            Sent::Request { id, method } => {
                lock(&self.state).asked.insert(id.to_string(), (method.to_owned(), session.map(str::to_owned)));
            }
            Sent::Reply { id } => {
                // A refused request has made no session, and is no other's.
                let opening = lock(&self.state).opening.remove(&id.to_string());
                if let (Some((method, params)), Some(_)) = (opening, session) {
                    self.note(session, &method, params);
                }
            }
        }
    }
}
