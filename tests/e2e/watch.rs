//! `--watch`.

use nix::sys::signal::Signal;

use crate::{
    checkout::ENTRY,
    running::Running,
    support::{Sandbox, assert_has, wait_for},
};

const WATCHING: &str = "Watching for a save";

fn row(is_active: &str) -> String {
    format!("id: own\nsteps:\n- start: T\n- expect: {{thread: T, active: {is_active}}}\n")
}

#[test]
fn a_saved_scenario_runs_on_the_warm_server_and_saved_source_on_a_new_one() {
    let sandbox = Sandbox::new();
    sandbox.checkout("branch", "before");
    sandbox.write("branch/rows/own.yaml", row("true"));
    let args = ["run", "branch/rows", "R2", "--t3", "branch", "--watch", "--out", "branch/out"];
    let mut watch = Running::start(&sandbox, &mut sandbox.with_node(&args));
    assert_has(&watch.until(WATCHING), &["1 passed, 1 failed"]);

    sandbox.write("branch/rows/own.yaml", row("false"));
    assert_has(&watch.until(WATCHING), &["0 passed, 2 failed"]);
    sandbox.write("branch/rows/new.yaml", row("true").replace("own", "new"));
    assert_has(&watch.until(WATCHING), &["1 passed, 2 failed"]);
    assert_eq!(sandbox.starts("branch"), 1);

    sandbox.write(&format!("branch/{ENTRY}"), "after");
    assert_has(&watch.until(WATCHING), &["2 passed, 1 failed"]);
    sandbox.write("branch/node_modules/installed/index.js", "one");
    watch.until(WATCHING);
    assert_eq!(sandbox.starts("branch"), 3);
    assert_has(&sandbox.read("branch/out/report.md"), &["1 of 3 rows failed"]);
    assert_eq!((watch.signal(Signal::SIGINT), sandbox.leftovers()), (Some(130), vec![]));
}

#[test]
fn a_broken_scenario_or_server_is_shown_leaves_no_old_report_and_watching_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.checkout("branch", "after");
    sandbox.write("rows/own.yaml", row("maybe"));
    let args = ["run", "rows/own.yaml", "--t3", "branch", "--watch", "--out", "out"];
    let mut watch = Running::start(&sandbox, &mut sandbox.with_node(&args));
    assert_has(&watch.until(WATCHING), &["error: rows/own.yaml:4"]);
    sandbox.write("rows/own.yaml", row("true"));
    assert_has(&watch.until(WATCHING), &["1 passed"]);

    sandbox.write(&format!("branch/{ENTRY}"), "no such version");
    assert_has(&watch.until(WATCHING), &["before it was up"]);
    assert!(!sandbox.path("out/report.md").exists());
    sandbox.write(&format!("branch/{ENTRY}"), "after");
    assert_has(&watch.until(WATCHING), &["1 passed"]);

    sandbox.write("rows/own.yaml", row("true") + "- send: {to: T, attach: [shot.png]}");
    assert_has(&watch.until(WATCHING), &["cannot read the attachment shot.png"]);
    sandbox.write("rows/shot.png", "one");
    assert_has(&watch.until(WATCHING), &["unsupported"]);
}

#[test]
fn a_save_cuts_a_round_short_and_a_comparison_does_not_run_its_base_again() {
    let sandbox = Sandbox::new();
    sandbox.checkout("base", "before");
    sandbox.checkout("branch", "before");
    sandbox.write("own.yaml", row("true") + "- play: {thread: T, steps: [shell: sleep 86400]}");
    let args = ["compare", "own.yaml", "R2", "--before", "base", "--after", "branch", "--watch", "--timeout", "10m"];
    let mut watch = Running::start(&sandbox, &mut sandbox.with_node(&args));
    wait_for("the shell", || sandbox.processes().contains(&"sleep 86400".to_owned()));
    sandbox.write("own.yaml", row("true"));
    let round = watch.until(WATCHING);
    assert!(round.contains("Changed: nothing") && !round.contains("Incomplete"), "{round}");

    sandbox.write(&format!("branch/{ENTRY}"), "after");
    assert_has(&watch.until(WATCHING), &["Changed: R2", "2 of them reused"]);
    assert_eq!((sandbox.starts("base"), sandbox.starts("branch")), (1, 2));
}

#[test]
fn no_way_of_leaving_leaves_a_process() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let sandbox = Sandbox::new();
        let mut watch = Running::start(&sandbox, &mut sandbox.command(&["run", "R0", "--provider", "all", "--watch"]));
        watch.until(WATCHING);
        assert!(sandbox.processes().iter().any(|command| command.contains("__reference")));
        watch.signal(signal);
        wait_for("the sweep", || sandbox.leftovers().is_empty());
    }
}
