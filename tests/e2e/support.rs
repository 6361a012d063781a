//! Runs the binary in a temporary folder with a home of its own.

use std::{
    fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_understudy");

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The path of a file in `tests/cases`.
pub fn case(name: &str) -> String {
    repository(&format!("tests/cases/{name}.yaml")).display().to_string()
}

/// The working folder of a test. It is also `$HOME`, and holds `$TMPDIR`.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("e2e-").tempdir().unwrap());
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::options().create_new(true).write(true).mode(0o755).open(&path).unwrap();
        writeln!(file, "#!/bin/sh\n{body}").unwrap();
        path
    }

    /// A `t3` executable in this folder: the reference with one rule broken. Returns the word for it.
    pub fn breaking(&self, rule: &str) -> String {
        self.script(rule, &format!("exec '{BINARY}' __reference after --break {rule} \"$@\""));
        format!("./{rule}")
    }

    /// Runs a shell script with `folder` on a disk of this size, and `$0` as the binary. None if this machine lets no
    /// user mount one.
    pub fn on_small_disk(&self, folder: &str, size: &str, script: &str) -> Option<Finished> {
        fs::create_dir_all(self.path(folder)).unwrap();
        let script = format!("mount -t tmpfs -o size={size} small '{folder}' || exit; {script}");
        let (usual, mut small) = (self.with_node(&[]), Command::new("unshare"));
        small.env_clear().envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
        small.args(["--map-root-user", "--mount", "sh", "-c", &script, BINARY]).current_dir(self.path(""));
        let finished = Finished::of(&mut small);
        let is_refused = ["unshare:", "mount:"].iter().any(|program| finished.stderr.starts_with(program));
        is_refused.then(|| eprintln!("skipped, since no small disk can be mounted: {}", finished.stderr));
        (!is_refused).then_some(finished)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.0.path()).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.0.path())
            .env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        Finished::of(&mut self.command(args))
    }

    /// Runs `run` or `compare` into the folder `out`, and returns its exit code and `result.json`.
    pub fn results(&self, args: &[&str]) -> (i32, Value) {
        let finished = self.run(&[args, &["--out", "out", "--json"]].concat());
        let json = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("no results: {finished:#?}"));
        (finished.code.unwrap(), json)
    }

    /// Runs these steps as the scenario `own`, and returns the exit code and the row.
    pub fn own_row(&self, steps: &str, args: &[&str]) -> (i32, Value) {
        self.write("own.yaml", format!("id: own\nsteps:\n{steps}\n"));
        let (code, mut results) = self.results(&[&["run", "own.yaml"], args].concat());
        (code, results["rows"][0].take())
    }

    /// The command line of each living process that works in this folder or below it.
    pub fn processes(&self) -> Vec<String> {
        let all = procfs::process::all_processes().unwrap().flatten();
        let ours = all.filter(|process| process.cwd().is_ok_and(|cwd| cwd.starts_with(self.0.path())));
        ours.filter_map(|process| Some(process.cmdline().ok()?.join(" "))).collect()
    }

    /// The processes and temporary files that commands have left.
    pub fn leftovers(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("tmp")).unwrap().map(|entry| entry.unwrap().path().display().to_string());
        self.processes().into_iter().chain(files).collect()
    }
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Asserts the exit code, and that standard error has each of `words`.
    #[track_caller]
    pub fn assert_error(&self, code: i32, words: &[&str]) {
        assert!(self.code == Some(code) && words.iter().all(|word| self.stderr.contains(word)), "{words:?} {self:#?}");
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text:.6000}");
    }
}

/// The ids of the rows with this verdict.
pub fn ids_with<'a>(results: &'a Value, verdict: &str) -> Vec<&'a str> {
    let rows = results["rows"].as_array().unwrap().iter();
    rows.filter(|row| row["verdict"] == verdict).map(|row| row["id"].as_str().unwrap()).collect()
}

pub fn row<'a>(results: &'a Value, id: &str) -> &'a Value {
    results["rows"].as_array().unwrap().iter().find(|row| row["id"] == id).unwrap_or_else(|| panic!("no row {id}"))
}

/// Waits for a fact that nothing announces. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for(what: &str, fact: impl Fn() -> bool) {
    let started = Instant::now();
    while !fact() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
