//! `understudy hub`.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::{PermissionsExt, symlink},
    process::{Child, Stdio},
    thread::{self, JoinHandle},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, wait_for};

/// A hub on the socket `hub` in a sandbox.
pub struct RunningHub<'a> {
    sandbox: &'a Sandbox,
    process: Child,
    greeting: Value,
}

impl<'a> RunningHub<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        let mut process = sandbox.command(&["hub", "start", "--socket", "hub"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().expect("no greeting").unwrap();
        Self { sandbox, process, greeting: serde_json::from_str(&line).unwrap() }
    }

    /// The first journal entry of this kind, once there is one.
    pub fn entry(&self, kind: &str) -> Value {
        let find = || entries(&self.ask(&["journal"])).into_iter().find(|entry| entry["kind"] == kind);
        wait_for(kind, || find().is_some());
        find().unwrap()
    }

    fn ask(&self, args: &[&str]) -> Finished {
        Finished::of(self.sandbox.command(&[&["hub"], args].concat()).env("UNDERSTUDY_HUB", "hub"))
    }

    /// Has a fake Claude play `steps` in one turn.
    fn play(&self, steps: &str) -> JoinHandle<Finished> {
        let mut claude = self.sandbox.command(&[
            "provider",
            "claude",
            "--permission-mode",
            "bypassPermissions",
            "-p",
            &format!("```understudy\n{steps}\n```"),
        ]);
        thread::spawn(move || Finished::of(claude.env("UNDERSTUDY_HUB", "hub")))
    }

    fn end(&mut self, signal: Signal) -> Option<i32> {
        kill(Pid::from_raw(self.process.id() as i32), signal).unwrap();
        self.process.wait().unwrap().code()
    }
}

impl Drop for RunningHub<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[track_caller]
fn entries(finished: &Finished) -> Vec<Value> {
    assert_eq!(finished.code, Some(0), "{finished:#?}");
    finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_hub_names_its_socket_keeps_it_to_its_owner_and_removes_it_on_a_signal() {
    let sandbox = Sandbox::new();
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let mut hub = RunningHub::start(&sandbox);
        let socket = sandbox.path("hub").canonicalize().unwrap();
        assert_eq!(hub.greeting, json!({"socket": socket, "pid": hub.process.id()}));
        assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(hub.end(signal), Some(0));
        assert!(!socket.exists());
    }
}

#[test]
fn a_killed_hubs_socket_is_replaced_and_a_living_ones_is_not() {
    let sandbox = Sandbox::new();
    RunningHub::start(&sandbox).end(Signal::SIGKILL);
    assert!(sandbox.path("hub").exists());

    let hub = RunningHub::start(&sandbox);
    hub.ask(&["start"]).assert_error(2, &["hub", "already listening"]);
    assert!(entries(&hub.ask(&["journal"])).is_empty());
}

#[test]
fn a_file_a_folder_or_a_link_is_never_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("folder/file", "mine");
    symlink("nowhere", sandbox.path("link")).unwrap();
    for path in ["folder/file", "folder", "link"] {
        sandbox.run(&["hub", "start", "--socket", path]).assert_error(2, &[path, "is not a socket"]);
    }
    assert_eq!(sandbox.read("folder/file"), "mine");
    assert_eq!(fs::read_link(sandbox.path("link")).unwrap().to_str(), Some("nowhere"));
}

#[test]
fn wait_leaves_a_script_at_its_gate_and_release_lets_it_go_on() {
    let sandbox = Sandbox::new();
    let hub = RunningHub::start(&sandbox);
    let claude = hub.play("[gate: first step, shell: touch passed, say: through]");

    let waiting = entries(&hub.ask(&["wait", "first step"]));
    assert_eq!((&waiting[0]["kind"], &waiting[0]["gate"]), (&json!("gate_reached"), &json!("first step")));
    assert_eq!(entries(&hub.ask(&["wait", "first step"])), waiting);
    assert!(!sandbox.path("passed").exists());

    assert_eq!(entries(&hub.ask(&["release", "first step"])), waiting);
    assert_eq!(claude.join().unwrap().stdout, "through\n");
    assert!(sandbox.path("passed").exists());
}

#[test]
fn an_expired_wait_names_the_gates_that_were_reached_and_releases_nothing_later() {
    let sandbox = Sandbox::new();
    let hub = RunningHub::start(&sandbox);
    hub.ask(&["release", "two", "--timeout", "0s"]).assert_error(1, &["`two`", "no gate reached"]);

    let claude = hub.play("[gate: one, gate: two, say: through]");
    entries(&hub.ask(&["release", "one"]));
    entries(&hub.ask(&["wait", "two"]));
    hub.ask(&["wait", "tow", "--timeout", "10ms"]).assert_error(1, &["waited 10ms", "`tow`", "`one`, `two`"]);
    entries(&hub.ask(&["release", "two"]));
    assert_eq!(claude.join().unwrap().stdout, "through\n");
}

#[test]
fn the_journal_is_one_entry_a_line_and_can_be_read_on_from_a_position() {
    let sandbox = Sandbox::new();
    let hub = RunningHub::start(&sandbox);
    hub.play(r#"[shell: "echo \u007f é"]"#).join().unwrap();
    hub.entry("gone");

    let all = entries(&hub.ask(&["journal"]));
    assert!(all.iter().zip(1..).all(|(entry, seq)| entry["seq"] == seq), "{all:#?}");
    assert_eq!(hub.entry("shell_started")["command"], "echo \u{7f} é");
    assert_eq!(entries(&hub.ask(&["journal", "--after", "2"])), all[2..]);
}

#[test]
fn a_plain_hub_keeps_the_names_of_a_providers_environment_and_no_value_or_credential() {
    let sandbox = Sandbox::new();
    let hub = RunningHub::start(&sandbox);
    let servers = r#"{"mcpServers":{"a":{"type":"http","url":"http://127.0.0.1:9","headers":{"X-Own":"hidden-one"}}}}"#;
    let mut claude = sandbox.command(&["provider", "claude", "--mcp-config", servers, "-p", "Hello."]);
    assert_eq!(Finished::of(claude.env("UNDERSTUDY_HUB", "hub").env("ANY_NAME", "hidden-two")).stdout, "Hello.\n");
    hub.entry("gone");

    let spawn = hub.entry("requested");
    assert_eq!((&spawn["method"], &spawn["params"]["env"]["ANY_NAME"]), (&json!("spawn"), &json!("[redacted]")));
    assert_eq!(spawn["params"]["args"][1], servers.replace("hidden-one", "[redacted]"));
    assert!(!hub.ask(&["journal"]).stdout.contains("hidden"));
}

#[test]
fn without_a_hub_the_error_says_how_to_get_one() {
    let sandbox = Sandbox::new();
    sandbox.run(&["hub", "journal"]).assert_error(2, &["--socket", "UNDERSTUDY_HUB"]);
    sandbox.run(&["hub", "--socket", "absent", "wait", "g"]).assert_error(3, &["absent", "understudy hub start"]);
    sandbox.run(&["hub", "start", "--socket", "absent/hub"]).assert_error(2, &["absent/hub", "No such file"]);
}
