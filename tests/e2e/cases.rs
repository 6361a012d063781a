//! Small scenarios that tempt a judge into a wrong result. Those that need a real T3 are run from `t3/`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, Finished, Sandbox, assert_has, case, ids_with, row};

const FIXED: [&str; 4] = ["--before", "builtin:before", "--after", "builtin:after"];
const UNDONE: [&str; 4] = ["--before", "builtin:after", "--after", "builtin:before"];

fn run(name: &str, args: &[&str]) -> (i32, Value) {
    let (code, results) = Sandbox::new().results(&[&["run", &case(name)], args].concat());
    (code, row(&results, name).clone())
}

#[track_caller]
fn assert_passes(name: &str, args: &[&str]) -> Value {
    let (code, row) = run(name, args);
    assert_eq!((code, &row["verdict"]), (0, &json!("pass")), "{}", row["reason"]);
    row
}

/// Both commands refuse it, and no server is started.
#[track_caller]
fn assert_refused(name: &str, words: &[&str]) {
    let sandbox = Sandbox::new();
    for command in ["check", "run"] {
        sandbox.run(&[command, &case(name)]).assert_error(2, words);
    }
    assert!(!sandbox.path("understudy-out").exists());
}

#[test]
fn substring_a_text_inside_another_was_not_received() {
    for provider in ["claude", "codex", "opencode"] {
        let (code, row) = run("substring", &["--provider", provider]);
        assert_eq!((code, &row["observed"]), (1, &json!({"status": "queued", "received": 0})));
    }
}

#[test]
fn substring_equal_texts_are_told_apart() {
    let steps = "- start: {name: T, prompt: go}
- send: {to: T, message: go, as: a}
- send: {to: T, message: go, as: b}
- send: {to: T, message: go, mode: steer, as: s}
- expect: {run: a, at: waiting, received: 0}
- finish: T
- expect: {run: b, at: waiting, received: 0}
- drain: T
- expect: {run: T, received: 1}
- expect: {run: a, received: 1}
- expect: {run: b, received: 1}
- expect: {run: s, received: 1}";
    let (code, row) = Sandbox::new().own_row(steps, &["--provider", "all"]);
    assert_eq!(code, 0, "{}", row["reason"]);
}

#[test]
fn wake_prompt_a_run_that_nobody_sent_has_its_prompt() {
    let row = assert_passes("wake-prompt", &[]);
    assert_has(row["observed"]["prompt"].as_str().unwrap(), &["task $K.task has ended"]);

    let steps = "- start: T\n- restart: {}\n- wake: {thread: T, as: w}\n- expect: {run: w, received: 1, prompt: .}";
    let (code, row) =
        Sandbox::new().own_row(&format!("{steps}\nsettings: {{continueThreadsAfterServerUpdate: true}}"), &[]);
    assert_eq!(code, 0, "{}", row["reason"]);
}

#[test]
fn early_wake_a_run_that_a_step_caused_is_no_wake() {
    let (code, row) = run("early-wake", &["--timeout", "3s"]);
    assert_eq!((code, &row["observed"]), (1, &json!({"childwake": "never"})));
}

#[test]
fn early_wake_a_wake_can_say_whom_it_is_for() {
    let steps = "- start: T\n- delegate: {from: T, as: A}\n- delegate: {from: T, as: B}\n- finish: T\n- finish: B
- try: {step: {wake: {thread: T, for: A, as: a}}}\n- wake: {thread: T, for: B, as: b}";
    let (code, row) = Sandbox::new().own_row(steps, &["--timeout", "3s"]);
    assert_eq!((code, &row["observed"]), (1, &json!({"a": "never", "b": "arrived"})));
}

#[test]
fn null_check_null_is_judged() {
    let (code, row) = run("null-check", &[]);
    assert_eq!((code, row["reason"].as_str()), (1, Some(r#"reply: expected null, saw "I did reply""#)));
}

#[test]
fn status_unknown_gets_the_nearest_name() {
    assert_refused("status-unknown", &["status-unknown.yaml:4:", "did you mean `completed`?"]);
}

#[test]
fn bad_script_is_refused_with_its_line() {
    assert_refused("bad-script", &["bad-script.yaml:9:", "did you mean `say`?"]);
}

#[test]
fn bad_script_one_that_cannot_be_played_makes_the_row_an_error() {
    let task = r#""```understudy\n- stream: drop\n```""#;
    let rows = [
        "- start: T\n- play: {thread: T, steps: [stream: drop]}".to_owned(),
        format!("- start: {{name: T, prompt: {task}}}\n- finish: T"),
        // No step knows this child by a name.
        format!(
            "- start: T\n- play: {{thread: T, steps: [call: {{tool: delegate_task, args: {{task: {task}, mode: wait}}}}]}}"
        ),
    ];
    for steps in rows {
        let (code, row) = Sandbox::new().own_row(&steps, &[]);
        assert_eq!((code, &row["verdict"]), (3, &json!("error")), "{steps}");
        assert_has(row["reason"].as_str().unwrap(), &["could not play its script", "only OpenCode"]);
    }
}

#[test]
fn play_error_a_misspelt_name_is_refused_and_a_missing_tool_never_passes() {
    assert_refused("play-error", &["play-error.yaml:5:", "unknown child `KK`; did you mean `K`?"]);

    let steps = std::fs::read_to_string(case("play-error")).unwrap().replace("$KK", "$K");
    let steps = steps.split_once("steps:\n").unwrap().1;
    let (code, row) = Sandbox::new().own_row(steps, &[]);
    assert_eq!((code, &row["verdict"]), (3, &json!("error")));
    assert_has(row["reason"].as_str().unwrap(), &["did you mean `task_cancel`?"]);
    assert_has(&row["remarks"].to_string(), &["`exit 7` exited with 7"]);

    let (code, row) = run("worktree-handoff", &[]);
    assert_eq!((code, &row["verdict"]), (1, &json!("unsupported")), "the reference has no worktrees");
}

#[test]
fn yaml_fence_the_script_runs() {
    let sandbox = Sandbox::new();
    let (code, results) = sandbox.results(&["run", &case("yaml-fence")]);
    assert_eq!((code, &results["rows"][0]["observed"]["reply"]), (0, &json!("All done")));
    assert!(sandbox.path("out/homes/target/shared/projects/1-yaml-fence/ran").exists());
}

#[test]
fn wrong_sender_fails_where_senders_are_stored() {
    assert_eq!(run("wrong-sender", &[]).1["reason"], r#"sender: expected "T", saw "C""#);
}

#[test]
fn ids_in_reply_do_not_make_a_row_vary() {
    assert_eq!(
        assert_passes("ids-in-reply", &["--repeat", "3"])["repeats"],
        json!({"runs": 3, "varied": 0, "passed": 3, "failed_at_check": 0})
    );
}

#[test]
fn quoted_marker_is_no_part_of_what_a_row_observes() {
    assert_eq!(assert_passes("quoted-marker", &[])["observed"]["prompt"], "User: Try the blue way.");
}

#[test]
fn order_hidden_every_order_counts() {
    let sandbox = Sandbox::new();
    let finished = sandbox.run(&[&["compare", &case("order-hidden"), "--out", "out"], &UNDONE[..]].concat());
    let result: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
    assert_eq!((finished.code, &result["changed"]), (Some(1), &json!(["order-hidden"])));
    assert_eq!(result["regressions"], json!(["order-hidden on claude: order 2,1"]));
    assert_has(&finished.stdout, &["order 2,1: clock: continued → reset"]);

    let flip = format!("[ -e '{0}' ] && side=before || side=after; touch '{0}'", sandbox.path("seen").display());
    sandbox.script("flip", &format!("{flip}\nexec '{BINARY}' __reference $side \"$@\""));
    let (_, results) = sandbox.results(&["run", &case("order-hidden"), "--t3", "./flip", "--repeat", "2"]);
    let varied = row(&results, "order-hidden");
    assert_has(varied["reason"].as_str().unwrap(), &["it varies: in the order 2,1"]);
    assert!(varied["rerun"].as_str().unwrap().ends_with("--t3 ./flip --repeat 2"), "{}", varied["rerun"]);
}

#[test]
fn still_broken_a_comparison_in_which_a_row_fails_or_none_passes_exits_with_1() {
    let sandbox = Sandbox::new();
    let code = |args: &[&str]| sandbox.run(&[&["compare"], args, &FIXED].concat()).code;
    assert_eq!(code(&[&case("still-broken")]), Some(1));
    assert_eq!(code(&["R0", &case("still-broken")]), Some(1));
    assert_eq!(code(&[&case("worktree-handoff")]), Some(1));
    assert_eq!(code(&["R0", &case("worktree-handoff")]), Some(0));
    assert_eq!(code(&["R0", &case("worktree-handoff"), "--strict"]), Some(1));
}

#[test]
fn crash_a_row_that_kills_its_provider_gets_one_of_its_own() {
    let sandbox = Sandbox::new();
    let (code, results) = sandbox.results(&["run", &case("crash"), "matrix", "--provider", "codex"]);
    assert_eq!((code, ids_with(&results, "pass").len()), (0, 15));
    assert!(sandbox.path("out/homes/target/crash.codex").is_dir());
}

#[test]
fn crash_a_fault_in_a_prompt_or_a_rule_counts_too() {
    let sandbox = Sandbox::new();
    sandbox.write("rules.yaml", "rules: [{when: die, steps: [exit: 1]}]");
    for (prompt, home) in
        [(r#""```understudy\n- exit: 1\n```""#, "own.codex"), ("die", "own.codex"), ("live", "shared")]
    {
        sandbox.write("own.yaml", format!("id: own\nsteps: [start: {{name: T, prompt: {prompt}}}]"));
        let mut command = sandbox.command(&["run", "own.yaml", "--provider", "codex", "--out", "out"]);
        assert_eq!(Finished::of(command.env("UNDERSTUDY_RULES", "rules.yaml")).code, Some(0));
        assert!(sandbox.path("out/homes/target").join(home).is_dir(), "{prompt}");
    }
}

fn with_descriptors(limit: u32, file: &str) -> (Option<i32>, Value) {
    let sandbox = Sandbox::new();
    let mut capped = Command::new("sh");
    let script = format!("ulimit -n {limit}; exec \"$0\" run \"$1\" --json --timeout 10s");
    capped.args(["-c", &script, BINARY, file]).current_dir(sandbox.path("")).env("TMPDIR", sandbox.path("tmp"));
    let finished = Finished::of(&mut capped);
    let results: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
    (finished.code, results["rows"][0].clone())
}

#[test]
fn fd_orders_a_finished_trials_providers_end() {
    let (code, row) = with_descriptors(1024, &case("fd-orders"));
    assert_eq!((code, &row["orders"]["tried"]), (Some(0), &json!(120)), "{}", row["reason"]);
}

#[test]
fn fd_orders_running_out_of_descriptors_is_an_error_that_says_so() {
    let sandbox = Sandbox::new();
    let starts: String = (0..40).map(|number| format!("- start: T{number}\n")).collect();
    let (code, row) =
        with_descriptors(64, sandbox.write("many.yaml", format!("id: many\nsteps:\n{starts}")).to_str().unwrap());
    assert_eq!((code, &row["verdict"]), (Some(3), &json!("error")));
    assert_has(row["reason"].as_str().unwrap(), &["ran out of file descriptors", "ulimit -n"]);
}

#[test]
fn long_group_an_order_can_be_longer_than_a_folders_name() {
    assert_passes("long-group", &[]);
}

#[test]
fn many_orders_are_refused_at_a_stated_limit() {
    assert_refused("many-orders", &["many-orders.yaml:2:", "limit of 50,000 orders"]);
}
