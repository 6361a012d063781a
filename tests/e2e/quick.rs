//! `--quick`.

use crate::{
    reports::REPORTS,
    support::{Sandbox, assert_has},
};

#[test]
fn a_wait_for_what_never_comes_ends_at_rest_and_every_report_says_how() {
    let sandbox = Sandbox::new();
    let (code, row) = sandbox.own_row("- start: T\n- finish: T\n- wake: T", &["--quick", "--timeout", "1h"]);
    assert_eq!((code, row["observed"]["wake"].as_str()), (1, Some("never")));
    assert_has(row["rerun"].as_str().unwrap(), &["--quick"]);
    REPORTS.iter().for_each(|report| assert_has(&sandbox.read(&format!("out/{report}")), &["Quick: a wait ended"]));
}

#[test]
fn a_script_that_is_still_playing_is_waited_for() {
    let steps = "- start: T\n- play: {thread: T, detach: true, steps: [sleep: 3s, fail: server]}\n- idle: T\n\
        - expect: {thread: T, statuses: [failed]}";
    let (code, row) = Sandbox::new().own_row(steps, &["--quick"]);
    assert_eq!(code, 0, "{}", row["reason"]);
}
