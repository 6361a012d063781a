//! The Rust API, used as another crate uses it.

use std::{env, fs, os::unix::fs::symlink, path::Path, process::Command, time::Duration};

use understudy::{Builder, Clock, Delivery, ErrorKind, Message, Mode, PlayState, Provider, Signal, Status, Understudy};

use crate::support::{BINARY, Finished, Sandbox};

type Test = understudy::Result<()>;

fn builder() -> Builder {
    Understudy::builder().binary(BINARY)
}

async fn statuses(t3: &Understudy, thread: &str) -> Vec<Status> {
    t3.observe(thread).await.unwrap().runs.iter().map(|run| run.status).collect()
}

#[tokio::test]
async fn the_target_and_the_provider_are_the_ones_chosen() -> Test {
    for (target, provider, name, clock) in [
        ("builtin:after", Provider::Codex, "codex", Clock::Continued),
        ("builtin:before", Provider::Opencode, "opencode", Clock::Reset),
    ] {
        let t3 = builder().target(target).provider(provider).launch().await?;
        t3.start("T").await?;
        t3.start("C").await?;
        let sent = t3.send(Message::to("T").from("C").mode(Mode::Queue).text("hello")).await?;
        t3.finish("T").await?;

        let run = &t3.observe("T").await?.runs[1];
        assert_eq!((&run.id, run.clock, run.prompt.as_deref()), (&sent.run_id, Some(clock), Some("hello")));
        let journal = fs::read_to_string(t3.home().join("journal.ndjson")).unwrap();
        assert!(journal.contains(&format!(r#""provider":"{name}""#)));
    }
    Ok(())
}

#[tokio::test]
async fn a_script_reports_each_step_and_can_wait_at_a_gate() -> Test {
    let t3 = builder().launch().await?;
    t3.start("T").await?;
    let played = t3.play("T", "- shell: echo out; exit 3\n- call: {tool: t3_thread_list}").await?;
    assert_eq!(played.state, PlayState::Done);
    assert!(played.outputs[0].failed && played.outputs[0].text.contains("out"), "{played:?}");
    assert!(!played.outputs[1].failed && played.outputs[1].text.contains(&t3.observe("T").await?.id), "{played:?}");

    assert_eq!(t3.play("T", "- gate: here").await?.state, PlayState::Playing);
    t3.release("here").await?;
    assert_eq!(t3.send(Message::to("T").mode(Mode::Steer).text("steered")).await?.delivery, Delivery::Steered);
    t3.finish("T").await?;
    assert_eq!(t3.observe("T").await?.reply.as_deref(), Some("steered"));
    Ok(())
}

#[tokio::test]
async fn a_childs_end_wakes_its_parent() -> Test {
    let t3 = builder().launch().await?;
    t3.start("T").await?;
    t3.delegate("T", "K").await?;
    t3.finish("T").await?;
    t3.finish("K").await?;
    let woken = t3.wake("T").await?;

    let parent = t3.observe("T").await?;
    assert_eq!((parent.children, &parent.runs[1].id, parent.runs[1].status), (1, &woken, Status::Running));
    Ok(())
}

#[tokio::test]
async fn a_stopped_thread_keeps_its_queue_until_it_is_resumed_or_a_run_is_started() -> Test {
    use Status::{Interrupted, Queued, Running};
    let t3 = builder().launch().await?;
    t3.start("T").await?;
    t3.send(Message::to("T")).await?;
    let third = t3.send(Message::to("T")).await?;
    t3.stop("T").await?;
    assert_eq!(statuses(&t3, "T").await, [Interrupted, Queued, Queued]);
    t3.start_queued(&third.run_id).await?;
    assert_eq!(statuses(&t3, "T").await, [Interrupted, Queued, Running]);
    t3.stop("T").await?;
    t3.resume("T").await?;
    assert_eq!(statuses(&t3, "T").await, [Interrupted, Running, Interrupted]);
    Ok(())
}

#[tokio::test]
async fn with_the_setting_a_turn_cut_by_a_restart_is_continued() -> Test {
    for signal in [Signal::Term, Signal::Kill] {
        let t3 = builder().settings("continueThreadsAfterServerUpdate: true").launch().await?;
        t3.start("T").await?;
        t3.restart(signal).await?;
        t3.wake("T").await?;
        assert_eq!(t3.observe("T").await?.runs[1].clock, Some(Clock::Continued));
    }
    Ok(())
}

#[tokio::test]
async fn an_error_has_a_kind_and_names_its_cause() -> Test {
    #[track_caller]
    fn check(error: understudy::Error, kind: ErrorKind, words: &str) {
        assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    }
    check(builder().settings("- a list").launch().await.unwrap_err(), ErrorKind::Invalid, "the settings, line 1");
    check(builder().target("/bin/false").launch().await.unwrap_err(), ErrorKind::Target, "exited with code 1");
    check(builder().timeout(Duration::ZERO).launch().await.unwrap_err(), ErrorKind::Target, "not up after 0s");

    let t3 = builder().launch().await?;
    t3.start("Target").await?;
    check(t3.finish("Traget").await.unwrap_err(), ErrorKind::Invalid, "did you mean `Target`?");
    check(t3.play("Target", "- say: a\n- shel: ls").await.unwrap_err(), ErrorKind::Invalid, "line 2");

    t3.start("Idle").await?;
    t3.finish("Idle").await?;
    let refusal = t3.send(Message::to("Idle").from("Target").mode(Mode::Steer)).await.unwrap_err();
    assert_eq!((refusal.kind(), refusal.code()), (ErrorKind::Refused, Some("thread_not_sendable")));
    Ok(())
}

/// Runs `launch_and_drop` in a process with this environment, since a test cannot safely change its own.
fn in_a_process(sandbox: &Sandbox, variables: &[(&str, &Path)]) -> Finished {
    let mut test = Command::new(env::current_exe().unwrap());
    test.args(["--ignored", "--exact", "api::launch_and_drop", "--nocapture"]).current_dir(sandbox.path(""));
    fs::create_dir_all(sandbox.path("bin")).unwrap();
    let _ = symlink(which::which("git").unwrap(), sandbox.path("bin/git"));
    test.env_clear().env("TMPDIR", sandbox.path("tmp")).env("PATH", sandbox.path("bin"));
    Finished::of(test.envs(variables.iter().copied()))
}

#[tokio::test]
#[ignore = "other tests run it, each in an environment of its own"]
async fn launch_and_drop() -> Test {
    let given = env::var_os("GIVEN").into_iter().fold(Understudy::builder(), Builder::binary);
    let t3 = given.launch().await?;
    t3.start("T").await?;
    let played = t3.play("T", "- shell: {run: trap '' TERM; sleep 500, background: true}").await?;
    assert_eq!(played.state, PlayState::Done);
    assert!(env::var_os("PANIC").is_none(), "asked to panic");
    Ok(())
}

#[track_caller]
fn assert_launched(finished: &Finished) {
    assert!(finished.code == Some(0) && finished.stdout.contains("1 passed"), "{finished:#?}");
}

#[test]
fn the_binary_is_the_one_given_else_the_variables_else_the_one_on_path() {
    let (sandbox, real) = (Sandbox::new(), Path::new(BINARY));
    in_a_process(&sandbox, &[]).assert_error(101, &["no understudy on PATH", "cargo install", "UNDERSTUDY_BIN"]);

    let old = sandbox.script("bin/understudy", "echo understudy 0.0.1");
    symlink(real, sandbox.path("relative")).unwrap();
    assert_launched(&in_a_process(&sandbox, &[("GIVEN", real), ("UNDERSTUDY_BIN", &old)]));
    assert_launched(&in_a_process(&sandbox, &[("UNDERSTUDY_BIN", Path::new("relative"))]));

    fs::rename(sandbox.path("relative"), old).unwrap();
    assert_launched(&in_a_process(&sandbox, &[("UNDERSTUDY_BIN", Path::new(""))]));
    in_a_process(&sandbox, &[("UNDERSTUDY_BIN", Path::new("absent"))])
        .assert_error(101, &["absent (from UNDERSTUDY_BIN) cannot be run"]);
}

#[test]
fn a_binary_of_another_version_is_refused_with_both_versions() {
    let (sandbox, ours) = (Sandbox::new(), env!("CARGO_PKG_VERSION"));
    let other = sandbox.script("other", &format!("echo understudy {ours}1"));
    in_a_process(&sandbox, &[("GIVEN", &other), ("UNDERSTUDY_BIN", Path::new(BINARY))])
        .assert_error(101, &[&format!("is `understudy {ours}1`, but this crate needs understudy {ours}:")]);
}

#[test]
fn dropping_it_leaves_no_process_and_no_folder_even_after_a_panic() {
    let (sandbox, given) = (Sandbox::new(), ("GIVEN", Path::new(BINARY)));
    assert_launched(&in_a_process(&sandbox, &[given]));
    assert_eq!(sandbox.leftovers(), [""; 0]);

    in_a_process(&sandbox, &[given, ("PANIC", Path::new("1"))]).assert_error(101, &["asked to panic"]);
    assert_eq!(sandbox.leftovers(), [""; 0]);
}

#[tokio::test]
async fn drop_returns_only_once_the_processes_have_gone() -> Test {
    let t3 = builder().launch().await?;
    t3.start("T").await?;
    let played = t3.play("T", "- shell: trap '' TERM; sleep 500 >/dev/null 2>&1 & echo $!").await?;
    let (orphan, home) = (Path::new("/proc").join(played.outputs[0].text.trim()), t3.home().to_owned());
    assert!(orphan.join("stat").exists() && home.exists());
    drop(t3);
    assert!(!orphan.exists() && !home.exists());
    Ok(())
}
