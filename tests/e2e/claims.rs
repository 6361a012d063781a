//! `compare --fixes`.

use serde_json::json;

use crate::{
    reports::{REPORTS, junit, statuses},
    support::{BINARY, Finished, Sandbox, assert_has, repository},
};

fn compare(sandbox: &Sandbox, rows: &[&str], [before, after]: [&str; 2], fixes: &str) -> Finished {
    sandbox.run(&[&["compare", "--out", "out", "--before", before, "--after", after, "--fixes", fixes], rows].concat())
}

const FIXED: [&str; 2] = ["builtin:before", "builtin:after"];

#[test]
fn a_row_that_fails_before_and_passes_after_is_a_fix_whatever_fails_on_both_sides() {
    let (sandbox, broken) = (Sandbox::new(), repository("tests/cases/still-broken.yaml"));
    let finished = compare(&sandbox, &["R0", "R2", "R3", broken.to_str().unwrap()], FIXED, "R2,R3");
    assert_eq!(finished.code, Some(0), "{finished:#?}");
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
    sandbox.script("t3", &format!("exec '{BINARY}' __reference after --break user-message \"$@\""));
    let finished = compare(&sandbox, &["R2", "R9"], ["builtin:before", "./t3"], "R2");
    let result: serde_json::Value = serde_json::from_str(&sandbox.read("out/result.json")).unwrap();
    assert_eq!((finished.code, &result["regressions"]), (Some(1), &json!(["R9 on claude"])));
}

#[test]
fn fixes_that_name_no_row_of_the_run_are_refused_before_it() {
    let sandbox = Sandbox::new();
    compare(&sandbox, &["R2"], FIXED, "R3").assert_error(2, &["--fixes", "did you mean `R2`?"]);
    compare(&sandbox, &["R2"], FIXED, "").assert_error(2, &["at least one row"]);
    assert!(!sandbox.path("out").exists());
}
