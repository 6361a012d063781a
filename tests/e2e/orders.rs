//! The search over orders, against a reference with a bug that only some orders meet.

use serde_json::json;

use crate::support::{BINARY, Sandbox, row};

#[test]
fn the_search_finds_a_planted_bug_and_its_command_replays_that_order() {
    let sandbox = Sandbox::new();
    sandbox.script("buggy", &format!("exec '{BINARY}' __reference after --break queued-child-message \"$@\""));
    let (code, results) = sandbox.results(&["run", "send-race", "--t3", "./buggy"]);
    let found = row(&results, "send-race");
    assert_eq!((code, &found["orders"]["tried"]), (1, &json!(12)));
    let outcomes = found["orders"]["outcomes"].as_array().unwrap();
    let orders =
        |verdict: &str| outcomes.iter().find(|outcome| outcome["verdict"] == verdict).unwrap()["orders"].clone();
    assert_eq!(found["orders"]["shown"], orders("fail")[0]);
    assert_eq!(found["observed"], json!({"coordinator.received": 1, "child.received": 0}));

    let rerun: Vec<_> = found["rerun"].as_str().unwrap().split(' ').skip(1).collect();
    let (code, again) = sandbox.results(&rerun);
    let again = row(&again, "send-race");
    assert_eq!((code, &again["orders"]["tried"], &again["observed"]), (1, &json!(1), &found["observed"]));

    let harmless = orders("pass");
    assert_eq!(
        sandbox.results(&["run", "send-race", "--t3", "./buggy", "--order", harmless[0].as_str().unwrap()]).0,
        0
    );
}

#[test]
fn an_order_that_does_not_fit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run(&["run", "send-race", "--order", "3,2,1,4"]).assert_error(2, &["in_order"]);
    sandbox.run(&["run", "R0", "--order", "1"]).assert_error(2, &["any_order"]);
}
