//! What `--attach` refuses. `tests/t3/loop.test.mjs` drives a real server with it, since the reference issues no session.

use crate::support::{Finished, Sandbox};

fn attach(sandbox: &Sandbox, row: &str, address: &str) -> Finished {
    sandbox.run(&["run", row, "--t3", "builtin:after", "--attach", address, "--home", "home", "--out", "out"])
}

fn registered() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["register", "--home", "home", "--hub", "hub"]).code, Some(0));
    sandbox
}

#[test]
fn an_address_that_is_not_loopback_is_refused_before_anything_starts() {
    let sandbox = registered();
    attach(&sandbox, "R0", "http://t3.invalid:3773").assert_error(2, &["t3.invalid", "not a loopback address"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_row_that_needs_a_server_of_its_own_or_reaches_past_its_threads_is_refused() {
    let sandbox = registered();
    attach(&sandbox, "restart-shell", "localhost:1").assert_error(2, &["restart-shell", "a server of its own"]);
    sandbox.write("own.yaml", "id: own\nsteps:\n- command: {type: thread.delete, with: {threadId: theirs}}\n- start: T\n- expect: {thread: T, active: true}");
    attach(&sandbox, "own.yaml", "localhost:1").assert_error(2, &["thread.delete", "more than the row's own threads"]);
}

#[test]
fn a_home_whose_fakes_have_no_hub_or_are_another_build_is_refused_with_the_command_that_mends_it() {
    let (sandbox, mend) = (registered(), ["understudy register --home home --hub"]);
    std::fs::remove_file(sandbox.path("home/understudy/claude")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", sandbox.path("home/understudy/claude")).unwrap();
    attach(&sandbox, "R0", "localhost:1").assert_error(2, &mend);
    sandbox.run(&["register", "--home", "home"]);
    attach(&sandbox, "R0", "localhost:1").assert_error(2, &mend);
}

#[test]
fn a_target_that_issues_no_session_is_named_and_the_home_is_left_as_it_was() {
    let sandbox = registered();
    sandbox.write("home/userdata/secrets/key", "theirs");
    attach(&sandbox, "R0", "localhost:1").assert_error(3, &["issued no session"]);
    assert_eq!((sandbox.read("home/userdata/secrets/key"), sandbox.leftovers()), ("theirs".into(), vec![]));
}
