//! A row passes only if it did all that it says. A mistake in its file, or a fault of the machine, is an error.

use harness::{
    history::{Entry, History},
    results::Assessment,
};
use serde_json::{Value, json};

use crate::{
    mcp::Mcp,
    support::{Sandbox, assert_has, repository, row},
};

fn case(name: &str, args: &[&str]) -> Value {
    let file = repository(&format!("tests/cases/{name}.yaml"));
    row(&Sandbox::new().results(&[&["run", file.to_str().unwrap()], args].concat()).1, name).clone()
}

fn own(steps: &str, args: &[&str]) -> Value {
    Sandbox::new().own_row(&format!("- start: T\n{steps}"), args).1
}

#[track_caller]
fn assert_ends(row: &Value, verdict: &str, words: &[&str]) {
    assert_eq!(row["verdict"], verdict, "{}", row["reason"]);
    assert_has(row["reason"].as_str().unwrap_or_default(), words);
}

#[test]
fn refused_own_words_only_the_targets_reason_is_matched() {
    assert_ends(&case("refused-own-words", &[]), "fail", &["is not active"]);
    let command = "- send: {to: T, as: m}\n- command: {thread: T, type: run.interrupt, with: {runId: $m.run}";
    let row = own(&format!("{command}, refused: OrchestrationV2DispatchCommandError}}"), &[]);
    assert_ends(&row, "fail", &["fits any refusal"]);
}

#[test]
fn refused_own_words_an_export_wants_the_same_reason_again() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &[]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    mcp.call("send_message", json!({"to": "T", "as": "m"})).unwrap();
    mcp.call("dispatch_command", json!({"thread": "T", "type": "run.interrupt", "with": {"runId": "$m.run"}}))
        .unwrap_err();
    let yaml = mcp.export();
    for (yaml, code) in [(yaml.clone(), 0), (yaml.replace("$m.run", "nowhere"), 1)] {
        sandbox.write("exported.yaml", &yaml);
        assert_eq!(sandbox.results(&["run", "exported.yaml"]).0, code, "{yaml}");
    }
}

#[test]
fn no_items_an_invariant_that_the_target_cannot_show_is_unsupported_whatever_else_passes() {
    assert_ends(&case("no-items", &[]), "unsupported", &["no `turnItems`"]);
    for expects in [
        "- expect: {thread: T, active: true}\n- expect: {invariant: no-running-item}",
        "- expect: {thread: T, active: true, value: 'size(turnItems) > 0'}",
    ] {
        let row = own(expects, &[]);
        assert_ends(&row, "unsupported", &["no `turnItems`"]);
        assert!(!row["reason"].as_str().unwrap().contains("active"), "{}", row["reason"]);
    }
}

#[test]
fn never_rests_a_request_that_the_target_never_stores_is_waited_for_and_fails_the_row() {
    let unheard = "patch: {when: {type: control_request}, set: {type: unheard}}";
    let steps =
        format!("- play: {{thread: T, steps: [{unheard}, ask: ls]}}\n- expect: {{thread: T, open_requests: 0}}");
    let row = own(&steps, &["--timeout", "3s"]);
    assert_ends(&row, "fail", &["T did not come to rest", "has stored no request"]);
    assert_eq!(row["checks"][0]["verdict"], "pass");
}

#[test]
fn never_rests_the_next_expect_of_a_session_fails_too() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &["--timeout", "3s"]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    let unheard = json!({"patch": {"when": {"type": "control_request"}, "set": {"type": "unheard"}}});
    mcp.call("play_steps", json!({"thread": "T", "steps": [unheard, {"ask": "ls"}]})).unwrap();
    let judged = mcp.call("expect", json!({"thread": "T", "open_requests": 0})).unwrap_or_else(|failed| failed);
    assert_has(&judged.to_string(), &["fail", "T did not come to rest"]);
}

#[test]
fn unfired_fault_a_fault_that_never_fires_is_an_error_that_names_it() {
    let faults = "patch: {when: {type: result}, set: {is_error: true}}, reply: {to: interrupt, error: No.}, \
                  next_process: {steps: [exit: 1]}";
    let play = format!("- play: {{thread: T, steps: [{faults}]}}");
    let row = own(&format!("{play}\n- expect: {{run: T, status: running}}"), &[]);
    assert_ends(&row, "error", &["never fired", "`patch: ", "`reply: ", "`next_process: exit: 1`"]);

    let row = own(&format!("{play}\n- finish: T\n- expect: {{run: T, status: queued}}"), &[]);
    assert_ends(&row, "error", &["`reply: "]);
    assert!(!row["reason"].as_str().unwrap().contains("`patch: "), "{}", row["reason"]);

    let stopped =
        own(&format!("{play}\n- call: {{from: T, tool: task_status, args: {{taskId: x}}}}\n- finish: T"), &[]);
    assert_ends(&stopped, "fail", &["has no task x"]);
}

#[test]
fn rpc_typo_a_misspelt_method_command_or_status_is_an_error_with_the_nearest_name() {
    let typo = repository("tests/cases/rpc-typo.yaml");
    let (code, results) = Sandbox::new().results(&["run", "R0", typo.to_str().unwrap()]);
    assert_eq!(code, 3);
    assert_ends(row(&results, "rpc-typo"), "error", &["did you mean `orchestration.getThreadProjection`?"]);
    assert_ends(&case("command-prefix", &[]), "error", &["did you mean `thread.model-selection.set`?"]);
    for (step, nearest) in [
        ("try: {step: {rpc: {method: terminal.opn}}, tolerate: true}", "`terminal.open`"),
        ("command: {thread: T, type: thread.archiv, refused: Die}", "`thread.archive`"),
        ("rpc: {method: orchestration.dispatchCommand, with: {type: run.interupt}}", "`run.interrupt`"),
    ] {
        assert_ends(&own(&format!("- {step}"), &[]), "error", &[nearest]);
    }

    let sandbox = Sandbox::new();
    for (check, nearest) in [("provider_status: idel", "`idle`"), ("attempts: ['initial: runing']", "`running`")] {
        sandbox.write("typo.yaml", format!("id: typo\nsteps:\n- start: T\n- expect: {{run: T, {check}}}"));
        sandbox.run(&["check", "typo.yaml"]).assert_error(2, &["typo.yaml:4:", nearest]);
    }
}

#[test]
fn no_wake_an_expiry_that_is_judged_or_tolerated_takes_its_full_time_under_quick() {
    assert_ends(&case("no-wake", &["--quick"]), "fail", &[r#"expected "expired", saw "done""#]);
    let steps = "- play: {thread: T, steps: [shell: {run: sleep 3, background: true}]}\n- finish: T
- try: {step: {wake: T}, tolerate: true}\n- expect: {thread: T, statuses: [completed]}";
    assert_ends(&own(steps, &["--quick"]), "fail", &["running"]);
}

#[test]
fn quiet_holds_all_through_its_window() {
    for name in ["quiet-transient", "quiet-within"] {
        assert_ends(&case(name, &[]), "fail", &["f: expected null", "quiet window"]);
    }
    assert_ends(&own("- expect: {thread: T, file: f, is: null, quiet: 200ms}", &[]), "pass", &[]);
}

#[test]
fn detached_typo_a_row_awaits_the_mistakes_of_its_detached_steps_and_not_their_sleeps() {
    assert_ends(&case("detached-typo", &[]), "error", &["did you mean `t3_thread_send`?"]);
    let detached = |steps: &str, timeout| {
        own(&format!("- play: {{thread: T, detach: true, steps: [{steps}]}}"), &["--timeout", timeout])
    };
    assert_ends(&detached("sleep: 300ms, stream: drop", "1m"), "error", &["could not play its script"]);
    assert_ends(&detached("sleep: 1h, call: {tool: t3_thread_list}", "3s"), "error", &["never tried"]);
    assert_ends(&detached("sleep: 100ms, call: {tool: t3_thread_list}, sleep: 1h, say: Late.", "1m"), "pass", &[]);
}

#[test]
fn name_in_arguments_a_tool_gets_the_value_of_a_name_in_any_argument() {
    assert_ends(&case("name-in-arguments", &[]), "pass", &[]);
    let send = |text| format!("call: {{tool: t3_thread_send, args: {{threadId: $T, message: {text}, mode: queue}}}}");
    let steps = format!(
        "- let: {{thread: T, value: \"'plum'\", as: word}}\n- play: {{thread: T, steps: [{}, {}]}}
- expect: {{thread: T, value: \"messages.filter(m, m.role == 'user').map(m, m.text).slice(1, 3)\", is: [plum, $$word]}}",
        send("$word"),
        send("$$word"),
    );
    assert_ends(&own(&steps, &[]), "pass", &[]);
}

#[test]
fn missing_tool_is_unsupported_through_call_and_play_alike() {
    let words = ["lists no tool t3_queue_list"];
    assert_ends(&case("missing-tool", &[]), "unsupported", &words);
    assert_ends(&own("- play: {thread: T, steps: [call: {tool: t3_queue_list}]}", &[]), "unsupported", &words);
    assert_ends(
        &own("- try: {step: {call: {from: T, tool: t3_queue_list}}, refused: tool}", &[]),
        "unsupported",
        &words,
    );
}

#[test]
fn a_tried_step_that_the_target_lacks_ends_the_row_before_a_check_can_fail_for_it() {
    let row = own("- finish: T\n- try: {step: {rollback: T}}\n- expect: {thread: T, statuses: [rolled_back]}", &[]);
    assert_ends(&row, "unsupported", &["no `checkpoints`"]);
}

#[test]
fn a_scripts_refused_call_or_failed_shell_fails_the_row_unless_its_own_step_is_tolerated() {
    for (step, words) in
        [("shell: exit 7", "exited with 7"), ("call: {tool: task_status, args: {taskId: x}}", "was refused")]
    {
        let play = format!("play: {{thread: T, steps: [{step}]}}");
        let tolerated = format!("- try: {{step: {{{play}}}, tolerate: true}}");
        assert_ends(&own(&format!("{tolerated}\n- {play}"), &[]), "fail", &[words]);
        let row = own(&tolerated, &[]);
        assert_ends(&row, "pass", &[]);
        assert_has(&row["remarks"].to_string(), &[words]);
    }
}

#[test]
fn an_export_tolerates_the_shell_that_failed_in_its_session() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &[]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    mcp.call("play_steps", json!({"thread": "T", "steps": [{"shell": "exit 7"}]})).unwrap();
    sandbox.write("exported.yaml", mcp.export());
    assert_ends(&sandbox.results(&["run", "exported.yaml"]).1["rows"][0], "pass", &[]);
}

#[test]
fn a_row_has_failed_at_a_check_only_if_a_check_saw_the_fault() {
    for (steps, is_at_check) in [
        ("- expect: {thread: T, active: false}", true),
        ("- try: {step: {finish: T}, refused: never}", true),
        ("- expect: {thread: T, active: true}\n- finish: T\n- finish: T", false),
        ("- expect: {thread: T, active: false}\n- rpc: {method: terminal.opn}", false),
    ] {
        let entries: Vec<Entry> = serde_json::from_value(own(steps, &[])["history"].take()).unwrap();
        assert_eq!(Assessment::of(&History::from_iter(entries)).failed_at_check(), is_at_check, "{steps}");
    }
}

#[test]
fn a_row_that_fails_on_a_full_disk_is_an_error_that_says_so() {
    let sandbox = Sandbox::new();
    let fill = format!("head -c 64M /dev/zero >'{}' || true", sandbox.path("tmp/filler").display());
    let steps = json!([{"start": "T"}, {"play": {"thread": "T", "steps": [{"shell": fill}]}}, {"expect": {"thread": "T", "active": false}}]);
    sandbox.write("own.yaml", json!({"id": "own", "steps": steps}).to_string());
    let Some(finished) = sandbox.on_small_disk("tmp", "16m", r#"exec "$0" run own.yaml --json"#) else { return };
    let results: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
    assert_ends(&results["rows"][0], "error", &["the disk is full"]);
    assert_eq!(finished.code, Some(3));
}

#[test]
fn a_row_that_fails_after_the_target_logged_a_full_disk_is_an_error_though_there_is_room_again() {
    let steps = "- play: {thread: T, steps: [shell: 'echo SQLITE_FULL >>../../server.log']}\n- expect: {thread: T, active: false}";
    assert_ends(&own(steps, &[]), "error", &["the disk is full"]);
}

#[test]
fn an_answer_to_an_abandoned_request_is_seen_to_arrive() {
    let steps = "- play: {thread: T, steps: [ask: {command: ls, abandon: true}]}\n- answer: {thread: T, allow: true}\n\
                 - expect: {invariant: takes-effect}";
    for provider in ["claude", "codex", "opencode"] {
        assert_ends(&own(steps, &["--provider", provider]), "pass", &[]);
    }
}
