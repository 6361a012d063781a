//! Nothing finished is lost, and a run that was cut short is never green.

use serde_json::{Value, json};

use crate::{
    reports::{REPORTS, junit, statuses},
    support::{BINARY, Sandbox, assert_has, ids_with},
};

/// A target that starts once.
fn starts_once(sandbox: &Sandbox) {
    let mark = sandbox.path("started").display().to_string();
    sandbox.script(
        "once",
        &format!(
            "[ -e '{mark}' ] && echo 'disk full' && exit 1\ntouch '{mark}'\nexec '{BINARY}' __reference after \"$@\""
        ),
    );
}

#[track_caller]
pub fn assert_incomplete(sandbox: &Sandbox, cause: &str) {
    REPORTS.iter().for_each(|name| assert_has(&sandbox.read(&format!("out/{name}")), &["Incomplete", cause]));
    assert!(junit(sandbox).as_array().unwrap().iter().any(|suite| statuses(suite).contains(&"error")));
    assert_has(&sandbox.read("out/report.html"), &["<title>understudy: incomplete"]);
}

#[test]
fn when_a_later_server_does_not_start_the_rows_that_had_ended_are_written() {
    for args in [&["R0", "crash-shell"][..], &["R0", "--repeat", "2"]] {
        let sandbox = Sandbox::new();
        starts_once(&sandbox);
        let finished = sandbox.run(&[&["run", "--t3", "./once", "--out", "out"], args].concat());
        finished.assert_error(3, &["disk full"]);
        assert_has(&finished.stdout, &["Incomplete"]);
        let results: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
        assert_eq!(ids_with(&results, "pass"), ["R0"]);
        assert_has(results["incomplete"].as_str().unwrap(), &["disk full"]);
        assert_incomplete(&sandbox, "disk full");
        assert_eq!(sandbox.leftovers(), [""; 0]);
    }
}

#[test]
fn when_the_new_side_does_not_start_the_old_sides_rows_are_written_and_nothing_is_called_a_regression() {
    let sandbox = Sandbox::new();
    starts_once(&sandbox);
    let (code, result) = sandbox.results(&["compare", "R0", "--before", "./once", "--after", "./once"]);
    assert_eq!((code, ids_with(&result["before"], "pass"), &result["regressions"]), (3, vec!["R0"], &json!([])));
    assert_incomplete(&sandbox, "disk full");
}

#[test]
fn a_row_ends_at_its_own_deadline_and_keeps_what_it_had_checked() {
    let steps = "- start: T\n- expect: {run: T, status: running}\n- release: never\ndeadline: 5s";
    let (code, row) = Sandbox::new().own_row(steps, &["--timeout", "1h"]);
    assert_eq!((code, &row["observed"]), (1, &json!({"status": "running", "stopped_at": "release: never"})));
    assert_has(row["reason"].as_str().unwrap(), &["waited 5s for the whole row"]);
}

#[test]
fn a_trials_provider_and_shells_end_with_it_while_its_server_goes_on() {
    let sandbox = Sandbox::new();
    let first = "shell: {run: 'echo $$ $PPID >~/pids; exec sleep 500', background: true}, shell: 'until [ -s ~/pids ]; do sleep 0.01; done'";
    let second = "shell: 'for pid in $(cat ~/pids); do while grep -qs \"State:.[RS]\" /proc/$pid/status; do sleep 0.01; done; done'";
    for (id, steps) in [("a", first), ("b", second)] {
        sandbox.write(
            &format!("{id}.yaml"),
            format!("id: {id}\nsteps: [start: T, play: {{thread: T, steps: [{steps}]}}]"),
        );
    }
    let (code, results) = sandbox.results(&["run", "a.yaml", "b.yaml", "--jobs", "1"]);
    assert_eq!((code, results["rows"][1].get("remarks")), (0, None), "{}", results["rows"][1]["reason"]);
}
