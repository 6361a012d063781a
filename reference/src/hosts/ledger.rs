//! The provider processes on record, so that the next server can end those that a killed one has left.

use std::{fs, io, path::PathBuf, time::Duration};

use harness::{polling::Polling, process::ProcessId};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};

/// From SIGTERM to SIGKILL.
pub const GRACE: Duration = Duration::from_secs(1);

/// A folder with a file for each process, named by its pid.
pub struct Ledger(PathBuf);

/// Keeps a process on record until it is dropped.
pub struct Entry(PathBuf);

impl Drop for Entry {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// What tells a live process from every other that has had its pid.
fn identity(pid: Pid) -> Option<String> {
    ProcessId::of(pid.as_raw() as u32).birth()
}

impl Ledger {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub(super) fn enter(&self, pid: Pid) -> io::Result<Entry> {
        let path = self.0.join(pid.to_string());
        fs::write(&path, identity(pid).unwrap_or_default())?;
        Ok(Entry(path))
    }

    pub async fn end_leftovers(&self) -> io::Result<()> {
        let mut left = Vec::new();
        for file in fs::read_dir(&self.0)? {
            let file = file?;
            if let Some(pid) = file.file_name().to_str().and_then(|name| name.parse().ok()) {
                left.push((Pid::from_raw(pid), fs::read_to_string(file.path()).ok(), Entry(file.path())));
            }
        }
        let alive = || left.iter().filter(|(pid, known, _)| known.is_some() && identity(*pid) == *known);
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            for (pid, ..) in alive() {
                let _ = killpg(*pid, signal);
            }
            // They are not this server's children, so there is nothing to wait on.
            let mut polling = Polling::every(5);
            while alive().next().is_some() && polling.again_within(GRACE).await {}
        }
        Ok(())
    }
}
