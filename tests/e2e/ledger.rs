//! A search tells all that it saw.

use serde_json::{Value, json};

use crate::{
    reports::{junit, statuses},
    support::{Sandbox, assert_has, case},
};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Also asserts that the counts add up, and that each finding and each end that calls for one is in both places.
fn search(sandbox: &Sandbox, args: &[&str]) -> (i32, Value) {
    let (code, result) = sandbox.results(&[&["explore"], args].concat());
    let (entries, findings) = (list(&result["ledger"]["entries"]), list(&result["findings"]));
    let seen: u64 = entries.iter().map(|entry| entry["seen"].as_u64().unwrap()).sum();
    assert_eq!(result["ledger"]["seen"], seen, "{result:#}");
    for entry in entries {
        let tells = |finding: &Value| finding["id"] == entry["id"] || list(&finding["also"]).contains(&entry["id"]);
        let is_a_finding = entry["end"] == "confirmed" || entry["end"] == "unconfirmed";
        assert!(entry["reason"] != "" && (!is_a_finding || findings.iter().any(tells)), "{entry} in {result:#}");
    }
    assert!(findings.iter().all(|finding| entries.iter().any(|entry| entry["id"] == finding["id"])), "{result:#}");
    let has_failed = statuses(&junit(sandbox)[0]).contains(&"failure");
    assert_eq!((code, has_failed), (i32::from(!findings.is_empty()), !findings.is_empty()), "{result:#}");
    (code, result)
}

/// The one finding of a search with the invariants of this case.
fn only_finding(name: &str, args: &[&str]) -> (Value, Value) {
    let (_, result) =
        search(&Sandbox::new(), &[&["--invariants", &case(&format!("invariants/{name}"))], args].concat());
    let [finding] = list(&result["findings"]) else { panic!("{result:#}") };
    (finding.clone(), result)
}

#[test]
fn the_reference_keeps_every_invariant() {
    let (code, result) = search(&Sandbox::new(), &["--walks", "40"]);
    assert_eq!((code, &result["ledger"]["seen"]), (0, &json!(0)), "{result:#}");
}

#[test]
fn late_finding_is_looked_into_though_the_time_is_up() {
    let (finding, _) = only_finding("late-finding", &["--for", "1ms"]);
    assert_eq!(
        [&finding["id"], &finding["is_confirmed"], &finding["steps"]],
        [&json!("never"), &json!(true), &json!(1)]
    );
}

#[test]
fn flaky_breach_is_an_unconfirmed_finding_with_its_history() {
    let (finding, result) = only_finding("flaky-breach", &["--walks", "40"]);
    assert_eq!((&finding["id"], &finding["is_confirmed"]), (&json!("sometimes"), &json!(false)), "{result:#}");
    assert_has(&finding["history"].to_string(), &["showed it at step", "replays of", "does not show every time"]);
}

#[test]
fn hidden_by_known_a_known_finding_hides_no_other() {
    let (finding, result) = only_finding("hidden-by-known", &["--walks", "8"]);
    assert_eq!((&finding["id"], &result["known"]), (&json!("new-bug"), &json!(["old-bug"])));
}

#[test]
fn cannot_evaluate_is_a_finding() {
    let (finding, _) = only_finding("cannot-evaluate", &["--walks", "4"]);
    assert_has(finding["saw"].as_str().unwrap(), &["turnItems"]);
}

#[test]
fn what_the_old_build_breaks_too_is_known_and_is_listed() {
    let (sandbox, invariants) = (Sandbox::new(), case("invariants/late-finding"));
    let args = ["--before", "builtin:after", "--after", "builtin:after", "--walks", "2", "--invariants", &invariants];
    let (code, result) = search(&sandbox, &args);
    assert_eq!((code, &result["ledger"]["entries"][0]["end"]), (0, &json!("known")));
    assert_has(&sandbox.read("out/report.md"), &["known: never (2 times), since the old build breaks it too"]);
}

#[test]
fn twelve_seeded_walks_notice_most_broken_rules_of_the_reference() {
    let help = Sandbox::new().run(&["__reference", "after", "--break", "?"]).stderr;
    let rules = help.split_once("[possible values: ").and_then(|(_, rest)| rest.split_once(']')).unwrap().0;
    let is_missed = |rule: &&str| {
        let sandbox = Sandbox::new();
        let args = ["--before", "builtin:after", "--after", &sandbox.breaking(rule), "--walks", "12", "--seed", "1"];
        search(&sandbox, &args).0 == 0
    };
    let (rules, missed) = (rules.split(", ").count(), Vec::from_iter(rules.split(", ").filter(is_missed)));
    assert!(rules == 19 && missed.len() <= 8, "{missed:?} of {rules}");
}
