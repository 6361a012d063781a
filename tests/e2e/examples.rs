//! Everything in examples/ runs. `rust-test` is a member of the workspace, and runs by itself. `findings` need the
//! August build, so tests/t3 runs them.

use std::process::Command;

use serde_json::json;

use crate::{
    hub::RunningHub,
    support::{BINARY, Finished, Sandbox, ids_with, repository},
};

fn ask_by_the_rules(sandbox: &Sandbox, prompt: &str) -> Command {
    let mut command = sandbox.command(&["provider", "claude", "--allowedTools", "Bash", "-p", prompt]);
    command.env("UNDERSTUDY_RULES", repository("examples/rules.yaml")).env("UNDERSTUDY_HUB", "hub");
    command
}

#[test]
fn the_coordinator_passes_on_the_new_reference_and_fails_on_the_old() {
    let (sandbox, file) = (Sandbox::new(), repository("examples/coordinator.yaml"));
    let (code, results) = sandbox.results(&["run", file.to_str().unwrap(), "--strict"]);
    assert_eq!((code, ids_with(&results, "pass")), (0, vec!["coordinator"]), "{results:#}");

    let (code, results) = sandbox.results(&["run", file.to_str().unwrap(), "--t3", "builtin:before"]);
    assert_eq!((code, ids_with(&results, "fail")), (1, vec!["coordinator"]), "{results:#}");
}

#[test]
fn the_rules_answer_a_request_to_sleep_with_a_real_shell() {
    let sandbox = Sandbox::new();
    let hub = RunningHub::start(&sandbox);
    let answer = Finished::of(&mut ask_by_the_rules(&sandbox, "run `sleep 120` in Bash then reply done"));
    assert_eq!((answer.code, answer.stdout.as_str()), (Some(0), "done\n"), "{answer:#?}");
    assert_eq!(hub.entry("shell_started")["command"], "sleep 1");
}

#[test]
fn the_rules_wait_for_the_word_go() {
    let sandbox = Sandbox::new();
    let _hub = RunningHub::start(&sandbox);
    let mut ask = ask_by_the_rules(&sandbox, "Wait until I say go.");
    let answer = std::thread::spawn(move || Finished::of(&mut ask));
    assert_eq!(sandbox.run(&["hub", "release", "go", "--socket", "hub"]).code, Some(0));
    assert_eq!(answer.join().unwrap().stdout, "going\n");
}

#[test]
fn the_rules_delegate_fail_and_repeat_inside_an_orchestrator() {
    let sandbox = Sandbox::new();
    let steps = json!([
        {"start": {"name": "A", "prompt": "Delegate the review to a child"}},
        {"finish": "A"},
        {"expect": {"thread": "A", "at": "delegated", "children": 1}},
        {"start": {"name": "B", "prompt": "Now hit the usage limit"}},
        {"finish": "B"},
        {"expect": {"thread": "B", "statuses": ["failed"]}},
        {"start": {"name": "C", "prompt": "No rule has this"}},
        {"finish": "C"},
        {"expect": {"thread": "C", "reply": "^No rule has this$"}},
    ]);
    sandbox.write("plain.yaml", json!({"id": "plain", "steps": steps}).to_string());
    let mut run = sandbox.command(&["run", "plain.yaml", "--strict"]);
    let finished = Finished::of(run.env("UNDERSTUDY_RULES", repository("examples/rules.yaml")));
    assert_eq!(finished.code, Some(0), "{finished:#?}");
}

#[test]
fn the_shell_harness_holds_a_turn_at_a_gate_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let mut harness = Command::new(repository("examples/own-harness.sh"));
    harness.current_dir(sandbox.path("")).env("HOME", sandbox.path("")).env("TMPDIR", sandbox.path("tmp"));
    let finished = Finished::of(harness.env("UNDERSTUDY_BIN", BINARY));
    let story = "at the gate: draft\nafterwards: final\nreply: The notes are written.\nshells in the journal: 2\n";
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(0), story), "{finished:#?}");
    assert_eq!(sandbox.leftovers(), [""; 0]);
}
