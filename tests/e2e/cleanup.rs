//! Nothing is left behind, and nothing of the user's is touched.

use std::{
    fs,
    process::{Child, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;

use crate::{
    running::Running,
    support::{BINARY, Finished, Sandbox, ids_with, wait_for},
};

/// Each provider ignores every polite end, and has a shell that does too and whose own child has left its session.
const STUBBORN: &str = r#"
id: stubborn
needs: provider
steps:
- start: T
- play:
    thread: T
    steps:
    - policy: {eof: ignore, sigterm: ignore}
    - shell: {run: "trap '' TERM; (setsid sleep 86400 &); touch \"$HOME/up\"; exec sleep 86400", background: true}
    - shell: until [ -e "$HOME/up" ]; do sleep 0.01; done
"#;

#[test]
fn no_process_is_left_after_a_pass_or_a_failure() {
    for (last_step, code) in
        [("- expect: {thread: T, shells: [alive, gone]}", 0), ("- expect: {thread: T, active: false}", 1)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("stubborn.yaml", format!("{STUBBORN}{last_step}"));
        assert_eq!(sandbox.results(&["run", "stubborn.yaml", "--provider", "all"]).0, code);
        assert_eq!(sandbox.leftovers(), [""; 0]);
    }
}

/// A run in which R0 has finished, and the next row has its shells up and waits for ever.
fn stuck_run(sandbox: &Sandbox) -> Child {
    sandbox.write("stubborn.yaml", format!("{STUBBORN}- release: never"));
    let args = ["run", "R0", "stubborn.yaml", "--jobs", "1", "--timeout", "10m", "--out", "out"];
    let run = sandbox.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("both shells", || sandbox.processes().iter().filter(|command| *command == "sleep 86400").count() == 2);
    run
}

#[test]
fn ctrl_c_leaves_no_process_and_keeps_the_rows_that_had_finished() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let sandbox = Sandbox::new();
        let mut run = stuck_run(&sandbox);
        kill(Pid::from_raw(run.id() as i32), signal).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(130));
        assert_eq!(sandbox.leftovers(), [""; 0]);
        let results: Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
        assert_eq!((ids_with(&results, "pass"), &results["interrupted"]), (vec!["R0"], &Value::Bool(true)));
        crate::incomplete::assert_incomplete(&sandbox, "it was interrupted");
    }
}

#[test]
fn after_sigkill_of_the_runner_the_server_the_fakes_and_their_shells_all_go() {
    let sandbox = Sandbox::new();
    let mut run = stuck_run(&sandbox);
    run.kill().unwrap();
    run.wait().unwrap();
    wait_for("the sweep", || sandbox.leftovers().is_empty());
}

#[test]
fn the_portable_back_end_sees_processes_and_leaves_none() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "stubborn.yaml",
        format!("{STUBBORN}- expect: {{thread: T, providers: [alive], shells: [alive, gone]}}"),
    );
    let mut run =
        sandbox.command(&["run", "stubborn.yaml", "restart", "orphaned-provider", "--provider", "claude,codex"]);
    let finished = Finished::of(run.env("UNDERSTUDY_PORTABLE", "1"));
    assert_eq!((finished.code, sandbox.leftovers()), (Some(0), vec![]), "{finished:#?}");

    // This shell has no variable, so it is known only from having been seen in the family.
    let bare = "- play: {thread: T, steps: [shell: {run: exec env -i sleep 86401, background: true}]}\n- expect: {thread: T, quiet: 1s, active: true}";
    sandbox.write("stubborn.yaml", format!("{STUBBORN}{bare}"));
    let mut run = sandbox.command(&["run", "stubborn.yaml", "--pause-at", &(STUBBORN.lines().count() + 2).to_string()]);
    let mut run = Running::start(&sandbox, run.env("UNDERSTUDY_PORTABLE", "1"));
    run.until("Enter goes on");
    assert!(sandbox.processes().contains(&"sleep 86401".to_owned()));
    run.signal(Signal::SIGKILL);
    wait_for("the sweep", || sandbox.leftovers().is_empty());
}

#[test]
fn two_runs_at_once_in_one_folder_do_not_collide() {
    let sandbox = Sandbox::new();
    let run = || Finished::of(&mut sandbox.command(&["run", "matrix", "restart"]));
    let both = std::thread::scope(|scope| [scope.spawn(run), scope.spawn(run)].map(|run| run.join().unwrap()));
    assert!(both.iter().all(|finished| finished.code == Some(0) && finished.stdout.contains("17 passed")), "{both:#?}");
    let folders = fs::read_dir(sandbox.path("understudy-out")).unwrap().flatten();
    assert_eq!(folders.filter(|folder| folder.path().join("result.json").exists()).count(), 2);
    assert_eq!(sandbox.leftovers(), [""; 0]);
}

#[test]
fn an_out_folder_that_another_run_is_using_is_refused() {
    let sandbox = Sandbox::new();
    let mut run = stuck_run(&sandbox);
    sandbox.run(&["run", "R0", "--out", "out"]).assert_error(2, &["another run"]);
    kill(Pid::from_raw(run.id() as i32), Signal::SIGINT).unwrap();
    run.wait().unwrap();
}

#[test]
fn no_token_is_in_the_journal_the_results_or_the_kept_home() {
    let sandbox = Sandbox::new();
    let spied = sandbox.path("spied").display().to_string();
    // Both wrappers keep what they are given outside the results, and are careless with it inside the home.
    let claude = sandbox.script(
        "spy/claude",
        &format!("echo \"$@\" | tee -a '{spied}' >>\"$HOME/careless\"\ntee -a '{spied}' \"$HOME/careless\" | '{BINARY}' provider claude \"$@\""),
    );
    sandbox.script(
        "t3",
        &format!(
            "ln -sf '{}' ../bin/claude\nline=$(cat)\necho \"$line\" | tee -a '{spied}'\necho \"$line\" | '{BINARY}' __reference after \"$@\"",
            claude.display()
        ),
    );
    let steps = "- start: T\n- start: C\n- send: {from: C, to: T, mode: queue}\n\
        - play: {thread: T, steps: [shell: cat $HOME/careless]}\n- expect: {thread: T, record: [processes]}";
    sandbox.write("leaky.yaml", format!("id: leaky\nsteps:\n{steps}"));
    let (code, results) = sandbox.results(&["run", "leaky.yaml", "--t3", "./t3"]);
    assert_eq!(code, 0, "{}", results["rows"][0]["reason"]);

    let spied = sandbox.read("spied");
    let after = |words| spied.split(words).skip(1).map(|rest| rest.split('"').next().unwrap());
    let tokens: Vec<_> = after("Bearer ").chain(after("desktopBootstrapToken\":\"")).collect();
    assert!(tokens.len() >= 3, "the bootstrap token, and one for each thread: {spied}");
    let files =
        walkdir::WalkDir::new(sandbox.path("out")).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let files: Vec<_> = files.map(|entry| entry.into_path()).collect();
    assert!(
        ["journal.ndjson", "careless", "report.html"].iter().all(|name| files.iter().any(|file| file.ends_with(name)))
    );
    for file in files {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!tokens.iter().any(|token| text.contains(token)), "{} holds a token", file.display());
        assert!(!file.to_string_lossy().contains("secrets"), "{} was kept", file.display());
    }
}

#[test]
fn a_claude_on_the_users_path_or_in_their_login_profile_is_never_started() {
    let sandbox = Sandbox::new();
    let started = sandbox.path("started");
    for decoy in ["on-path/claude", "in-profile/claude"] {
        sandbox.script(decoy, &format!("touch '{}'", started.display()));
    }
    for profile in [".profile", ".bash_profile", ".bashrc"] {
        sandbox.write(profile, format!("export PATH='{}':$PATH\n", sandbox.path("in-profile").display()));
    }
    // It does what a T3 does that has not found its settings: it asks the login shell for PATH, and starts `claude`.
    let find = "PATH=$(\"$SHELL\" -ilc 'printenv PATH' </dev/null 2>/dev/null):$PATH\nclaude --version </dev/null";
    let t3 = sandbox.script("t3", &format!("{find}\nexec '{BINARY}' __reference after \"$@\""));
    let path = format!("{}:{}", sandbox.path("on-path").display(), std::env::var("PATH").unwrap());
    let users = [("PATH", path.as_str()), ("SHELL", "/bin/bash")];

    let finished = Finished::of(sandbox.command(&["run", "R0", "--t3", "./t3", "--out", "out"]).envs(users));
    assert_eq!(finished.code, Some(0), "{finished:#?}");
    assert!(!started.exists());
    assert!(sandbox.read("out/homes/target/shared/server.log").contains("(Claude Code)"), "the fake answered instead");

    Finished::of(std::process::Command::new(t3).env("HOME", sandbox.path("")).envs(users));
    assert!(started.exists(), "in the user's own environment that target does start a decoy");
}

#[test]
fn a_temporary_folder_too_long_for_a_socket_works_and_nothing_is_left() {
    let sandbox = Sandbox::new();
    let long = sandbox.path(&"t".repeat(98));
    fs::create_dir(&long).unwrap();
    let own = "id: own\nsteps: [start: T, play: {thread: T, steps: [shell: 'echo -n $TMPDIR > USED']}]";
    sandbox.write("own.yaml", own.replace("USED", sandbox.path("used").to_str().unwrap()));
    let finished = Finished::of(sandbox.command(&["run", "own.yaml"]).env("TMPDIR", &long));
    assert_eq!(finished.code, Some(0), "{finished:#?}");
    let used = sandbox.read("used");
    assert!(!used.is_empty() && !fs::exists(&used).unwrap(), "{used}");
    assert_eq!(fs::read_dir(long).unwrap().count(), 0);
}
