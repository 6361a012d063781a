//! Asking after one process and signalling it, but never a later one with its pid.

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};

use super::{ProcessFacts, ProcessId, native::SYSTEM};

impl ProcessId {
    /// The process that has this pid now.
    pub fn of(pid: u32) -> Self {
        Self { pid, started: SYSTEM.started(pid) }
    }

    /// Words that no other process with its pid has had, even before the machine last started. It must be alive.
    pub fn birth(self) -> Option<String> {
        self.facts().and(Some(format!("{} {}", SYSTEM.epoch()?, self.started?)))
    }

    /// Signals it, if it is alive.
    pub fn signal(self, signal: Signal) -> bool {
        self.facts().is_some() && kill(Pid::from_raw(self.pid as i32), signal).is_ok()
    }

    /// Signals the group that it leads, if it is alive.
    pub fn signal_group(self, signal: Signal) -> bool {
        self.facts().is_some() && killpg(Pid::from_raw(self.pid as i32), signal).is_ok()
    }

    /// `None` once it has gone. A zombie has gone.
    pub fn facts(self) -> Option<ProcessFacts> {
        SYSTEM.facts(self.pid).filter(|(started, _)| Some(*started) == self.started).map(|(_, facts)| facts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_not_taken_for_the_process() {
        let us = ProcessId::of(std::process::id());
        assert_eq!(us.facts().map(|facts| facts.pid), Some(us.pid));
        assert_eq!(ProcessId { started: us.started.map(|ticks| ticks - 1), ..us }.facts(), None);
    }
}
