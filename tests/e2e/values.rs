//! `value`, `file`, `let` and `show`.

use serde_json::{Value, json};

use crate::{
    mcp::Mcp,
    support::{Sandbox, assert_has, repository},
};

const QUEUED: &str = "- start: {name: T, prompt: One.}\n- send: {to: T, message: Two., as: second}\n";

/// The check that each of `expects` makes, in one row.
fn checks(before: &str, expects: &[&str]) -> Vec<Value> {
    let steps: String = expects.iter().map(|expect| format!("- expect: {{{expect}}}\n")).collect();
    let (_, mut row) = Sandbox::new().own_row(&format!("{before}{steps}"), &[]);
    let checks: Vec<Value> = serde_json::from_value(row["checks"].take()).unwrap();
    assert_eq!(checks.len(), expects.len(), "{}", row["reason"]);
    checks
}

#[test]
fn an_expression_reads_all_that_the_target_holds_and_a_wrong_value_fails() {
    let named = "- let: {thread: T, value: 'runs.map(r, r.ordinal)', as: ordinals}\n\
                 - call: {from: T, tool: t3_thread_read, args: {threadId: $T}, as: read}\n";
    let reads = [
        ("thread: T", "runs.map(r, r.status)", "[running, queued]"),
        ("thread: T", "shell.activeRunId", "$T.run"),
        ("thread: T", "events.filter(e, e.type == 'run.created').map(e, e.payload.id)", "[$T.run, $second.run]"),
        ("thread: T", "inputs.map(i, [i.text, i.message])", "[[One., $T.message]]"),
        ("thread: T", "journal[0].kind", "turn_started"),
        ("thread: T", "'runs' in projection", "true"),
        ("thread: T", "'$ordinals'[1] + 1", "3"),
        ("thread: T", "[1, 2]", "$ordinals"),
        ("thread: T", "'$$T'", "$$T"),
        ("run: second", "run.startedAt", "null"),
        ("result: read", "[thread.threadId, size(result.items)]", "[$T, 2]"),
    ];
    let written =
        reads.map(|(subject, value, is)| [is, "other"].map(|is| format!("{subject}, value: \"{value}\", is: {is}")));
    let found = checks(&format!("{QUEUED}{named}"), &Vec::from_iter(written.iter().flatten().map(String::as_str)));
    for (pair, read) in found.chunks(2).zip(reads) {
        assert_eq!([&pair[0]["verdict"], &pair[1]["verdict"]], ["pass", "fail"], "{read:?}: {pair:#?}");
        assert_eq!(pair[0]["saw"], pair[1]["saw"], "a failure shows what was found");
    }
}

#[test]
fn a_misspelt_field_never_passes_and_its_failure_lists_the_fields_that_exist() {
    let expects = [
        ("value: 'rnus == []', is: false", "there are: thread, runs"),
        ("value: 'runs[0].statsu', is: null", "startedAt, status"),
        ("value: \"runs.exists(r, r.statsu == 'x' || true)\"", "startedAt, status"),
        ("value: \"runs.all(r, r.statsu == 'x' && false)\", is: false", "startedAt, status"),
        ("value: \"runs.filter(r, r.statsu == 'x' && false)\", is: []", "startedAt, status"),
        ("value: \"subagents.all(s, s.statsu == 'x')\"", "may be misspelt"),
        ("value: '!has(thread.titel)'", "may be misspelt"),
    ];
    let written = expects.map(|(expect, _)| format!("thread: T, {expect}"));
    for (check, (expect, words)) in checks(QUEUED, &written.each_ref().map(String::as_str)).iter().zip(expects) {
        assert_eq!((&check["verdict"], &check["saw"]), (&json!("fail"), &json!("(absent)")), "{expect}");
        assert_has(check["note"].as_str().unwrap(), &[words]);
    }
    let sound =
        ["thread: T, value: \"subagents.all(s, s.status == 'x')\"", "thread: T, value: \"!('titel' in thread)\""];
    assert!(checks(QUEUED, &sound).iter().all(|check| check["verdict"] == "pass"));
}

#[test]
fn a_number_that_is_compared_with_a_text_fails_its_row() {
    let case = repository("tests/cases/number-against-text.yaml");
    let (code, results) = Sandbox::new().results(&["run", case.to_str().unwrap()]);
    assert_eq!(code, 1);
    assert_has(results["rows"][0]["checks"][0]["note"].as_str().unwrap(), &["compares a number with a text"]);
}

#[test]
fn a_false_expression_says_what_it_read_and_only_true_passes_for_true() {
    let found =
        checks(QUEUED, &["thread: T, value: \"runs.exists(r, r.status == 'failed')\"", "thread: T, value: '1'"]);
    assert_has(found[0]["note"].as_str().unwrap(), &[r#"{"status":["running","queued"]}"#]);
    assert!(found.iter().all(|check| check["verdict"] == "fail"));
}

#[test]
fn a_field_that_the_reference_says_it_lacks_is_unsupported() {
    let found = checks(
        QUEUED,
        &["thread: T, value: 'size(turnItems)', is: 0", "thread: T, value: thread.archivedAt, is: null"],
    );
    assert!(found.iter().all(|check| check["verdict"] == "unsupported"), "{found:#?}");
}

#[test]
fn a_file_is_read_from_the_project_and_from_nowhere_else() {
    let edited =
        "- start: T\n- play: {thread: T, steps: [edit: {path: a.txt, text: \"one\\n\"}, shell: ln -s /etc out]}\n";
    let expects = [
        ("file: a.txt, is: \"one\\n\"", "pass"),
        ("file: a.txt, is: one", "fail"),
        ("file: a.txt, is: null", "fail"),
        ("file: b.txt, is: null", "pass"),
        ("file: b.txt, is: ''", "fail"),
        ("file: a.txt, value: \"file.startsWith('on')\"", "pass"),
    ];
    let written = expects.map(|(expect, _)| format!("thread: T, {expect}"));
    for (check, (expect, verdict)) in checks(edited, &written.each_ref().map(String::as_str)).iter().zip(expects) {
        assert_eq!(check["verdict"], verdict, "{expect}");
    }
    let (code, row) =
        Sandbox::new().own_row(&format!("{edited}- expect: {{thread: T, file: out/passwd, is: null}}"), &[]);
    assert_eq!(code, 3);
    assert_has(row["reason"].as_str().unwrap(), &["leads outside the project"]);
}

#[test]
fn show_prints_what_there_is_and_an_expression_can_be_tried_over_mcp() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "own.yaml",
        format!("id: own\nsteps:\n{QUEUED}- show: T\n- show: {{thread: T, value: 'size(runs) * 21'}}"),
    );
    let printed = sandbox.run(&["run", "own.yaml"]).stdout;
    assert_has(&printed, &["show: T\n{", "\"id\": \"$second.run\"", "\"shell\": {", "\"inputs\": [", "\n42\n"]);

    let mut mcp = Mcp::start(&sandbox, &[]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    assert_eq!(
        mcp.call("show_value", json!({"thread": "T", "value": "runs[0].status"})),
        Ok(json!({"value": "running"}))
    );
    let mistake = mcp.call("show_value", json!({"thread": "T", "value": "runs[0].state"})).unwrap_err();
    assert_has(mistake["message"].as_str().unwrap(), &["no field `state`", "status"]);
}

#[test]
fn what_a_file_shows_to_be_wrong_is_refused_with_its_line() {
    let deep = format!("expect: {{thread: T, value: '{}1{}'}}", "[".repeat(17), "]".repeat(17));
    let long = format!("let: {{thread: T, as: x, value: '{}'}}", "1".repeat(2001));
    for (step, words) in [
        ("expect: {thread: T, value: 'runs.map(r => r)'}", "does not parse"),
        ("expect: {thread: T, value: 'runs.some(r, true)'}", "`list.exists"),
        (&deep, "limit of 16"),
        (&long, "limit of 2,000"),
        ("expect: {thread: T, value: \"'$Tx'\"}", "did you mean `T`?"),
        ("expect: {thread: T, value: '1', is: $none}", "write `$$`"),
        ("expect: {result: none, value: 'true'}", "unknown result `none`"),
        ("expect: {thread: T, is: 1}", "`is` needs"),
        ("expect: {thread: T, file: a.txt}", "`file` needs"),
        ("expect: {thread: T, file: ../a.txt, is: null}", "must stay inside"),
        ("expect: {thread: T, invariant: no-crash}", "about all the threads"),
        ("send: {to: T, attach: [none.png]}", "cannot read the attachment none.png"),
        ("command: {type: queued-run.edit, with: {runId: $none.run}}", "unknown run `none`"),
        ("command: {type: thread.stop, refused: ' '}", "needs words"),
        ("answer: {thread: T, allow: false, session: true}", "goes with `allow: true`"),
        ("answer: {thread: T}", "takes one of"),
        ("reconnect: T", "needs a `disconnect`"),
        ("together: [start: A, finish: A]", "unknown thread `A`"),
        ("try: {step: {expect: {thread: T, active: true}}, tolerate: true}", "cannot be tolerated"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("own.yaml", format!("id: own\nsteps:\n- start: T\n- {step}\n- finish: T\n"));
        sandbox.run(&["check", "own.yaml"]).assert_error(2, &["own.yaml:4:", words]);
    }
}

#[test]
fn an_attachment_is_found_beside_its_scenario() {
    let sandbox = Sandbox::new();
    sandbox.write("rows/own.yaml", "id: own\nsteps:\n- start: T\n- send: {to: T, attach: [shot.png]}\n");
    sandbox.write("shot.png", "elsewhere");
    sandbox.run(&["run", "rows/own.yaml"]).assert_error(2, &["shot.png"]);
    sandbox.write("rows/shot.png", "beside");
    assert_eq!(sandbox.run(&["check", "rows/own.yaml"]).code, Some(0));
}
