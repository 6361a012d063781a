//! What a reader is told besides the verdict, and where a row runs.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::{
    reports::REPORTS,
    support::{Finished, Sandbox, assert_has, ids_with},
};

#[test]
fn a_call_that_the_target_refused_shows_everywhere_in_its_own_words() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "own.yaml",
        "id: own\nsteps: [start: T, play: {thread: T, steps: [call: {tool: task_status, args: {taskId: nowhere}}]}]",
    );
    let finished = sandbox.run(&["run", "own.yaml", "--out", "out"]);
    for text in REPORTS.map(|name| sandbox.read(&format!("out/{name}"))).into_iter().chain([finished.stdout]) {
        assert_has(&text, &["task_status was refused to T: task_not_found", "has no task nowhere"]);
    }

    let (code, row) = sandbox.own_row("- start: T\n- call: {from: T, tool: task_status, args: {taskId: nowhere}}", &[]);
    assert_eq!(code, 1);
    assert_has(row["reason"].as_str().unwrap(), &["line 4", "has no task nowhere"]);
}

#[test]
fn no_file_in_a_folder_is_skipped_in_silence() {
    let sandbox = Sandbox::new();
    for name in
        ["rows/a.yaml", "rows/B.YML", "rows/c.yaml.txt", "rows/.d.yaml", "rows/.hidden/e.yaml", "elsewhere/f.yaml"]
    {
        sandbox.write(name, format!("id: {}\nsteps: [start: T]", name.replace(['/', '.'], "-")));
    }
    symlink("../elsewhere", sandbox.path("rows/linked")).unwrap();
    let finished = sandbox.run(&["run", "rows", "--json", "--out", "out"]);
    let results = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(ids_with(&results, "pass"), ["rows-B-YML", "rows-a-yaml", "elsewhere-f-yaml"]);
    finished.assert_error(0, &["skipped rows/c.yaml.txt", "skipped rows/.d.yaml", "skipped rows/.hidden"]);

    symlink("gone.yaml", sandbox.path("rows/broken.yaml")).unwrap();
    sandbox.run(&["run", "rows"]).assert_error(2, &["rows/broken.yaml"]);
}

#[test]
fn the_rerun_command_has_what_the_failure_needed() {
    let sandbox = Sandbox::new();
    sandbox.write("my rules.yaml", "rules: [{when: '.', steps: [say: By the rule.]}]");
    sandbox.write("own.yaml", "id: own\nsteps: [start: T, finish: T, expect: {thread: T, reply: First}]");
    let mut command = sandbox.command(&["run", "own.yaml", "--strict", "--timeout", "90s", "--provider", "codex"]);
    let finished = Finished::of(command.env("UNDERSTUDY_RULES", "my rules.yaml"));
    let flags = "--t3 builtin:after --provider codex --strict --timeout '1m 30s'";
    assert_has(
        &finished.stdout,
        &[&format!("rerun: UNDERSTUDY_RULES='my rules.yaml' understudy run own.yaml {flags}\n")],
    );
}

#[test]
fn the_table_names_the_provider_that_really_ran() {
    let sandbox = Sandbox::new();
    let finished = sandbox.run(&["run", "stream-drop", "R11", "--out", "out"]);
    assert_has(&finished.stdout, &["stream-drop  opencode      pass", "R11          codex+claude  pass"]);
    assert_has(&sandbox.read("out/report.md"), &["stream-drop on opencode", "R11 on codex and claude"]);
}

#[test]
fn each_row_has_a_project_of_its_own_on_a_branch_with_a_committed_file() {
    let sandbox = Sandbox::new();
    let look = "git branch --show-current >../seen-$ID; git ls-tree --name-only HEAD >>../seen-$ID; ls >>../seen-$ID; touch $ID";
    for id in ["a", "b"] {
        let steps = json!([{"start": "T"}, {"play": {"thread": "T", "steps": [{"shell": look.replace("$ID", id)}]}}]);
        sandbox.write(&format!("{id}.yaml"), json!({"id": id, "steps": steps}).to_string());
    }
    assert_eq!(sandbox.results(&["run", "a.yaml", "b.yaml", "--jobs", "1"]).0, 0);
    assert_eq!(sandbox.read("out/homes/target/shared/projects/seen-b"), "main\nREADME.md\nREADME.md\n");
}
