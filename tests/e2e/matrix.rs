//! The shipped rows on the reference, and the contract's exit codes.

use serde_json::{Value, json};

use crate::support::{Sandbox, ids_with, repository, row};

const BOTH: [&str; 4] = ["--before", "builtin:before", "--after", "builtin:after"];

#[test]
fn the_first_command_of_the_readme_shows_exactly_the_rows_that_the_two_changes_touch() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run --locked -- ")).unwrap();
    let sandbox = Sandbox::new();
    let finished = sandbox.run(&[command.split(' ').collect(), vec!["--out", "out"]].concat());
    assert_eq!(finished.code, Some(0), "{finished:#?}");
    assert!(finished.stdout.contains("no evidence about T3"), "{}", finished.stdout);

    let compared: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
    assert_eq!(compared["changed"], json!(["R2", "R3", "R4", "restart-shell"]));
    assert_eq!(ids_with(&compared["before"], "fail"), ["R2", "R3", "R4", "restart-shell"]);
    assert_eq!(ids_with(&compared["after"], "pass").len(), 17);
    assert_eq!(compared["after"]["target"]["kind"], "builtin");
    let table = [
        ("R0", None, "reset", "reset"),
        ("R1", Some("steered"), "same-run", "same-run"),
        ("R2", Some("queued"), "reset", "continued"),
        ("R3", Some("queued"), "reset", "continued"),
        ("R4", Some("started"), "reset", "continued"),
        ("R5", Some("started"), "reset", "reset"),
        ("R6", Some("queued"), "reset", "reset"),
        ("R7", Some("queued"), "reset", "reset"),
        ("R8", Some("queued"), "reset", "reset"),
        ("R9", None, "reset", "reset"),
        ("R9b", Some("queued"), "reset", "reset"),
        ("R10", None, "continued", "continued"),
        ("R11", Some("restarted"), "same-run", "same-run"),
        ("R12", None, "continued", "continued"),
    ];
    for (id, delivery, before, after) in table {
        for (side, clock) in [("before", before), ("after", after)] {
            let observed = &row(&compared[side], id)["observed"];
            assert_eq!((observed["delivery"].as_str(), &observed["clock"]), (delivery, &json!(clock)), "{id} {side}");
        }
    }
    assert_eq!(
        row(&compared["after"], "R2")["observed"],
        json!({"delivery": "queued", "clock": "continued", "sender": "C"})
    );
    assert_eq!(row(&compared["before"], "restart-shell")["observed"]["next.prompt"], "Is the shell still running?");
}

#[test]
fn every_shipped_row_passes_on_every_provider_that_the_reference_hosts() {
    let (_, results) =
        Sandbox::new().results(&["run", "matrix", "restart", "faults", "races", "--provider", "all", "--strict"]);
    // These need checkpoints, attachments or turn items, which the reference lacks.
    let is_beyond =
        |row: &&Value| ["limit-stalls-turn", "odd-attachment", "rollback-refused"].iter().any(|id| row["id"] == *id);
    let (beyond, rows): (Vec<_>, Vec<_>) = results["rows"].as_array().unwrap().iter().partition(is_beyond);
    let others: Vec<_> =
        rows.iter().filter(|row| row["verdict"] != "pass").map(|row| (&row["rerun"], &row["reason"])).collect();
    assert_eq!(others, vec![]);
    assert!(beyond.len() == 9 && beyond.iter().all(|row| row["verdict"] == "unsupported"), "{beyond:#?}");
    let on = |provider: &str| rows.iter().filter(|row| row["provider"] == provider).count();
    assert_eq!([on("claude"), on("codex"), on("opencode"), on("acp")], [44, 44, 44, 0]);
}

#[test]
fn a_failed_row_says_what_it_expected_what_it_saw_and_how_to_rerun_it() {
    let finished = Sandbox::new().run(&["run", "R0", "R2", "--t3", "builtin:before"]);
    assert_eq!(finished.code, Some(1));
    for words in [r#"expected "continued", saw "reset""#, "understudy run R2 --t3 builtin:before"] {
        assert!(finished.stdout.contains(words), "{}", finished.stdout);
    }
}

#[test]
fn compare_fails_on_a_regression_or_on_other_changes_than_those_named() {
    let sandbox = Sandbox::new();
    let code = |args: &[&str]| sandbox.run(&[&["compare", "R0", "R2"], args].concat()).code;
    assert_eq!(code(&[&BOTH[..], &["--changed", "R2"]].concat()), Some(0));
    assert_eq!(code(&[&BOTH[..], &["--changed", "R0,R2"]].concat()), Some(1));
    assert_eq!(code(&[&BOTH[..], &["--changed", ""]].concat()), Some(1));
    assert_eq!(code(&["--before", "builtin:after", "--after", "builtin:before"]), Some(1));
}

#[test]
fn what_the_target_says_it_cannot_do_is_unsupported_and_strict_fails_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "claude.yaml",
        "id: claude-restart\nsteps:\n- start: T\n- start: C\n- send: {from: C, to: T, mode: restart}",
    );
    let (code, results) = sandbox.results(&["run", "R0", "claude.yaml"]);
    assert_eq!((code, ids_with(&results, "unsupported")), (0, vec!["claude-restart"]));
    assert_eq!(sandbox.results(&["run", "R0", "claude.yaml", "--strict"]).0, 1);

    let (code, results) = sandbox.results(&["run", "R0", "--provider", "acp"]);
    assert_eq!((code, ids_with(&results, "unsupported")), (1, vec!["R0"]), "no row passed");
}

#[test]
fn any_other_refusal_is_a_failure_with_the_targets_own_code() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "idle.yaml",
        "id: idle\nsteps:\n- start: T\n- start: C\n- finish: T\n- send: {from: C, to: T, mode: steer}",
    );
    let (code, results) = sandbox.results(&["run", "idle.yaml"]);
    let reason = row(&results, "idle")["reason"].as_str().unwrap();
    assert!(code == 1 && reason.contains("line 6") && reason.contains("thread_not_sendable"), "{reason}");
}

#[test]
fn an_expired_wait_says_what_it_waited_for_and_what_it_saw() {
    let sandbox = Sandbox::new();
    sandbox.write("never.yaml", "id: never\nsteps:\n- start: T\n- finish: T\n- wake: T");
    let (code, results) = sandbox.results(&["run", "never.yaml", "--timeout", "5s"]);
    let never = row(&results, "never");
    assert_eq!((code, &never["observed"]), (1, &json!({"wake": "never"})));
    let reason = never["reason"].as_str().unwrap();
    assert!(
        reason.contains("a run to start on T") && reason.contains("[completed]") && reason.contains("turn_ended"),
        "{reason}"
    );
}

#[test]
fn a_row_that_varies_between_repeats_fails() {
    let sandbox = Sandbox::new();
    let flip = format!(
        "cd '{}'; if [ -e seen ]; then side=before; else side=after; touch seen; fi\nexec '{}' __reference $side \"$@\"",
        sandbox.path("").display(),
        crate::support::BINARY
    );
    sandbox.script("flip", &flip);
    let (code, results) = sandbox.results(&["run", "R0", "R2", "--t3", "./flip", "--repeat", "3"]);
    assert_eq!((code, ids_with(&results, "fail")), (1, vec!["R2"]));
    assert_eq!(row(&results, "R0")["repeats"], json!({"runs": 3, "varied": 0, "passed": 3, "failed_at_check": 0}));
    assert_eq!(row(&results, "R2")["repeats"], json!({"runs": 3, "varied": 2, "passed": 1, "failed_at_check": 2}));
}
