//! Everything about processes that only Linux offers.

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use procfs::process::{LimitValue, Process, all_processes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Makes this process the parent of its descendants' orphans.
pub fn adopt_orphans() -> nix::Result<()> {
    nix::sys::prctl::set_child_subreaper(true)
}

pub fn children_of(parent: u32) -> Vec<Pid> {
    let stats = all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok());
    stats.filter(|stat| stat.ppid == parent as i32).map(|stat| Pid::from_raw(stat.pid)).collect()
}

/// Whether a process is within a few file descriptors of its limit.
pub fn is_short_of_descriptors(pid: u32) -> bool {
    let short = || {
        let process = Process::new(pid as i32).ok()?;
        let LimitValue::Value(limit) = process.limits().ok()?.max_open_files.soft_limit else { return None };
        Some(process.fd_count().ok()? as u64 + 8 > limit)
    };
    short().unwrap_or(false)
}

/// A process, told apart from a later one with the same pid by when it started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessId {
    pub pid: u32,
    started: Option<u64>,
}

/// What `/proc` says of a living process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessFacts {
    pub pid: u32,
    pub ppid: u32,
    pub state: char,
    pub cwd: String,
    pub command: String,
}

impl ProcessId {
    /// The process that has this pid now.
    pub fn of(pid: u32) -> Self {
        Self {
            pid,
            started: Process::new(pid as i32).and_then(|process| process.stat()).ok().map(|stat| stat.starttime),
        }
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
        let process = Process::new(self.pid as i32).ok()?;
        let stat =
            process.stat().ok().filter(|stat| Some(stat.starttime) == self.started && !"ZX".contains(stat.state))?;
        Some(ProcessFacts {
            pid: self.pid,
            ppid: stat.ppid as u32,
            state: stat.state,
            cwd: process.cwd().unwrap_or_default().display().to_string(),
            command: process.cmdline().unwrap_or_default().join(" "),
        })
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
