//! The back end for Linux: a subreaper, and `/proc`.

use std::ffi::OsStr;

use procfs::process::{LimitValue, Process, Stat, all_processes};

use super::{ProcessFacts, ProcessId, system::System};

pub struct Linux;

fn living(process: &Process) -> Option<Stat> {
    process.stat().ok().filter(|stat| !"ZX".contains(stat.state))
}

fn all() -> impl Iterator<Item = (Process, ProcessId, u32)> {
    all_processes().into_iter().flatten().flatten().filter_map(|process| {
        let stat = living(&process)?;
        Some((process, ProcessId { pid: stat.pid as u32, started: Some(stat.starttime) }, stat.ppid as u32))
    })
}

impl System for Linux {
    fn adopt_orphans(&self) -> nix::Result<bool> {
        nix::sys::prctl::set_child_subreaper(true).map(|()| true)
    }

    fn processes(&self) -> Vec<(ProcessId, u32)> {
        all().map(|(_, id, parent)| (id, parent)).collect()
    }

    fn with_variable(&self, variable: &str) -> Vec<ProcessId> {
        let (name, value) = variable.split_once('=').unwrap_or_default();
        let has =
            |process: &Process| process.environ().is_ok_and(|all| all.get(OsStr::new(name)) == Some(&value.into()));
        all().filter(|(process, ..)| has(process)).map(|(_, id, _)| id).collect()
    }

    fn started(&self, pid: u32) -> Option<u64> {
        Some(Process::new(pid as i32).ok()?.stat().ok()?.starttime)
    }

    fn epoch(&self) -> Option<String> {
        procfs::sys::kernel::random::boot_id().ok()
    }

    fn facts(&self, pid: u32) -> Option<(u64, ProcessFacts)> {
        let process = Process::new(pid as i32).ok()?;
        let stat = living(&process)?;
        let facts = ProcessFacts {
            pid,
            ppid: stat.ppid as u32,
            state: stat.state,
            cwd: process.cwd().unwrap_or_default().display().to_string(),
            command: process.cmdline().unwrap_or_default().join(" "),
        };
        Some((stat.starttime, facts))
    }

    fn is_short_of_descriptors(&self, pid: u32) -> bool {
        let short = || {
            let process = Process::new(pid as i32).ok()?;
            let LimitValue::Value(limit) = process.limits().ok()?.max_open_files.soft_limit else { return None };
            Some(process.fd_count().ok()? as u64 + 8 > limit)
        };
        short().unwrap_or(false)
    }

    fn shares_ports(&self) -> bool {
        true
    }
}
