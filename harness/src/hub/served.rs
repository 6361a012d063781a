//! What the hub knows of one living provider process.

use contracts::journal::Event;
use indexmap::IndexSet;

#[derive(Default)]
pub struct Served {
    /// The requests that concern the whole process, such as its start.
    common: Vec<Event>,
    /// The sessions that it has been asked about.
    sessions: IndexSet<String>,
    /// Those that have had a turn in it.
    pub played: IndexSet<String>,
}

impl Served {
    /// Takes in a request that concerns the whole process, and returns the sessions to tell of it. A repeat is told to
    /// none, since how often it comes depends on the other threads.
    pub fn add_common(&mut self, request: &Event) -> Vec<String> {
        if self.common.contains(request) {
            return Vec::new();
        }
        self.common.push(request.clone());
        self.sessions.iter().cloned().collect()
    }

    /// Takes in a session, and returns the requests that it has missed.
    pub fn add_session(&mut self, session: &str) -> Vec<Event> {
        if self.sessions.insert(session.to_owned()) { self.common.clone() } else { Vec::new() }
    }
}
