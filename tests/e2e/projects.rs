//! The projects that a row adds.

use std::{fs, process::Command};

use crate::support::Sandbox;

#[test]
fn each_kind_of_project_is_what_its_thread_works_in() {
    let git = |name: &str, asked: &str| {
        format!("- play: {{thread: {name}, steps: [shell: 'git {asked} >git.txt 2>/dev/null || echo none >git.txt']}}")
    };
    let steps = [
        "- project: {name: P, git: false, files: {sub/a.txt: one}}",
        "- project: {name: Q, commit: false}",
        "- project: {name: R, folder: apps/one}",
        "- start: {name: A, project: P}",
        "- start: {name: B, project: Q}",
        "- start: {name: C, project: R}",
        &git("A", "rev-parse --git-dir"),
        &git("B", "rev-list --all --count"),
        &git("C", "rev-parse --show-prefix"),
        "- expect: {thread: A, file: sub/a.txt, is: one}",
        "- expect: {thread: A, file: README.md, is: null}",
        r#"- expect: {thread: A, file: git.txt, is: "none\n"}"#,
        r#"- expect: {thread: B, file: git.txt, is: "0\n"}"#,
        r#"- expect: {thread: C, file: git.txt, is: "apps/one/\n"}"#,
        "- expect: {thread: C, value: '[thread.projectId, requests[0].params.cwd]', is: [$R, $R.folder]}",
    ];
    let (code, row) = Sandbox::new().own_row(&steps.join("\n"), &["--strict"]);
    assert_eq!(code, 0, "{}", row["reason"]);
}

#[test]
fn a_project_without_git_is_never_inside_somebody_elses_repository() {
    let sandbox = Sandbox::new();
    assert!(Command::new("git").args(["init", "--quiet"]).current_dir(sandbox.path("")).status().unwrap().success());
    let (code, row) = sandbox.own_row("- project: {name: P, git: false}\n- start: {name: T, project: P}", &[]);
    assert!(code == 3 && row["reason"].as_str().unwrap().contains("TMPDIR in no repository"), "{row}");
}

#[test]
fn a_path_that_leaves_the_project_is_refused_before_a_server_starts() {
    let sandbox = Sandbox::new();
    for wrong in ["files: {../a.txt: one}", "files: {/tmp/a.txt: one}", "folder: ../up", "files: {.git/config: one}"] {
        sandbox.write("own.yaml", format!("id: own\nsteps:\n- project: {{name: P, {wrong}}}\n"));
        sandbox.run(&["run", "own.yaml", "--out", "out"]).assert_error(2, &["own.yaml:3"]);
        assert!(!fs::exists(sandbox.path("out")).unwrap());
    }
}
