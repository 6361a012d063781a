//! A command that goes on until it is told to end.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::support::{Sandbox, wait_for};

pub struct Running {
    child: Child,
    log: PathBuf,
    /// How much of the log has been waited for.
    read: usize,
}

impl Running {
    pub fn start(sandbox: &Sandbox, command: &mut Command) -> Self {
        let (file, log): (File, _) = tempfile::NamedTempFile::new_in(sandbox.path("")).unwrap().keep().unwrap();
        let child = command.stdin(Stdio::piped()).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { child, log, read: 0 }
    }

    /// What it prints next, up to `words`.
    #[track_caller]
    pub fn until(&mut self, words: &str) -> String {
        let unread =
            || fs::read_to_string(&self.log).unwrap_or_default().get(self.read..).unwrap_or_default().to_owned();
        wait_for(words, || unread().contains(words));
        let text = unread().split_inclusive(words).next().unwrap().to_owned();
        self.read += text.len();
        text
    }

    pub fn enter(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }

    pub fn signal(&mut self, signal: Signal) -> Option<i32> {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
        self.code()
    }

    pub fn code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        if std::thread::panicking() {
            eprintln!("it printed:\n{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}
