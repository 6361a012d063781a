//! `command`, `rpc`, and what the reference makes of the suite `threads`.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, ids_with};

fn row(steps: &str) -> Value {
    Sandbox::new().own_row(&format!("- start: T\n- send: {{to: T, as: second}}\n{steps}"), &[]).1
}

#[test]
fn a_command_gets_its_names_and_a_refusal_passes_only_if_it_was_asked_for() {
    let interrupt = "- command: {thread: T, type: run.interrupt, with: {runId: $second.run}";
    for (steps, verdict, words) in [
        (format!("{interrupt}, refused: is not active}}"), "pass", ""),
        (format!("{interrupt}}}"), "fail", "is not active"),
        (format!("{interrupt}, refused: archived}}"), "fail", "is not active"),
        (format!("- finish: T\n{interrupt}, refused: is not active}}"), "fail", "saw null"),
        (
            format!("- finish: T\n{interrupt}}}\n- expect: {{run: second, within: 30s, status: interrupted}}"),
            "pass",
            "",
        ),
        ("- command: {thread: T, type: run.interrupt}".into(), "fail", "missing field `runId`"),
        ("- command: {thread: T, type: run.interrupt, refused: runId}".into(), "fail", "could not decode"),
        ("- command: {thread: T, type: run.interupt}".into(), "error", "did you mean `run.interrupt`?"),
        ("- command: {thread: T, type: thread.archive, refused: unknown}".into(), "unsupported", "thread.archive"),
        ("- rpc: {method: orchestration.getTurnDiff, refused: Unknown}".into(), "unsupported", "getTurnDiff"),
    ] {
        let row = row(&steps);
        assert_eq!(row["verdict"], verdict, "{steps}: {}", row["reason"]);
        assert_has(row["reason"].as_str().unwrap_or_default(), &[words]);
    }
}

#[test]
fn a_stream_gives_the_items_that_were_asked_for() {
    let row = row("- rpc: {method: orchestration.subscribeThread, with: {threadId: $T}, items: 1, as: stream}\n\
         - expect: {result: stream, value: 'result.map(i, size(i.projection.runs))', is: [2]}");
    assert_eq!(row["verdict"], "pass", "{}", row["reason"]);
}

#[test]
fn a_tolerated_step_is_remarked_on_and_its_outcome_can_be_checked() {
    let tried =
        "- try: {step: {command: {thread: T, type: run.interrupt, with: {runId: $second.run}}}, tolerate: true, as: x}";
    let row = row(&format!("{tried}\n- expect: {{result: x, value: outcome, is: refused}}"));
    assert_eq!(row["verdict"], "pass", "{}", row["reason"]);
    assert_has(row["remarks"][0].as_str().unwrap(), &["tolerated command", "is not active"]);
}

#[test]
fn a_failure_among_steps_in_flight_together_fails_the_row() {
    assert_eq!(row("- start: C\n- finish: C\n- together: [finish: T, finish: C]")["verdict"], "fail");
}

#[test]
fn the_reference_passes_a_row_of_threads_or_says_what_it_lacks() {
    let (_, results) = Sandbox::new().results(&["run", "threads", "--provider", "claude,codex"]);
    let wrong =
        results["rows"].as_array().unwrap().iter().filter(|row| row["verdict"] == "fail" || row["verdict"] == "error");
    assert_eq!(wrong.map(|row| format!("{} {}", row["id"], row["reason"])).collect::<Vec<_>>(), [""; 0]);
    assert!(ids_with(&results, "pass").contains(&"permission-allowed"));
    assert!(ids_with(&results, "unsupported").contains(&"fork-goes-its-own-way"));
}
