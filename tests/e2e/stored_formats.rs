//! Files as released versions wrote them. They are never edited: each must open in every later release.

use crate::support::{Finished, Sandbox, repository};

#[test]
fn scripts_rules_and_scenarios_of_format_1_still_open() {
    let folder = repository("tests/formats/1/files");
    let finished = Sandbox::new().run(&["check", folder.to_str().unwrap()]);
    assert_eq!((finished.code, finished.stdout.lines().count()), (Some(0), 3), "{finished:#?}");
}

#[test]
fn a_claude_session_of_format_1_still_resumes_from_xdg_state_home() {
    let sandbox = Sandbox::new();
    sandbox.write("state/understudy/claude/old.json", r#"{"format":1,"session":{"cwd":"/project"}}"#);
    let mut resume = sandbox.command(&["provider", "claude", "--resume", "old", "-p", "hello"]);
    assert_eq!(Finished::of(resume.env("XDG_STATE_HOME", sandbox.path("state"))).stdout, "hello\n");
}
