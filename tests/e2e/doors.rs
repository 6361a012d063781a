//! Every operation and check is open to scenario files, MCP tools and Rust.

use std::collections::BTreeSet;

use contracts::yaml;
use harness::operation::*;
use serde_json::{Value, json};
use understudy::{ErrorKind, Understudy};

use crate::{
    checks,
    mcp::Mcp,
    support::{BINARY, Sandbox},
};

/// The size of `tools/list`, for each `--tools`. An agent pays for it in every conversation.
const MOST_BYTES: [(&str, usize); 2] = [("all", 64_000), ("core", 16_000)];

macro_rules! tools {
    ($($(#[doc = $doc:literal])* $variant:ident($arguments:ty) as $step:literal = $method:ident -> $reply:ty, $tool:literal, $effect:ident;)*) => {
        const TOOLS: &[(&str, &str)] = &[$(($step, $tool)),*];
    };
}
harness::operations!(tools);

const EVERY_OPERATION: &str = "
- start: T
- project: {name: P, git: false}
- start: {name: S, supervised: true, project: P}
- delegate: {from: T, as: K, task: Look.}
- send: {to: T, as: a}
- send: {to: T, as: b}
- send: {to: T, as: c}
- call: {from: T, tool: task_status, args: {taskId: $K.task}}
- disconnect: T
- command: {thread: T, type: thread.stop}
- reconnect: T
- rpc: {method: orchestration.getThreadProjection, with: {threadId: $T}, as: read}
- let: {result: read, value: 'runs[1].id', as: second}
- show: T
- expect: {thread: T, value: 'runs[1].id', is: $second}
- expect: {thread: T, file: README.md, is: \"# Project\\n\"}
- expect: {invariant: one-active-run}
- start_queued: a
- stop: T
- resume: T
- interrupt: T
- play: {thread: T, steps: [shell: {run: sleep 500, background: true}, gate: g]}
- release: g
- drain: T
- idle: T
- end_shell: T
- wake: T
- finish: T
- play: {thread: S, steps: [ask: ls]}
- answer: {thread: S, allow: true}
- repeat: {times: 2, steps: [observe: T]}
- play: {thread: S, steps: [call: {tool: delegate_task, args: {task: Count.}}]}
- adopt: {as: N}
- restart: {}
- observe: T
- expect: {thread: T, statuses: [interrupted, interrupted, interrupted, completed, completed]}
";

/// The reference lacks these, and says so at each door. `tests/t3` takes them on a real T3.
const LACKING: [&str; 9] = [
    "fork: {thread: T}",
    "merge_back: {thread: T, into: T}",
    "switch: T",
    "rollback: T",
    "force_stop: T",
    "advance: 1m",
    "crash: {during: {finish: T}}",
    "measure: {steps: [finish: T]}",
    "open: T",
];
/// These need an `open` that the reference lacks. `tests/prove` takes them on a page.
const ON_A_PAGE: &str = "[click: Send, type: Hello, press: Enter, tab: reload, screenshot: page]";

/// Each step in its full form, as its name and its arguments.
fn each(steps: &str) -> Vec<(&'static str, Value)> {
    let operations: Vec<Operation> = yaml::parse(steps).unwrap();
    operations.iter().map(|operation| (operation.name(), json!(operation)[operation.name()].take())).collect()
}

/// The steps of this file and of the checks' table, with the checks at these moments. No restart continues a run here.
fn samples(moments: &[&str]) -> [String; 2] {
    [EVERY_OPERATION.to_owned(), checks::steps(moments).split("- restart").next().unwrap().to_owned() + AFTER_A_RESTART]
}

const AFTER_A_RESTART: &str = "- expect: {run: q, continues: null, cancelled_work: []}";

#[test]
fn the_samples_have_every_operation_and_check_of_the_scenario_schema() {
    let schema: Value = serde_json::from_str(&Sandbox::new().run(&["schema", "scenario"]).stdout).unwrap();
    let steps = schema["definitions"]["ScenarioStep"]["oneOf"].as_array().unwrap().iter();
    // These only arrange other steps, which a program does for itself.
    let is_operation = |name: &&str| !["try", "together", "any_order", "in_order"].contains(name);
    let written: BTreeSet<_> = steps.filter_map(|step| step["required"][0].as_str()).filter(is_operation).collect();
    let lacking = Vec::from_iter(LACKING.map(|step| format!("- {step}")).into_iter().chain([ON_A_PAGE.into()]));
    let sampled: Vec<_> = samples(&["right"]).iter().chain(&lacking).flat_map(|steps| each(steps)).collect();
    assert_eq!(sampled.iter().map(|(name, _)| *name).collect::<BTreeSet<_>>(), written);
    for check in [RUN_CHECKS, THREAD_CHECKS].concat() {
        assert!(sampled.iter().any(|(name, arguments)| *name == "expect" && arguments.get(check).is_some()), "{check}");
    }
}

#[test]
fn a_scenario_takes_them_all() {
    for steps in samples(&["right"]) {
        let (code, row) = Sandbox::new().own_row(&steps, &["--strict"]);
        assert_eq!(code, 0, "{}", row["reason"]);
    }
}

#[test]
fn mcp_takes_them_all_and_its_checks_can_fail() {
    for steps in samples(&["right", "wrong"]) {
        let sandbox = Sandbox::new();
        let mut mcp = Mcp::start(&sandbox, &[]);
        for (name, mut arguments) in each(&steps) {
            let tool = TOOLS.iter().find(|(step, _)| *step == name).unwrap().1;
            if name == "delegate" {
                arguments["task"] = "T3's own tool needs one.".into();
            }
            let result = mcp.call(tool, arguments.clone()).unwrap_or_else(|error| panic!("{name}: {error}"));
            let wanted = if arguments["at"] == "wrong" { "fail" } else { "pass" };
            assert!(name != "expect" || result["verdict"] == wanted, "{arguments}: {result}");
        }
    }
}

#[test]
fn the_general_tool_takes_them_all_and_describes_each() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &["--tools", "core"]);
    for (step, with) in each(EVERY_OPERATION) {
        assert!(mcp.call("describe_step", json!({"step": step})).unwrap()["with"]["properties"].is_object(), "{step}");
        let result =
            mcp.call("take_step", json!({"step": step, "with": with})).unwrap_or_else(|it| panic!("{step}: {it}"));
        assert!(step != "expect" || result["verdict"] == "pass" && result["caveat"].is_string(), "{result}");
    }
    let listed = mcp.call("describe_step", json!({})).unwrap();
    assert!(
        TOOLS.iter().all(|(step, _)| listed["steps"][step].is_string()) && listed["steps"]["run_scenario"].is_string()
    );
}

#[test]
fn a_mistake_in_the_general_tool_gets_the_nearest_name_and_the_form_and_the_session_goes_on() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &["--tools", "core"]);
    for (step, with, words) in [
        ("strat", json!("T"), ["did you mean `start`?", "finish"]),
        ("start", json!({"name": "T", "promt": "a"}), ["did you mean `prompt`?", "`start` takes {name, provider?"]),
        ("read_journal", json!({"tread": "T"}), ["did you mean `thread`?", "`read_journal` takes {thread?"]),
    ] {
        let error = mcp.call("take_step", json!({"step": step, "with": with})).unwrap_err().to_string();
        assert!(words.iter().all(|words| error.contains(words)), "{error}");
    }
    assert!(mcp.call("take_step", json!({"step": "start", "with": "T"})).unwrap()["mcp"]["token"].is_string());
}

#[tokio::test]
async fn rust_takes_them_all_and_its_checks_can_fail() -> understudy::Result<()> {
    for steps in samples(&["right", "wrong"]) {
        let t3 = Understudy::builder().binary(BINARY).launch().await?;
        for (name, arguments) in each(&steps) {
            let wanted = (arguments["at"] == "wrong").then_some(ErrorKind::Mismatch);
            let result = t3.step(&json!({name: arguments}).to_string()).await;
            assert_eq!(result.as_ref().err().map(|error| error.kind()), wanted, "{name} {arguments}: {result:?}");
        }
        t3.expect("{run: T, record: [status]}").await?;
        assert_eq!(t3.expect("{run: T, status: queued}").await.unwrap_err().kind(), ErrorKind::Mismatch);
    }
    Ok(())
}

#[tokio::test]
async fn each_door_takes_what_the_reference_lacks_as_far_as_the_reference() -> understudy::Result<()> {
    let sandbox = Sandbox::new();
    let (t3, mut mcp) = (Understudy::builder().binary(BINARY).launch().await?, Mcp::start(&sandbox, &[]));
    t3.start("T").await?;
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    for step in LACKING {
        assert_eq!(Sandbox::new().own_row(&format!("- start: T\n- {step}"), &[]).1["verdict"], "unsupported", "{step}");
        let (name, mut arguments) = each(&format!("- {step}")).remove(0);
        if name == "switch" {
            // The Rust API registers one fake.
            arguments["model"] = "another".into();
        }
        assert_eq!(
            t3.step(&json!({name: arguments}).to_string()).await.unwrap_err().kind(),
            ErrorKind::Unsupported,
            "{step}"
        );
        let tool = TOOLS.iter().find(|(step, _)| *step == name).unwrap().1;
        assert_eq!(mcp.call(tool, arguments).unwrap_err()["code"], "understudy_unsupported", "{step}");
    }
    Ok(())
}

/// The call returns only once T has finished, so these end only if they are in flight at once.
const AT_ONCE: &str = "[call: {from: C, tool: t3_thread_wait, args: {threadId: $T}}, finish: T]";

#[tokio::test]
async fn each_door_has_several_operations_in_flight_at_once() -> understudy::Result<()> {
    let sandbox = Sandbox::new();
    let (code, row) = sandbox.own_row(&format!("- start: T\n- start: C\n- together: {AT_ONCE}"), &[]);
    assert_eq!(code, 0, "{}", row["reason"]);

    let (t3, mut mcp) = (Understudy::builder().binary(BINARY).launch().await?, Mcp::start(&sandbox, &[]));
    for name in ["T", "C"] {
        t3.start(name).await?;
        mcp.call("start_thread", json!({"name": name})).unwrap();
    }
    assert!(t3.together(AT_ONCE).await?.remove(0)?.contains("completed"));
    assert!(t3.together("[finish: T, finish: C]").await?.iter().map(Result::is_ok).eq([false, true]));
    let outcomes = mcp.call("together", json!({"steps": yaml::parse::<Value>(AT_ONCE).unwrap()})).unwrap();
    assert!(outcomes["outcomes"][0]["result"].to_string().contains("completed"), "{outcomes}");
    let exported = mcp.export();
    sandbox.write("exported.yaml", &exported);
    assert!(exported.contains("together") && sandbox.run(&["run", "exported.yaml"]).code == Some(0), "{exported}");
    Ok(())
}

#[test]
fn the_list_of_tools_keeps_within_its_size() {
    for (set, most) in MOST_BYTES {
        let bytes = Mcp::start(&Sandbox::new(), &["--tools", set]).request("tools/list", json!({})).len();
        assert!(bytes <= most, "`{set}` has {bytes} bytes");
    }
}
