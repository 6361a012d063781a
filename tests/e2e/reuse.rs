//! `compare` reuses a side's rows only while nothing that they depend on has changed.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Command};

use serde_json::{Value, json};

use crate::{
    checkout::ENTRY,
    support::{BINARY, Finished, Sandbox, assert_has},
};

const ROW: &str = "id: own\nsteps:\n- start: T\n- expect: {thread: T, active: true}\n";
const COMPARE: [&str; 9] =
    ["compare", "own.yaml", "R2", "--before", "base", "--after", "branch", "--out", "branch/out"];

fn two_checkouts() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.checkout("base", "before");
    sandbox.checkout("branch", "after");
    sandbox.write("own.yaml", ROW);
    sandbox
}

fn result(command: &mut Command) -> Value {
    let finished = Finished::of(command.arg("--json"));
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"))
}

fn reused_before(sandbox: &Sandbox, flags: &[&str]) -> Value {
    result(sandbox.with_node(&COMPARE).args(flags))["before"]["reused"].take()
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(sandbox.path(".cache/understudy/before")).into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn an_unchanged_side_starts_no_server_gives_the_same_rows_and_says_so() {
    let sandbox = two_checkouts();
    let first = result(&mut sandbox.with_node(&COMPARE));
    sandbox.write("branch/apps/server/src/new.ts", "edit");
    let second = result(&mut sandbox.with_node(&COMPARE));
    assert_eq!((sandbox.starts("base"), sandbox.starts("branch")), (1, 2));
    assert_eq!((&second["before"]["reused"], &second["after"]["reused"]), (&json!(["own", "R2"]), &Value::Null));
    assert_eq!(
        (&second["before"]["rows"], &second["before"]["target"]),
        (&first["before"]["rows"], &first["before"]["target"])
    );
    for report in crate::reports::REPORTS {
        assert_has(&sandbox.read(&format!("branch/out/{report}")), &["Reused: some rows"]);
    }

    assert_has(&Finished::of(&mut sandbox.with_node(&COMPARE)).stdout, &["2 of them reused", "--no-cache"]);
    assert_eq!(
        (sandbox.starts("base"), sandbox.starts("branch")),
        (1, 2),
        "its own results are no change to a checkout"
    );
    assert_eq!(reused_before(&sandbox, &["--no-cache"]), Value::Null);
    assert_eq!((sandbox.starts("base"), sandbox.starts("branch")), (2, 3));
}

#[test]
fn each_change_to_what_the_server_can_load_makes_it_run_again() {
    let sandbox = two_checkouts();
    sandbox.write("linked/index.js", "one");
    sandbox.write("store/node_modules/package/index.js", "one");
    symlink(sandbox.path("linked"), sandbox.path("base/node_modules/linked")).unwrap();
    symlink(sandbox.path("store/node_modules/package"), sandbox.path("base/node_modules/package")).unwrap();
    let write = |path: &str| drop(sandbox.write(path, "two"));
    let changes: [(&str, &dyn Fn()); 11] = [
        ("an untracked file", &|| write("base/packages/shared/new.ts")),
        ("an edit of the same size, with its time set back", &|| {
            let path = sandbox.path("base/packages/shared/new.ts");
            let time = path.metadata().unwrap().modified().unwrap();
            fs::write(&path, "one").unwrap();
            fs::File::open(&path).unwrap().set_modified(time).unwrap();
        }),
        ("a renamed file", &|| fs::rename(sandbox.path("base/packages"), sandbox.path("base/moved")).unwrap()),
        ("a removed file", &|| fs::remove_file(sandbox.path("base/moved/shared/new.ts")).unwrap()),
        ("a hidden file", &|| write("base/.env")),
        ("a dependency", &|| write("base/node_modules/dependency/index.js")),
        ("a linked dependency", &|| write("linked/index.js")),
        ("what a linked one finds beside itself", &|| write("store/node_modules/other/index.js")),
        ("a dependency further up", &|| write("node_modules/above/index.js")),
        ("where a link leads", &|| {
            fs::remove_file(sandbox.path("base/node_modules/linked")).unwrap();
            symlink("dependency", sandbox.path("base/node_modules/linked")).unwrap();
        }),
        ("Node", &|| drop(sandbox.write("bin/node", sandbox.read("bin/node") + "\n"))),
    ];
    assert_eq!(reused_before(&sandbox, &[]), Value::Null);
    for (what, change) in changes {
        assert_eq!(reused_before(&sandbox, &[]), json!(["own", "R2"]), "before {what}");
        change();
        assert_eq!(reused_before(&sandbox, &[]), Value::Null, "after {what}");
    }
}

#[test]
fn a_base_that_has_got_the_fix_no_longer_proves_it() {
    let sandbox = two_checkouts();
    let prove = || Finished::of(sandbox.with_node(&COMPARE).args(["--fixes", "R2"]));
    assert_eq!(prove().code, Some(0));
    sandbox.write(&format!("base/{ENTRY}"), "after");
    prove().assert_error(1, &["pass before and pass after"]);
}

#[test]
fn a_scenario_or_its_attachment_makes_only_its_own_row_run_again() {
    let sandbox = two_checkouts();
    sandbox.write("shot.png", "one");
    reused_before(&sandbox, &[]);
    sandbox.write("own.yaml", format!("{ROW}- send: {{to: T, attach: [shot.png]}}"));
    assert_eq!(reused_before(&sandbox, &[]), json!(["R2"]));
    assert_eq!(reused_before(&sandbox, &[]), json!(["own", "R2"]));
    sandbox.write("shot.png", "two");
    let result = result(&mut sandbox.with_node(&COMPARE));
    assert_eq!((&result["before"]["reused"], &result["before"]["rows"][0]["id"]), (&json!(["R2"]), &json!("own")));
}

#[test]
fn each_flag_the_rules_and_another_understudy_make_it_run_again() {
    let sandbox = two_checkouts();
    let flags = ["--provider=codex", "--strict", "--quick", "--timeout=29s", "--repeat=2", "--seed=1", "--jobs=1"];
    for flag in flags {
        reused_before(&sandbox, &[]);
        assert_eq!(reused_before(&sandbox, &[flag]), Value::Null, "{flag}");
    }
    for reply in ["one", "two"] {
        let rules = sandbox.write("rules.yaml", format!("rules: [{{when: never, steps: [say: {reply}]}}]"));
        assert_eq!(result(sandbox.with_node(&COMPARE).env("UNDERSTUDY_RULES", rules))["before"]["reused"], Value::Null);
    }

    reused_before(&sandbox, &[]);
    assert!(Command::new("cp").arg(BINARY).arg(sandbox.path("other")).status().unwrap().success());
    let (usual, mut other) = (sandbox.with_node(&[]), Command::new(sandbox.path("other")));
    other.current_dir(sandbox.path("")).env_clear().envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
    assert_eq!(result(other.args(COMPARE))["before"]["reused"], Value::Null);
}

#[test]
fn a_damaged_entry_is_run_afresh() {
    let sandbox = two_checkouts();
    let damages: [fn(String) -> String; 3] = [
        |_| String::new(),
        |text| text[..text.len() / 2].to_owned(),
        |text| text.replace("\"verdict\":\"", "\"verdict\": \""),
    ];
    reused_before(&sandbox, &[]);
    for damage in damages {
        assert_eq!(entries(&sandbox).len(), 2);
        entries(&sandbox).iter().for_each(|file| fs::write(file, damage(fs::read_to_string(file).unwrap())).unwrap());
        assert_eq!(reused_before(&sandbox, &[]), Value::Null);
    }
}

#[test]
fn one_checkout_on_both_sides_runs_twice_and_a_row_that_broke_is_not_kept() {
    let sandbox = two_checkouts();
    result(&mut sandbox.with_node(&["compare", "R0", "--before", "branch", "--after", "branch"]));
    assert_eq!(sandbox.starts("branch"), 2);

    sandbox.write("own.yaml", format!("{ROW}- play: {{thread: T, steps: [stream: drop]}}"));
    assert_eq!(result(&mut sandbox.with_node(&COMPARE))["before"]["rows"][0]["verdict"], "error");
    assert_eq!(reused_before(&sandbox, &[]), json!(["R2"]));
}
