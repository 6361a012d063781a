//! The rows can fail: with one rule of the reference broken, exactly the rows about that rule do.

use serde_json::Value;

use crate::support::{Sandbox, ids_with, row};

/// The rows in which a run continues the clock, so that its anchor is not its own start.
const CONTINUING: &[&str] = &["R2", "R3", "R4", "R10", "R12", "restart-mid-turn"];

/// Runs `understudy run` with `args` on a reference that breaks `rule`, given as any `t3` executable would be.
fn run_breaking(rule: &str, args: &[&str]) -> (i32, Value) {
    let sandbox = Sandbox::new();
    // A message that never arrives is found only when the wait for it expires.
    sandbox.results(&[&["run", "--t3", &sandbox.breaking(rule), "--timeout", "10s"], args].concat())
}

#[track_caller]
fn assert_fails_exactly(rule: &str, failing: &[&str]) -> Value {
    let (code, results) = run_breaking(rule, &["matrix", "restart"]);
    assert_eq!(ids_with(&results, "fail"), failing, "{results:#}");
    let rows = results["rows"].as_array().unwrap().len();
    assert_eq!(ids_with(&results, "pass").len(), rows - failing.len(), "{results:#}");
    assert_eq!(code, i32::from(!failing.is_empty()));
    results
}

/// Also asserts what each failing row observed, so that none fails for another reason.
#[track_caller]
fn assert_observes(rule: &str, failing: &[&str], field: &str, value: impl Into<Value>) {
    let (results, value) = (assert_fails_exactly(rule, failing), value.into());
    for id in failing {
        assert_eq!(row(&results, id)["observed"].get(field), Some(&value), "{:#}", row(&results, id));
    }
}

/// The same, for a row whose reason is what tells.
#[track_caller]
fn assert_blames(rule: &str, failing: &[&str], words: &str) {
    let results = assert_fails_exactly(rule, failing);
    for id in failing {
        assert!(row(&results, id)["reason"].as_str().unwrap().contains(words), "{:#}", row(&results, id));
    }
}

#[test]
fn a_notification_that_resets_the_clock_fails_r12() {
    assert_observes("notification", &["R12"], "clock", "reset");
}

#[test]
fn a_completion_that_resets_the_clock_fails_r10() {
    assert_observes("completion", &["R10"], "clock", "reset");
}

#[test]
fn a_restart_continuation_that_resets_the_clock_fails_restart_mid_turn() {
    assert_observes("restart-continuation", &["restart-mid-turn"], "clock", "reset");
}

#[test]
fn a_drained_agent_message_that_resets_the_clock_fails_r2_and_r3() {
    assert_observes("drained-agent-message", &["R2", "R3"], "clock", "reset");
}

#[test]
fn a_childs_message_that_resets_the_clock_fails_r4() {
    assert_observes("child-message", &["R4"], "clock", "reset");
}

#[test]
fn a_users_message_that_continues_the_clock_fails_r9_and_r9b() {
    assert_observes("user-message", &["R9", "R9b"], "clock", "continued");
}

#[test]
fn an_outside_client_that_continues_the_clock_fails_r8() {
    assert_observes("outside-client", &["R8"], "clock", "continued");
}

#[test]
fn an_unrelated_sender_that_continues_the_clock_fails_r5() {
    assert_observes("unrelated-sender", &["R5"], "clock", "continued");
}

#[test]
fn a_resumed_queue_that_continues_the_clock_fails_r6() {
    assert_observes("resumed-queue", &["R6"], "clock", "continued");
}

#[test]
fn a_run_started_by_hand_that_continues_the_clock_fails_r7() {
    assert_observes("started-run", &["R7"], "clock", "continued");
}

#[test]
fn anchors_that_do_not_chain_fail_r10() {
    assert_observes("anchor-chain", &["R10"], "clock", "other");
}

#[test]
fn a_sender_that_is_not_stored_fails_every_row_that_an_agent_sends() {
    assert_observes("stored-sender", &["R1", "R2", "R3", "R4", "R5", "R6", "R7", "R11"], "sender", Value::Null);
}

#[test]
fn a_steer_that_never_reaches_the_provider_fails_r1() {
    assert_blames("steer", &["R1"], "to reach T");
}

#[test]
fn a_restart_that_makes_no_new_attempt_fails_r11() {
    assert_observes("restart", &["R11"], "attempts", ["initial: running"]);
}

#[test]
fn a_wrong_anchor_in_the_shell_row_fails_every_row_that_continues() {
    assert_blames("shell-row", CONTINUING, "shell: expected");
}

#[test]
fn a_wrong_anchor_in_the_threads_stream_fails_every_row_that_continues() {
    assert_blames("thread-stream", CONTINUING, "stream: expected");
}

#[test]
fn a_background_shell_that_is_not_listed_fails_restart_shell() {
    assert_observes("background-listing", &["restart-shell"], "ended.background", Value::Array(Vec::new()));
}

#[test]
fn a_missing_restart_note_fails_restart_shell() {
    assert_observes("restart-note", &["restart-shell"], "next.prompt", "Is the shell still running?");
}

#[test]
fn a_message_lost_in_only_some_orders_escapes_the_matrix() {
    assert_fails_exactly("queued-child-message", &[]);
}

#[test]
fn a_message_lost_in_only_some_orders_fails_send_race() {
    let (code, results) = run_breaking("queued-child-message", &["send-race"]);
    assert_eq!((code, ids_with(&results, "fail")), (1, vec!["send-race"]));
    assert_eq!(row(&results, "send-race")["observed"]["child.received"], 0, "{results:#}");
}
