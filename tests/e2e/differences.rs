//! `compare` looks past the checks.

use serde_json::{Value, json};

use crate::{
    reports::REPORTS,
    support::{BINARY, Sandbox, assert_has},
};

fn compare(sandbox: &Sandbox, rows: &[&str], after: &str) -> (i32, Value) {
    sandbox.results(&[&["compare", "--before", "builtin:after", "--after", after], rows].concat())
}

fn causes(result: &Value) -> Vec<&str> {
    result["differences"]["causes"].as_array().unwrap().iter().map(|cause| cause["id"].as_str().unwrap()).collect()
}

/// A row that has no check, and plays this shell.
fn playing(sandbox: &Sandbox, shell: &str) {
    let steps = json!([{"start": "T"}, {"play": {"thread": "T", "steps": [{"shell": shell}]}}]);
    sandbox.write("own.yaml", json!({"id": "own", "steps": steps}).to_string());
}

#[test]
fn a_build_has_no_difference_from_itself() {
    let (code, result) = compare(&Sandbox::new(), &["matrix", "restart", "--provider", "all"], "builtin:after");
    assert_eq!((code, causes(&result)), (0, vec![]), "{:#}", result["differences"]);
    assert!(result["differences"]["steps"].as_u64() > Some(200));
}

#[test]
fn a_clock_that_no_check_reads_is_listed_once_for_all_rows_and_is_no_regression() {
    let sandbox = Sandbox::new();
    for id in ["one", "two"] {
        sandbox.write(&format!("rows/{id}.yaml"), format!("id: {id}\nsteps: [start: T, send: {{to: T}}, finish: T]"));
    }
    let (code, result) = compare(&sandbox, &["rows"], &sandbox.breaking("user-message"));
    assert_eq!((code, &result["regressions"], &result["changed"]), (0, &json!([]), &json!([])));
    assert_eq!(causes(&result), ["runs[].workStartedAt added"], "{:#}", result["differences"]);
    assert_eq!(result["differences"]["causes"][0]["rows"], json!(["one on claude", "two on claude"]));
    REPORTS.iter().for_each(|name| assert_has(&sandbox.read(&format!("out/{name}")), &["runs[].workStartedAt added"]));
}

#[test]
fn a_variable_more_is_a_difference_for_a_fake_with_its_own_process_and_for_a_shared_one() {
    let sandbox = Sandbox::new();
    sandbox.script("t3", &format!("MORE=1 exec '{BINARY}' __reference after \"$@\""));
    for provider in ["claude", "codex"] {
        let (_, result) = compare(&sandbox, &["R0", "--provider", provider], "./t3");
        assert_eq!(causes(&result), ["requests[spawn].params.env.MORE added"], "{provider}");
    }
}

#[test]
fn what_only_one_start_of_a_shared_process_showed_is_noise() {
    let sandbox = Sandbox::new();
    let once = format!("mkdir '{}' 2>/dev/null && export MORE=1", sandbox.path("once").display());
    sandbox.script("t3", &format!("{once}\nexec '{BINARY}' __reference after \"$@\""));
    let (_, result) = compare(&sandbox, &["R0", "--provider", "codex"], "./t3");
    assert_eq!(causes(&result), [""; 0]);
    let noise = &result["differences"]["noise"]["requests[spawn].params.env.MORE added"];
    assert_has(noise["reason"].as_str().unwrap(), &["a server of its own"]);
}

#[test]
fn a_file_is_compared_and_one_that_differs_in_every_run_is_noise_with_its_reason() {
    let sandbox = Sandbox::new();
    playing(&sandbox, "echo $$ >pid; case $PWD in */homes/after/*) echo new;; *) echo old;; esac >side");
    let (code, result) = compare(&sandbox, &["own.yaml"], "builtin:after");
    assert_eq!((code, causes(&result)), (0, vec!["files.side changed"]), "{:#}", result["differences"]);
    assert_has(
        result["differences"]["noise"]["files.pid changed"]["reason"].as_str().unwrap(),
        &["differs from itself"],
    );
}
