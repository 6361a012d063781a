//! `--pause` and `--pause-at`.

use std::net::TcpStream;

use nix::sys::signal::Signal;

use crate::{
    running::Running,
    support::{Sandbox, assert_has, wait_for},
};

const ROW: &str = "id: own
steps:
- start: T
- play: {thread: T, steps: [shell: {run: sleep 86400, background: true}]}
- send: {to: T, as: second}
- expect: {run: second, status: running}
- finish: T
- expect: {thread: T, at: end, active: true}
";
const PAUSED: &str = "Enter goes on";

fn paused(sandbox: &Sandbox, flags: &[&str]) -> (Running, String) {
    sandbox.write("own.yaml", ROW);
    let mut run = Running::start(sandbox, sandbox.command(&["run", "own.yaml"]).args(flags));
    let said = run.until(PAUSED);
    (run, said)
}

#[test]
fn at_the_first_failure_the_server_and_the_held_turn_stay_until_enter() {
    let sandbox = Sandbox::new();
    let (mut run, said) = paused(&sandbox, &["--pause"]);
    assert_has(&said, &["Paused: own, after line 6", "saw \"queued\"", "the reference has no interface"]);
    let after = |words: &str| said.split(words).nth(1).unwrap().split([',', '\n']).next().unwrap();
    TcpStream::connect(after("http://")).unwrap();
    let server = procfs::process::Process::new(after("inspect -p ").parse().unwrap()).unwrap();
    assert_eq!(server.cmdline().unwrap()[1], "__reference");
    wait_for("the shell", || sandbox.processes().contains(&"sleep 86400".to_owned()));

    run.enter();
    let rest = run.until("Report:");
    assert!(rest.contains("end.active=true") && !rest.contains(PAUSED), "{rest}");
    assert_eq!((run.code(), sandbox.leftovers()), (Some(1), vec![]));
}

#[test]
fn a_step_is_named_by_its_line_or_by_a_name_that_it_gives() {
    for (step, line) in [("4", "line 4"), ("T", "line 3"), ("second", "line 5"), ("end", "line 8")] {
        assert_has(&paused(&Sandbox::new(), &["--pause-at", step]).1, &[&format!("after {line}")]);
    }
    Sandbox::new().run(&["run", "R0", "--pause-at", "nowhere"]).assert_error(2, &["--pause-at", "`nowhere`"]);
    assert_eq!(Sandbox::new().run(&["run", "R0", "--pause"]).code, Some(0));
}

#[test]
fn no_way_of_leaving_leaves_a_process() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGKILL] {
        let sandbox = Sandbox::new();
        let code = paused(&sandbox, &["--pause"]).0.signal(signal);
        assert_eq!(code, (signal != Signal::SIGKILL).then_some(130));
        wait_for("the sweep", || sandbox.leftovers().is_empty());
    }
}
