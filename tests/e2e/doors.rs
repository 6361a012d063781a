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

/// The size of `tools/list` in the first release. An agent pays for it in every conversation.
const MOST_BYTES: usize = 61_406;

macro_rules! tools {
    ($($(#[doc = $doc:literal])* $variant:ident($arguments:ty) as $step:literal = $method:ident -> $reply:ty, $tool:literal, $effect:ident;)*) => {
        const TOOLS: &[(&str, &str)] = &[$(($step, $tool)),*];
    };
}
harness::operations!(tools);

const EVERY_OPERATION: &str = "
- start: T
- start: {name: S, supervised: true}
- delegate: {from: T, as: K, task: Look.}
- send: {to: T, as: a}
- send: {to: T, as: b}
- send: {to: T, as: c}
- call: {from: T, tool: task_status, args: {taskId: $K.task}}
- stop: T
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
- restart: {}
- observe: T
- expect: {thread: T, statuses: [interrupted, interrupted, interrupted, completed, completed]}
";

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
    let is_operation = |name: &&str| !["try", "any_order", "in_order"].contains(name);
    let written: BTreeSet<_> = steps.map(|step| step["required"][0].as_str().unwrap()).filter(is_operation).collect();
    let sampled: Vec<_> = samples(&["right"]).iter().flat_map(|steps| each(steps)).collect();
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

#[test]
fn the_list_of_tools_is_no_larger_than_in_the_first_release() {
    let bytes = Mcp::start(&Sandbox::new(), &[]).request("tools/list", json!({})).len();
    assert!(bytes <= MOST_BYTES, "it has {bytes} bytes");
}
