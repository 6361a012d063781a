//! The keeper's descendants, on a system where it cannot adopt their orphans.
//!
//! One that has lost its parent is still known if it was seen in the family before, or has the keeper's variable.

use std::time::Duration;

use super::{ProcessId, native::SYSTEM};

const MARK_VAR: &str = "UNDERSTUDY_KEEPER";

pub struct Strays {
    mark: String,
    seen: Vec<ProcessId>,
}

impl Strays {
    /// How often the family is looked at.
    pub const INTERVAL: Duration = Duration::from_millis(200);

    pub fn new() -> Self {
        Self { mark: uuid::Uuid::new_v4().to_string(), seen: Vec::new() }
    }

    /// What to put in a child's environment.
    pub fn variable(&self) -> (&str, &str) {
        (MARK_VAR, &self.mark)
    }

    /// Forgets those that have gone, and adds the descendants of the rest.
    pub fn look(&mut self) {
        let mut others = SYSTEM.processes();
        let (earlier, mut family) = (std::mem::take(&mut self.seen), vec![std::process::id()]);
        while let Some(parent) = family.pop() {
            for (id, _) in others.extract_if(.., |(id, own)| *own == parent || earlier.contains(id)) {
                self.seen.push(id);
                family.push(id.pid);
            }
        }
    }

    /// All that can be found alive.
    pub fn find(&mut self) -> &[ProcessId] {
        self.seen.extend(SYSTEM.with_variable(&format!("{MARK_VAR}={}", self.mark)));
        self.look();
        &self.seen
    }
}
