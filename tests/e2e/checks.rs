//! Every check passes on the right value, and fails on a wrong one, on null, and on one that T3 left out.

use harness::{
    check::{self, ABSENT},
    history::{Entry, Fact, History},
    operation::{Expect, Operation, RUN_CHECKS, THREAD_CHECKS},
    verdict::{Judgement, Verdict},
};
use serde_json::{Value, json};

use crate::support::Sandbox;

const SETTINGS: &str = "settings: {continueThreadsAfterServerUpdate: true}";

/// The steps before a check, then the check, its subject, its right value, a wrong one, and the keys that it reads.
type Case<'a> = (&'a str, &'a str, &'a str, &'a str, &'a str, &'a [&'a str]);

const CHECKS: &[Case] = &[
    (STEERED, "delivery", "run: s", "steered", "queued", &[]),
    ("", "anchor", "run: s", "kept", "moved", &["startedAt"]),
    ("", "received", "run: s", "1", "0", &["text"]),
    ("", "prompt", "run: s", "^steer$", "^teer", &["text"]),
    ("", "attempts", "run: s", "['initial: running']", "[]", &["attempts", "reason", "attemptOrdinal"]),
    ("", "children", "thread: T", "1", "0", &["subagents"]),
    (QUEUED, "clock", "run: q", "continued", "reset", &["workStartedAt", "startedAt", "ordinal"]),
    ("", "sender", "run: q", "C", "K", &["senderThreadId"]),
    ("", "status", "run: q", "running", "completed", &["status"]),
    ("", "statuses", "thread: T", "[completed, running]", "[completed]", &["status"]),
    ("", "active", "thread: T", "true", "false", &["status"]),
    (ASKED, "open_requests", "thread: C", "1", "0", &["runtimeRequests"]),
    (SHELL, "provider_status", "thread: T", "idle", "active", &["providerThreads"]),
    ("", "reply", "thread: T", "^queued$", "^ueued", &["role"]),
    ("", "reply_bytes", "thread: T", "6", "0", &["role"]),
    ("", "background", "thread: T", "['sleep 500 (id <shell>)']", "[]", &["pendingBackgroundTasks", "description"]),
    ("", "background_kinds", "thread: T", "[command]", "[]", &["pendingBackgroundTasks"]),
    ("", "providers", "thread: T", "[alive]", "[gone]", &["parts"]),
    ("", "leaked", "thread: T", "0", "1", &["parts"]),
    ("", "shells", "thread: T", "[alive]", "[]", &["parts"]),
    ("", "shell_parent", "thread: T", "provider", "other", &["parts"]),
    (RESTARTED, "continues", "run: w", "K", "T", &["restartContinuationOfRunId"]),
    ("", "cancelled_work", "thread: T", "['shell: sleep 500 (id <shell>)']", "[]", &["restartCancelledBackgroundWork"]),
];
const STEERED: &str =
    "- start: T\n- start: C\n- delegate: {from: T, as: K}\n- send: {to: T, mode: steer, message: steer, as: s}";
const QUEUED: &str = "- send: {from: C, to: T, mode: queue, message: queued, as: q}\n- finish: T";
const ASKED: &str =
    "- play: {thread: C, steps: [ask: ls]}\n- expect: {thread: C, at: asked, within: 30s, open_requests: 1}";
const SHELL: &str = "- play: {thread: T, steps: [shell: {run: sleep 500, background: true}]}\n- finish: T";
const RESTARTED: &str = "- restart: {}\n- wake: {thread: K, as: w}";

/// The steps, with each check made three times: at `right`, at `wrong` and at `null`.
pub fn steps(moments: &[&str]) -> String {
    let lines = CHECKS.iter().map(|&(before, check, subject, right, wrong, _)| {
        let made =
            [("right", right), ("wrong", wrong), ("null", "null")].into_iter().filter(|(at, _)| moments.contains(at));
        let expects = made.map(|(at, value)| format!("- expect: {{{subject}, at: '{at}', {check}: {value}}}\n"));
        format!("{before}\n{}", expects.collect::<String>())
    });
    lines.collect()
}

fn row() -> Value {
    Sandbox::new().own_row(&format!("{}{SETTINGS}", steps(&["right", "wrong", "null"])), &[]).1
}

/// Each `expect` of a stored history, with the entries before it and what it found.
fn expectations(history: &Value) -> Vec<(Box<Expect>, String, Judgement)> {
    let (all, mut open, mut found) = (history.as_array().unwrap(), None, Vec::new());
    for (place, entry) in all.iter().enumerate() {
        match serde_json::from_value::<Entry>(entry.clone()).unwrap().fact {
            Fact::Began { operation: Operation::Expect(expect), .. } => open = Some(expect),
            Fact::Judged { judgement, .. } => {
                let is_ours = |entry: &&Value| !["began", "judged"].contains(&entry["kind"].as_str().unwrap());
                let before = json!(all[..place].iter().filter(is_ours).collect::<Vec<_>>()).to_string();
                found.extend(open.take().map(|expect| (expect, before, judgement)));
            }
            _ => {}
        }
    }
    found
}

fn judge(expect: &Expect, entries: &str) -> Judgement {
    let history: History = serde_json::from_str::<Vec<Entry>>(entries).unwrap().into_iter().collect();
    check::judge(expect, &history).unwrap()
}

#[test]
fn the_table_has_every_check() {
    let (mut ours, mut all) =
        (Vec::from_iter(CHECKS.iter().map(|check| check.1)), [RUN_CHECKS, THREAD_CHECKS].concat());
    ours.sort();
    all.sort();
    assert_eq!(ours, all);
}

#[test]
fn each_check_passes_on_the_right_value_and_fails_on_a_wrong_one_and_on_null() {
    let row = row();
    for (_, check, ..) in CHECKS {
        for (at, verdict) in [("right", "pass"), ("wrong", "fail"), ("null", "fail")] {
            let found = row["checks"].as_array().unwrap().iter().find(|found| found["name"] == format!("{at}.{check}"));
            assert_eq!(
                found.map(|found| &found["verdict"]),
                Some(&json!(verdict)),
                "{at}.{check}: {found:?} {}",
                row["reason"]
            );
        }
    }
}

#[test]
fn a_stored_history_is_judged_as_the_live_one_was_and_no_value_passes_for_a_field_that_is_renamed() {
    let mut renamed = 0;
    for (expect, entries, judgement) in expectations(&row()["history"]) {
        assert_eq!(judge(&expect, &entries), judgement);
        let name = expect.expected()[0].0;
        // A delivery is no stored field. The tool's answer has it, and a send whose answer lacks it fails.
        for key in CHECKS.iter().find(|check| check.1 == name).unwrap().5 {
            let entries = entries.replace(&format!("\"{key}\":"), &format!("\"{key}Now\":"));
            let check = judge(&expect, &entries).checks.remove(0);
            assert_eq!((check.verdict, &check.saw), (Verdict::Fail, &json!(ABSENT)), "{name} without {key}");
            renamed += 1;
        }
    }
    assert!(renamed > 3 * CHECKS.len());
}

#[test]
fn an_answer_without_a_delivery_fails_its_send() {
    let answer = json!({"threadId": "t", "messageId": "m", "runId": "r", "status": "queued", "deliveredAs": "queued"});
    let reply = contracts::hub::ToolReply { structured: Some(answer), ..Default::default() };
    let error = harness::driver::tools::result::<harness::driver::tools::SendResult>(&reply).unwrap_err();
    assert!(error.verdict() == Verdict::Fail && error.to_string().contains("`delivery`"), "{error}");
}

#[test]
fn only_a_build_with_nothing_of_the_clock_is_excused_its_shell_anchor_and_its_senders() {
    let steps = format!("- start: T\n- start: C\n{QUEUED}\n- expect: {{run: q, clock: continued, sender: C}}");
    let (expect, entries, _) = expectations(&Sandbox::new().own_row(&steps, &[]).1["history"]).remove(0);
    let verdicts = |gone: &[&str], suffix: &str| {
        let mut tree: Value = serde_json::from_str(&entries).unwrap();
        gone.iter().for_each(|key| rename(&mut tree, key, suffix));
        judge(&expect, &tree.to_string()).all().map(|check| check.verdict.name()).collect::<Vec<_>>().join(" ")
    };
    // The checks are clock, sender, stream and shell.
    assert_eq!(verdicts(&[], ""), "pass pass pass pass");
    assert_eq!(verdicts(&["activityRunStartedAt"], ""), "pass pass pass fail");
    assert_eq!(verdicts(&["activityRunStartedAt", "senderThreadId"], ""), "pass fail pass fail");
    assert_eq!(
        verdicts(&["activityRunStartedAt", "workStartedAt", "senderThreadId"], ""),
        "fail unsupported pass unsupported"
    );
    assert_eq!(verdicts(&["activityRunStartedAt", "workStartedAt", "senderThreadId"], "Now"), "fail fail");
}

/// Without a suffix the key is removed.
fn rename(tree: &mut Value, key: &str, suffix: &str) {
    match tree {
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, key, suffix)),
        Value::Object(fields) => {
            let moved = fields.remove(key).filter(|_| !suffix.is_empty());
            fields.extend(moved.map(|value| (format!("{key}{suffix}"), value)));
            fields.values_mut().for_each(|field| rename(field, key, suffix));
        }
        _ => {}
    }
}
