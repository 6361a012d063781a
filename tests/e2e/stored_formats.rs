//! Files as released versions wrote them. They are never edited: each must open in every later release.

use crate::support::{Finished, Sandbox, assert_has, repository};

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

#[test]
fn the_comparison_and_the_search_of_2611aa1_open_and_their_scenarios_run() {
    for (name, words) in [("compared", "1 row mended"), ("explored", "runs[].workStartedAt added")] {
        let (sandbox, folder) = (Sandbox::new(), repository(&format!("tests/formats/2611aa1/{name}")));
        sandbox.write("out/result.json", std::fs::read(folder.join("result.json")).unwrap());
        assert_eq!(sandbox.run(&["report", "out"]).code, Some(0));
        assert_has(&sandbox.read("out/report.md"), &[words]);
    }
    let finding = repository("tests/formats/2611aa1/explored/findings/1.yaml").display().to_string();
    let sides = ["--before", "builtin:before", "--after", "builtin:after"];
    assert_eq!(Sandbox::new().results(&[&["compare", &finding, "--fixes", "finding-1"], &sides[..]].concat()).0, 0);
}
