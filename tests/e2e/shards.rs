//! `--shard`, and the merging of shards by `report`.

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox, assert_has, repository};

const SIDES: [&str; 4] = ["--before", "builtin:before", "--after", "builtin:after"];

fn shard(sandbox: &Sandbox, args: &[&str], part: &str, out: &str) -> Option<i32> {
    Finished::of(sandbox.with_node(args).args(["--shard", part, "--out", out])).code
}

fn stored(sandbox: &Sandbox, folder: &str) -> Value {
    serde_json::from_str(&sandbox.read(&format!("{folder}/result.json"))).unwrap()
}

/// A result without what differs between two whole runs. Some checks compare times, and `observed` has the other values.
fn lasting(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(lasting).collect(),
        Value::Object(fields) => {
            let lasts = |(name, _): &(String, _)| {
                !["seconds", "startup_seconds", "evidence", "history", "expected", "saw"].contains(&&**name)
            };
            fields.into_iter().filter(lasts).map(|(name, field)| (name, lasting(field))).collect()
        }
        other => other,
    }
}

#[test]
fn two_shards_merged_equal_one_whole_run() {
    let compare =
        [&["compare", "R2", "R0", "R3", "R5", "send-race", "--fixes", "R2,R3", "--changed", "R2,R3"], &SIDES[..]]
            .concat();
    let run = ["run", "R0", "R2", "R1", "--t3", "builtin:before", "--provider", "claude,codex"];
    for (args, codes) in [(&compare[..], [0, 0, 0]), (&run, [0, 1, 1])] {
        let sandbox = Sandbox::new();
        let (code, whole) = sandbox.results(args);
        let parts = [shard(&sandbox, args, "1/2", "one"), shard(&sandbox, args, "2/2", "two")];
        assert_has(&sandbox.read("two/report.md"), &["shard 2/2: ", "one part of a run"]);
        let merged = sandbox.run(&["report", "two", "one", "--out", "merged"]);
        assert_eq!([parts[0], parts[1], merged.code], codes.map(Some), "{merged:#?}");
        assert_eq!((merged.code, lasting(stored(&sandbox, "merged"))), (Some(code), lasting(whole)));
    }
}

#[test]
fn what_no_shard_can_judge_fails_the_merge() {
    let (sandbox, lacking) = (Sandbox::new(), repository("tests/cases/worktree-handoff.yaml"));
    let args = ["run", lacking.to_str().unwrap()];
    assert_eq!([shard(&sandbox, &args, "1/2", "one"), shard(&sandbox, &args, "2/2", "two")], [Some(0); 2]);
    assert_eq!(sandbox.run(&["report", "two", "one", "--out", "merged"]).code, Some(1), "no row passed");
    assert_eq!(stored(&sandbox, "merged")["target"]["version"], "after");

    let mut cut = stored(&sandbox, "two");
    (cut["interrupted"], cut["incomplete"]) = (json!(true), json!("it was interrupted"));
    sandbox.write("two/result.json", cut.to_string());
    assert_eq!(sandbox.run(&["report", "one", "two", "--out", "merged"]).code, Some(130));
}

#[test]
fn a_merge_is_refused_unless_it_has_each_shard_of_one_run_once() {
    let sandbox = Sandbox::new();
    ["here", "there", "edited"].iter().for_each(|name| sandbox.checkout(name, "after"));
    sandbox.write("edited/packages/uncommitted.ts", "edit");
    let on = |target| ["run", "R0", "R1", "--t3", target];
    shard(&sandbox, &on("here"), "1/2", "one");
    let compare = [&["compare", "R0", "R1"], &SIDES[..]].concat();
    for (args, part, why) in [
        (&on("here")[..], "1/2", "shard 1/2 is there twice"),
        (&on("edited"), "2/2", "from different builds"),
        (&on("builtin:after"), "2/2", "from different builds"),
        (&on("here"), "2/3", "numbers of shards"),
        (&["run", "R0", "R5", "--t3", "here"], "2/2", "different scenarios"),
        (&["run", "R0", "R1", "--t3", "here", "--quick"], "2/2", "flags"),
        (&compare, "2/2", "different commands"),
        (&["explore", "--walks", "1"], "2/2", "different commands"),
    ] {
        shard(&sandbox, args, part, "two");
        sandbox.run(&["report", "one", "two", "--out", "merged"]).assert_error(2, &[why]);
    }
    sandbox.run(&["report", "one", "--out", "merged"]).assert_error(2, &["shard 2/2 is missing"]);
    sandbox.results(&["run", "R1"]);
    sandbox.run(&["report", "one", "out"]).assert_error(2, &["out is not from a run with --shard"]);
    assert!(!sandbox.path("merged").exists());

    shard(&sandbox, &on("there"), "2/2", "two");
    sandbox.run(&["report", "one", "two", "--out", "./two"]).assert_error(2, &["would replace the shard"]);
    assert_eq!(sandbox.run(&["report", "one", "two"]).code, Some(0), "the same source in another folder");
    for part in ["0/2", "3/2", "2", "1/0"] {
        sandbox.run(&["run", "--shard", part]).assert_error(2, &["give I/N"]);
    }
}

#[test]
fn the_shards_of_a_search_make_its_walks_and_give_each_finding_once() {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", "invariants: [{name: one-run, value: 'size(runs) < 2'}]");
    let args = ["explore", "--walks", "7", "--invariants", "own.yaml"];
    let (_, whole) = sandbox.results(&args);
    assert_eq!([shard(&sandbox, &args, "1/2", "one"), shard(&sandbox, &args, "2/2", "two")], [Some(1); 2]);
    assert_eq!(sandbox.run(&["report", "one", "two", "--out", "merged"]).code, Some(1));
    let merged = stored(&sandbox, "merged");
    assert_eq!(
        (&merged["walks"], &merged["coverage"]["operations"]["reached"]),
        (&json!(7), &whole["coverage"]["operations"]["reached"])
    );
    assert_eq!(merged["findings"].as_array().unwrap().iter().filter(|finding| finding["id"] == "one-run").count(), 1);
    assert_eq!(sandbox.run(&["run", "merged/findings/1.yaml"]).code, Some(1));
}
