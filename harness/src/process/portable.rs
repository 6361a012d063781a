//! The back end for any other Unix. It can list processes, and adopts none.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind::Always};

use super::{ProcessFacts, ProcessId, system::System};

pub struct Portable;

/// What `pick` makes of each living one among `which`, once `parts` of it have been read.
fn read<T>(which: ProcessesToUpdate, parts: ProcessRefreshKind, pick: impl Fn(&Process) -> Option<T>) -> Vec<T> {
    let Ok(mut system) = sysinfo::System::new() else { return Vec::new() };
    system.refresh_processes_specifics(which, true, parts.without_tasks());
    let is_living = |process: &&Process| !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead);
    system.processes().values().filter(is_living).filter_map(pick).collect()
}

fn id(process: &Process) -> ProcessId {
    ProcessId { pid: process.pid().as_u32(), started: Some(process.start_time()) }
}

fn parent(process: &Process) -> u32 {
    process.parent().map_or(0, Pid::as_u32)
}

impl System for Portable {
    fn adopt_orphans(&self) -> nix::Result<bool> {
        Ok(false)
    }

    fn processes(&self) -> Vec<(ProcessId, u32)> {
        read(ProcessesToUpdate::All, ProcessRefreshKind::nothing(), |process| Some((id(process), parent(process))))
    }

    fn with_variable(&self, variable: &str) -> Vec<ProcessId> {
        read(ProcessesToUpdate::All, ProcessRefreshKind::nothing().with_environ(Always), |process| {
            process.environ().iter().any(|own| own == variable).then(|| id(process))
        })
    }

    fn started(&self, pid: u32) -> Option<u64> {
        self.facts(pid).map(|(started, _)| started)
    }

    fn epoch(&self) -> Option<String> {
        Some("1970".into())
    }

    fn facts(&self, pid: u32) -> Option<(u64, ProcessFacts)> {
        let facts = |process: &Process| {
            let words: Vec<_> = process.cmd().iter().map(|word| word.to_string_lossy()).collect();
            let state = match process.status() {
                ProcessStatus::Run => 'R',
                ProcessStatus::Stop => 'T',
                _ => 'S',
            };
            let cwd = process.cwd().map(|cwd| cwd.display().to_string()).unwrap_or_default();
            Some((
                process.start_time(),
                ProcessFacts { pid, ppid: parent(process), state, cwd, command: words.join(" ") },
            ))
        };
        let parts = ProcessRefreshKind::nothing().with_cmd(Always).with_cwd(Always);
        read(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]), parts, facts).pop()
    }

    /// Only its own process can tell a limit, so a shortage shows just where a log names it.
    fn is_short_of_descriptors(&self, _: u32) -> bool {
        false
    }

    /// On BSD and macOS, `SO_REUSEADDR` does not let two sockets have the same address.
    fn shares_ports(&self) -> bool {
        false
    }
}
