//! An export replays what happened.

use std::collections::BTreeMap;

use fastrand::Rng;
use harness::{check::stable, history::History};
use serde_json::{Value, json};

use crate::{
    mcp::Mcp,
    support::{Sandbox, assert_has},
};

fn replay(sandbox: &Sandbox, yaml: &str, timeout: &str) -> Value {
    sandbox.write("exported.yaml", yaml);
    sandbox.results(&["run", "exported.yaml", "--timeout", timeout]).1["rows"][0].take()
}

#[test]
fn a_refusal_is_expected_again_and_the_wait_that_showed_a_bug_fails_the_replay() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &["--timeout", "3s"]);
    for name in ["T", "C"] {
        mcp.call("start_thread", json!({"name": name})).unwrap();
    }
    mcp.call("finish_turn", json!({"thread": "T"})).unwrap();
    mcp.call("send_message", json!({"from": "C", "to": "T", "mode": "steer"})).unwrap_err();
    let refused = replay(&sandbox, &mcp.export(), "3s");
    assert_eq!(refused["verdict"], "pass", "{}", refused["reason"]);
    assert_has(refused["observed"]["refused"].as_str().unwrap(), &["thread_not_sendable", "$T"]);

    assert_eq!(mcp.call("wait_for_wake", json!({"thread": "T"})).unwrap_err()["code"], "understudy_expired");
    mcp.call("finish_turn", json!({"thread": "C"})).unwrap();
    mcp.call("observe_thread", json!({"thread": "C"})).unwrap();
    let expired = replay(&sandbox, &mcp.export(), "3s");
    assert_eq!((&expired["verdict"], &expired["observed"]["wake"]), (&json!("fail"), &json!("never")));
    assert_eq!(expired["observed"]["statuses"], json!(["completed"]), "the replay goes on after the wait");
}

#[test]
fn a_step_that_is_to_be_refused_fails_if_it_is_taken_or_refused_otherwise() {
    let steer = "{send: {from: C, to: T, mode: steer}}";
    for (before, words) in [("", "thread_not_sendable"), ("- finish: T\n", "thread_not_found")] {
        let steps = format!("- start: T\n- start: C\n{before}- try: {{step: {steer}, refused: {words}}}");
        let (code, row) = Sandbox::new().own_row(&steps, &[]);
        assert_eq!(
            (code, &row["checks"][0]["name"], &row["checks"][0]["verdict"]),
            (1, &json!("refused"), &json!("fail"))
        );
    }
}

#[test]
fn what_the_build_lacks_is_not_exported() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &[]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    assert_eq!(mcp.call("force_stop", json!({"thread": "T"})).unwrap_err()["code"], "understudy_unsupported");
    let unknown = json!({"thread": "T", "value": "size(checkpoints)", "is": 0, "statuses": ["running"]});
    assert_eq!(mcp.call("expect", unknown).unwrap()["verdict"], "unsupported");
    let row = replay(&sandbox, &mcp.export(), "30s");
    assert_eq!((&row["verdict"], &row["observed"]), (&json!("pass"), &json!({"statuses": ["running"]})));
}

#[test]
fn what_a_child_has_said_in_its_held_turn_is_its_summary() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &[]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    let task = mcp.call("delegate_task", json!({"from": "T", "task": "Count.", "as": "K"})).unwrap()["taskId"].take();
    mcp.call("play_steps", json!({"thread": "K", "steps": [{"say": "Three."}]})).unwrap();
    mcp.call("finish_turn", json!({"thread": "K"})).unwrap();
    assert_eq!(mcp.call("task_status", json!({"from": "T", "taskId": task})).unwrap()["summary"], "Three.");
}

#[test]
fn a_long_reply_comes_as_an_outline_and_can_be_read_whole() {
    let sandbox = Sandbox::new();
    let (mut mcp, prompt) = (Mcp::start(&sandbox, &[]), "word ".repeat(3000) + "end");
    mcp.call("start_thread", json!({"name": "T", "prompt": prompt})).unwrap();
    let outline = mcp.call("show_value", json!({"thread": "T"})).unwrap();
    assert!(outline.to_string().len() <= 24_000, "{outline:.300}");
    let part = json!({"reply": outline["cut"]["reply"], "at": "/value/messages/0/text"});
    assert_has(mcp.call("read_reply", part).unwrap()["value"].as_str().unwrap(), &[&prompt]);
}

/// One call, which need not fit the state of things.
fn random_call(random: &mut Rng, threads: &[String], runs: &[String]) -> (&'static str, Value) {
    let mut pick = |names: &[String]| names[random.usize(..names.len())].clone();
    let (thread, other, run) = (pick(threads), pick(threads), pick(runs));
    let mode = ["auto", "queue", "steer", "restart"][random.usize(..4)];
    let text = ["go", "go on", "```understudy\n- say: scripted\n```"][random.usize(..3)];
    let on = json!({"thread": thread});
    match random.u8(..17) {
        0 => ("start_thread", json!({"name": format!("T{}", threads.len())})),
        1 | 2 => ("send_message", json!({"to": thread, "mode": mode, "message": text})),
        3..=5 => ("t3_thread_send", json!({"from": other, "threadId": thread, "mode": mode, "message": text})),
        6 | 7 => ("delegate_task", json!({"from": thread, "task": text})),
        8..=10 => ("finish_turn", on),
        11 => (["drain_thread", "observe_thread"][random.usize(..2)], on),
        12 => (["stop_thread", "resume_queue", "interrupt_run"][random.usize(..3)], on),
        13 => ("start_queued_run", json!({"run": run})),
        14 => (
            "play_steps",
            json!({"thread": thread, "steps": [if random.bool() { json!({"say": text}) } else { json!({"fail": "server"}) }]}),
        ),
        15 => ("task_status", json!({"from": thread, "taskId": "none"})),
        _ => ("release_gate", json!({"gate": "never"})),
    }
}

/// What must be equal: how each step that reached the target ended, and each thread's events and turns in their order.
fn essence(entries: &Value) -> Value {
    let history: History = serde_json::from_value::<Vec<_>>(entries.clone()).unwrap().into_iter().collect();
    let (mut began, mut lists) = (BTreeMap::new(), BTreeMap::<String, Vec<Value>>::new());
    for entry in entries.as_array().unwrap() {
        let (thread, payload) = (stable(&history, entry["thread"].clone()), &entry["payload"]);
        let (list, item) = match entry["kind"].as_str().unwrap() {
            "began" => {
                began.insert(entry["step"].as_u64(), entry["operation"].as_object().unwrap().keys().next().unwrap());
                continue;
            }
            "ended" => {
                let (operation, error) = (began[&entry["step"].as_u64()], &entry["error"]);
                if ["observe", "expect"].contains(&operation.as_str()) || error.get("invalid").is_some() {
                    continue;
                }
                ("steps".to_owned(), json!([operation, error["refused"]["code"], error.get("expired").is_some()]))
            }
            "run" => ("names".to_owned(), json!([entry["name"], thread, entry["from"], entry["delivery"]])),
            "event" if entry["type"] != "provider-thread.updated" => {
                let text = payload["text"].as_str().map(contracts::hub::unmarked);
                (format!("{thread} {}", entry["type"]), json!([payload["status"], text, payload["senderThreadId"]]))
            }
            "provider" if entry["entry"]["kind"] != "gone" && entry["entry"]["kind"] != "turn_ended" => {
                let prompt = entry["entry"]["prompt"].as_str().map(contracts::hub::unmarked);
                // A thread that steers itself gets the request and its call's answer on two channels, in either order.
                let channel = if entry["entry"]["kind"] == "requested" { "requests" } else { "provider" };
                (format!("{thread} {channel}"), json!([entry["entry"]["kind"], prompt]))
            }
            _ => continue,
        };
        lists.entry(list).or_default().push(stable(&history, item));
    }
    json!(lists)
}

#[test]
fn random_operations_over_mcp_replay_to_the_same_history() {
    let mut endings = BTreeMap::<String, usize>::new();
    for seed in 0..6 {
        let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(seed));
        let mut mcp = Mcp::start(
            &sandbox,
            &["--out", "kept", "--timeout", "3s", "--provider", ["claude", "codex"][seed as usize % 2]],
        );
        mcp.call("start_thread", json!({"name": "T0"})).unwrap();
        let (mut threads, mut runs) = (vec!["T0".to_owned()], vec!["T0".to_owned()]);
        for _ in 0..30 {
            let (tool, arguments) = random_call(&mut random, &threads, &runs);
            // A wait that expires takes its whole time, so one is enough.
            if tool == "release_gate" && endings.contains_key("understudy_expired") {
                continue;
            }
            match mcp.call(tool, arguments) {
                Ok(result) if tool != "observe_thread" => {
                    let id = |key: &str| result[key].as_str().map(str::to_owned);
                    threads.extend(id("childThreadId").or(id("threadId")).filter(|_| result.get("mcp").is_some()));
                    runs.extend(id("runId"));
                }
                Ok(_) => {}
                Err(error) => *endings.entry(error["code"].as_str().unwrap().to_owned()).or_default() += 1,
            }
        }
        let yaml = mcp.export();
        drop(mcp);
        let session = serde_json::from_str(&sandbox.read("kept/homes/target/shared/history.json")).unwrap();
        let row = replay(&sandbox, &yaml, "3s");
        let (first, again) = (essence(&session), essence(&row["history"]));
        for (list, items) in first.as_object().unwrap() {
            assert_eq!(items, &again[list], "{list} with the seed {seed}:\n{yaml}\n{}", row["reason"]);
        }
        assert_eq!(first, again);
        let has_failure = yaml.matches("- try:").count() > yaml.matches("refused:").count();
        assert_eq!(row["verdict"], if has_failure { "fail" } else { "pass" }, "{}", row["reason"]);
    }
    for code in ["understudy_expired", "understudy_invalid", "thread_not_sendable", "task_not_found"] {
        assert!(endings.contains_key(code), "no call ended with {code}: {endings:?}");
    }
}
