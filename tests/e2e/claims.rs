//! `compare --fixes`.

use serde_json::{Value, json};

use crate::{
    reports::{REPORTS, junit, statuses},
    support::{Finished, Sandbox, assert_has, case, repository, row},
};

fn compare(sandbox: &Sandbox, rows: &[&str], [before, after]: [&str; 2], fixes: &str) -> Finished {
    sandbox.run(&[&["compare", "--out", "out", "--before", before, "--after", after, "--fixes", fixes], rows].concat())
}

fn stored(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("out/result.json")).unwrap()
}

/// The exit code, JUnit, the Markdown and the page all give this verdict.
#[track_caller]
fn assert_verdict(sandbox: &Sandbox, finished: &Finished, verdict: &str) {
    let suites = junit(sandbox);
    let all: Vec<_> = suites.as_array().unwrap().iter().flat_map(statuses).collect();
    let of_junit = if all.contains(&"error") { 3 } else { i32::from(all.contains(&"failure")) };
    let code = [("pass", 0), ("fail", 1), ("error", 3)].iter().find(|(word, _)| *word == verdict).unwrap().1;
    assert_eq!((finished.code, of_junit), (Some(code), code), "{finished:#?}");
    for text in [finished.stdout.clone(), sandbox.read("out/report.md"), sandbox.read("out/report.html")] {
        assert_has(&text, &[&format!("Verdict: {verdict}")]);
    }
}

const FIXED: [&str; 2] = ["builtin:before", "builtin:after"];

#[test]
fn a_row_that_fails_before_and_passes_after_is_a_fix_whatever_fails_on_both_sides() {
    let (sandbox, broken) = (Sandbox::new(), repository("tests/cases/still-broken.yaml"));
    let finished = compare(&sandbox, &["R0", "R2", "R3", broken.to_str().unwrap()], FIXED, "R2,R3");
    assert_verdict(&sandbox, &finished, "pass");
    let result = stored(&sandbox);
    let repeats = ["before", "after"].map(|side| row(&result[side], "R2")["repeats"].clone());
    assert_eq!([&repeats[0]["failed_at_check"], &repeats[1]["passed"]], [5, 5]);
    assert_has(&sandbox.read("out/report.md"), &["2 rows mended", "1 still failing"]);
}

#[test]
fn a_row_that_passed_before_still_fails_or_is_unsupported_is_no_fix_in_any_report() {
    let cases = ["still-broken", "worktree-handoff"].map(|name| repository(&format!("tests/cases/{name}.yaml")));
    for (row, id, found) in [
        ("R0", "R0", "pass before and pass after"),
        (cases[0].to_str().unwrap(), "still-broken", "fail before and fail after"),
        (cases[1].to_str().unwrap(), "worktree-handoff", "unsupported before and unsupported after"),
    ] {
        let sandbox = Sandbox::new();
        compare(&sandbox, &["R2", row], FIXED, &format!("R2,{id}")).assert_error(1, &[id, found]);
        REPORTS.iter().for_each(|name| assert_has(&sandbox.read(&format!("out/{name}")), &[found]));
        assert_eq!(statuses(&junit(&sandbox)[1]).last(), Some(&"failure"));
    }
}

#[test]
fn a_fix_that_breaks_something_else_is_refused() {
    let sandbox = Sandbox::new();
    let finished = compare(&sandbox, &["R2", "R9"], ["builtin:before", &sandbox.breaking("user-message")], "R2");
    let result = stored(&sandbox);
    assert_eq!((finished.code, &result["regressions"]), (Some(1), &json!(["R9 on claude"])));
}

#[test]
fn fixes_that_name_no_row_of_the_run_are_refused_before_it() {
    let sandbox = Sandbox::new();
    compare(&sandbox, &["R2"], FIXED, "R3").assert_error(2, &["--fixes", "did you mean `R2`?"]);
    compare(&sandbox, &["R2"], FIXED, "").assert_error(2, &["at least one row"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn play_returns_early_a_claim_that_varies_on_either_side_is_not_proved() {
    // The row passes only after. But one run on one side makes the folder `once`, and gives the other verdict.
    for (side, verdict) in [("before", "it passed 1 of 5 runs before"), ("after", "it passed only 4 of 5 runs after")] {
        let sandbox = Sandbox::new();
        let once = format!(
            "case $PWD in */homes/{side}/*) mkdir '{}' 2>/dev/null && touch odd;; esac; true",
            sandbox.path("once").display()
        );
        let shell = format!(
            "case $PWD in */homes/after/*) touch new;; esac; {once}; if [ -e odd ]; then [ -e new ] && rm new || touch new; fi"
        );
        let steps = json!([{"start": "T"}, {"play": {"thread": "T", "steps": [{"shell": shell}]}}, {"expect": {"thread": "T", "file": "new", "is": ""}}]);
        sandbox.write("own.yaml", json!({"id": "own", "steps": steps}).to_string());
        let finished = compare(&sandbox, &["own.yaml"], FIXED, "own");
        assert_verdict(&sandbox, &finished, "fail");
        assert_has(&finished.stdout, &["Not proved", verdict]);
    }
}

#[test]
fn a_row_that_only_stops_before_is_no_fix() {
    let sandbox = Sandbox::new();
    let finished = compare(&sandbox, &["R1", "--quick"], [&sandbox.breaking("steer"), FIXED[1]], "R1");
    assert_verdict(&sandbox, &finished, "fail");
    assert_has(&finished.stdout, &["a step could not be done and no check failed"]);
}

#[test]
fn play_returns_early_a_mended_row_says_what_is_still_broken_in_it() {
    let sandbox = Sandbox::new();
    let mut result = sandbox.results(&["compare", "R2", "--before", FIXED[0], "--after", FIXED[1], "--fixes", "R2"]).1;
    assert!(!sandbox.read("out/report.md").contains("Still broken"));
    result["after"]["rows"][0]["breaches"] = json!({"no-running-item": "an item is running"});
    sandbox.write("out/result.json", result.to_string());
    assert_eq!(sandbox.run(&["report", "out"]).code, Some(0));
    for name in REPORTS {
        assert_has(&sandbox.read(&format!("out/{name}")), &["Still broken in R2 on claude: no-running-item"]);
    }
}

#[test]
fn strict_counts_beside_a_claim() {
    let (sandbox, lacking) = (Sandbox::new(), case("worktree-handoff"));
    assert_verdict(&sandbox, &compare(&sandbox, &["R2", &lacking], FIXED, "R2"), "pass");
    assert_verdict(&sandbox, &compare(&sandbox, &["R2", &lacking, "--strict"], FIXED, "R2"), "fail");
}

#[test]
fn unsupported_to_fail_is_a_regression() {
    let sandbox = Sandbox::new();
    // A merge judges its shards afresh, so it can stand in for a build that has the items.
    let args =
        ["compare", &case("unsupported-to-fail"), "R2", "--before", FIXED[0], "--after", FIXED[1], "--fixes", "R2"];
    assert_eq!(sandbox.run(&[&args[..], &["--shard", "1/1", "--out", "one"]].concat()).code, Some(0));
    let mut result: Value = serde_json::from_str(&sandbox.read("one/result.json")).unwrap();
    result["after"]["rows"][0]["verdict"] = "fail".into();
    sandbox.write("one/result.json", result.to_string());
    let finished = sandbox.run(&["report", "one", "--out", "out"]);
    assert_verdict(&sandbox, &finished, "fail");
    assert_has(
        &finished.stdout,
        &["Worse than before: unsupported-to-fail on claude: now gives fail, and gave unsupported"],
    );
}

#[test]
fn worse_a_row_that_failed_before_and_now_stops_earlier_is_a_regression() {
    let (sandbox, worse) = (Sandbox::new(), case("worse"));
    assert_verdict(&sandbox, &compare(&sandbox, &["R2", &worse], FIXED, "R2"), "pass");
    let finished = compare(&sandbox, &["R2", &worse, "--quick"], [FIXED[0], &sandbox.breaking("steer")], "R2");
    assert_verdict(&sandbox, &finished, "fail");
    assert_has(&finished.stdout, &["Worse than before: worse on claude: now stops earlier"]);
}

#[test]
fn a_row_that_met_a_full_disk_is_an_error_and_proves_nothing_later() {
    let sandbox = Sandbox::new();
    ["base", "branch"].iter().for_each(|name| sandbox.checkout(name, "after"));
    let fill = format!(
        "[ -e '{}' ] || head -c 64M /dev/zero >filler || true; echo done >made",
        sandbox.path("room").display()
    );
    let steps = json!([{"start": "T"}, {"play": {"thread": "T", "steps": [{"shell": fill}]}}, {"expect": {"thread": "T", "file": "made", "is": "done\n"}}]);
    sandbox.write("own.yaml", json!({"id": "own", "steps": steps}).to_string());
    let words = "compare own.yaml --before base --after branch";
    let Some(full) = sandbox.on_small_disk("small", "8m", &format!(r#"exec "$0" {words} --out small/out"#)) else {
        return;
    };
    assert_eq!(full.code, Some(3), "{full:#?}");

    sandbox.write("room", "");
    let again = || Finished::of(sandbox.with_node(&Vec::from_iter(words.split(' '))).args(["--out", "out"]));
    assert_verdict(&sandbox, &again(), "pass");
    assert_eq!(stored(&sandbox)["before"]["reused"], Value::Null);
    let claim =
        Finished::of(sandbox.with_node(&Vec::from_iter(words.split(' '))).args(["--out", "out", "--fixes", "own"]));
    claim.assert_error(1, &["pass before and pass after"]);
    assert_eq!(stored(&sandbox)["before"]["reused"], Value::Null, "a claim is never reused");
}
