//! The back end for the system that this runs on.

use std::sync::LazyLock;

use super::{portable::Portable, system::System};

/// With this set, Linux too gets the portable back end, so that tests can run it there.
#[cfg(target_os = "linux")]
const PORTABLE_VAR: &str = "UNDERSTUDY_PORTABLE";

pub(super) static SYSTEM: LazyLock<&dyn System> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    if std::env::var_os(PORTABLE_VAR).is_none() {
        return &super::linux::Linux;
    }
    &Portable
});

pub fn children_of(parent: u32) -> Vec<u32> {
    SYSTEM.processes().into_iter().filter(|(_, own)| *own == parent).map(|(child, _)| child.pid).collect()
}

/// Whether a process is within a few file descriptors of its limit.
pub fn is_short_of_descriptors(pid: u32) -> bool {
    SYSTEM.is_short_of_descriptors(pid)
}

pub fn shares_ports() -> bool {
    SYSTEM.shares_ports()
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        process::{Command, Stdio},
    };

    use super::{super::ProcessId, *};

    #[test]
    fn each_back_end_sees_a_child_until_it_is_a_zombie() {
        for system in [*SYSTEM, &Portable] {
            let (folder, mark) = (tempfile::tempdir().unwrap(), uuid::Uuid::new_v4().to_string());
            let mut shell = Command::new("sh");
            shell.args(["-c", "echo up; read line"]).env("MARK", &mark).current_dir(&folder);
            let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();

            let (started, facts) = system.facts(child.id()).unwrap();
            let id = ProcessId { pid: child.id(), started: Some(started) };
            assert_eq!((facts.ppid, facts.command.as_str()), (std::process::id(), "sh -c echo up; read line"));
            assert_eq!(facts.cwd, folder.path().canonicalize().unwrap().display().to_string());
            assert_eq!(system.started(child.id()), Some(started));
            assert!(system.processes().contains(&(id, std::process::id())));
            assert_eq!(system.with_variable(&format!("MARK={mark}")), [id]);

            child.kill().unwrap();
            while system.facts(child.id()).is_some() {
                std::thread::yield_now();
            }
            assert!(system.processes().iter().all(|(other, _)| *other != id));
            child.wait().unwrap();
        }
    }
}
