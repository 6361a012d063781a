//! `understudy explore`, on the reference.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

use crate::{
    mcp::Mcp,
    support::{BINARY, Sandbox, assert_has},
};

const BOTH: [&str; 5] = ["explore", "--before", "builtin:before", "--after", "builtin:after"];
/// The reference does not keep this, and `runs` has the second run from the moment that it is queued.
const ONE_RUN: &str = "invariants:\n  - name: one-run\n    value: size(runs) < 2\n";

fn findings(result: &Value) -> &[Value] {
    result["findings"].as_array().unwrap()
}

#[test]
fn it_finds_the_clocks_difference_and_writes_a_scenario_that_proves_it() {
    let sandbox = Sandbox::new();
    let (code, result) = sandbox.results(&[&BOTH[..], &["--walks", "24", "--seed", "1"]].concat());
    let clock = findings(&result).iter().position(|finding| finding["what"] == "runs[].workStartedAt");
    let (number, finding) =
        clock.map(|place| (place + 1, &findings(&result)[place])).unwrap_or_else(|| panic!("{result:#}"));
    assert_eq!((code, &finding["kind"]), (1, &json!("difference")));
    assert!(finding["steps"].as_u64() <= Some(5), "{finding:#}");

    let (file, id) = (format!("out/{}", finding["scenario"].as_str().unwrap()), format!("finding-{number}"));
    let replayed = sandbox.run(&[&["compare", &file, "--fixes", &id], &BOTH[1..]].concat());
    assert_eq!(replayed.code, Some(0), "{replayed:#?}");

    let reports = ["out/report.md", "out/junit.xml", "out/report.html"];
    let written = reports.map(|report| sandbox.read(report));
    written.iter().for_each(|text| assert_has(text, &["runs[].workStartedAt added", "thread.archive", "no evidence"]));
    assert_eq!(sandbox.run(&["report", "out"]).code, Some(0));
    assert_eq!(reports.map(|report| sandbox.read(report)), written);
    assert_eq!(sandbox.leftovers(), [""; 0]);
}

#[test]
fn it_finds_nothing_between_a_build_and_itself_and_says_what_that_covers() {
    let itself = ["explore", "--before", "builtin:after", "--after", "builtin:after", "--walks", "16", "--seed", "1"];
    let (code, result) = Sandbox::new().results(&itself);
    assert_eq!((code, findings(&result), &result["walks"]), (0, &[][..], &json!(16)));
    let has = |list: &Value, word: &str| list.as_array().unwrap().contains(&json!(word));
    let coverage = &result["coverage"];
    assert!(has(&coverage["operations"]["reached"], "finish") && has(&coverage["operations"]["never"], "restart"));
    assert!(
        has(&coverage["run_statuses"]["never"], "rolled_back")
            && has(&coverage["event_types"]["reached"], "run.created")
    );
    assert_has(coverage["lacking"]["archive"].as_str().unwrap(), &["no command thread.archive"]);
}

#[test]
fn a_users_invariant_is_shrunk_to_a_row_that_fails_unless_it_is_known() {
    let sandbox = Sandbox::new();
    let search = ["explore", "--walks", "6", "--invariants", "own.yaml"];
    sandbox.write("own.yaml", ONE_RUN);
    let (code, result) = sandbox.results(&search);
    let [finding] = findings(&result) else { panic!("{result:#}") };
    assert_eq!((code, &finding["kind"], &finding["what"]), (1, &json!("invariant"), &json!("one-run")));
    assert!(finding["steps"].as_u64() <= Some(3), "{finding:#}");
    assert_eq!(sandbox.run(&["run", "out/findings/1.yaml"]).code, Some(1));

    sandbox.write("own.yaml", format!("{ONE_RUN}known: [one-run]"));
    let (code, result) = sandbox.results(&search);
    assert_eq!((code, &result["known"], sandbox.path("out/findings").exists()), (0, &json!(["one-run"]), false));
}

#[test]
fn a_misspelt_invariant_is_a_finding_or_is_named_as_never_reached() {
    let sandbox = Sandbox::new();
    let rules = "invariants:\n- {name: read, value: \"runs.all(r, r.statsu != '' || true)\"}\n\
                 - {name: unread, value: 'runs.filter(r, false).all(r, r.statsu)'}";
    sandbox.write("own.yaml", rules);
    let (code, result) = sandbox.results(&["explore", "--walks", "1", "--invariants", "own.yaml"]);
    assert_eq!(code, 1);
    assert_has(findings(&result)[0]["saw"].as_str().unwrap(), &["no field `statsu`"]);
    assert!(result["coverage"]["fields"]["never"].as_array().unwrap().contains(&json!("unread: statsu")));
}

#[test]
fn a_bad_invariant_is_refused_with_its_line_before_any_server_starts() {
    for (name, value, words) in
        [("a", "size(runs", "does not parse"), ("a", "'$T' == ''", "no `$T`"), ("one-run", "true", "in use")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("own.yaml", format!("{ONE_RUN}  - {{name: {name}, value: \"{value}\"}}\n"));
        sandbox.run(&["check", "own.yaml"]).assert_error(2, &["own.yaml:4:", words]);
        sandbox.run(&["explore", "--invariants", "own.yaml", "--out", "out"]).assert_error(2, &["own.yaml:4:", words]);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_server_that_dies_is_a_finding_with_its_log_and_the_search_goes_on() {
    let sandbox = Sandbox::new();
    // Only the first server dies, once a turn has ended on it.
    let watch =
        "until grep -qs turn_ended \"$HOME/../journal.ndjson\"; do sleep 0.01; done; echo Out of cheese; kill -9 $$";
    let first = sandbox.path("first").display().to_string();
    sandbox.script(
        "t3",
        &format!("mkdir '{first}' 2>/dev/null && {{ ({watch}) & }}\nexec '{BINARY}' __reference after \"$@\""),
    );
    let (code, result) = sandbox.results(&["explore", "--t3", "./t3", "--walks", "6", "--jobs", "2"]);
    let [finding] = findings(&result) else { panic!("{result:#}") };
    assert_eq!((code, &result["walks"], &finding["what"]), (1, &json!(6), &json!("no-crash")));
    assert_has(finding["saw"].as_str().unwrap(), &["Out of cheese"]);
    assert_eq!((&finding["is_confirmed"], sandbox.leftovers()), (&json!(false), vec![]));
}

#[test]
fn a_server_that_never_starts_is_no_clean_search() {
    let sandbox = Sandbox::new();
    sandbox.script("t3", "echo No such module; exit 1");
    sandbox.run(&["explore", "--t3", "./t3", "--walks", "1"]).assert_error(3, &["No such module"]);
}

#[test]
fn ctrl_c_keeps_what_was_found() {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", ONE_RUN);
    let mut command =
        sandbox.command(&["explore", "--for", "1h", "--jobs", "2", "--invariants", "own.yaml", "--out", "out"]);
    let mut search = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(search.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(said.any(|line| line.starts_with("found: one-run")));
    kill(Pid::from_raw(search.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(search.wait().unwrap().code(), Some(130));
    assert_has(&sandbox.read("out/findings/1.yaml"), &["size(runs) < 2"]);
    assert_has(&sandbox.read("out/report.md"), &["incomplete; so far"]);
    assert_eq!(sandbox.leftovers(), [""; 0]);
}

#[test]
fn it_is_an_mcp_tool_that_reports_progress_and_can_be_cancelled() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &[]);
    let result = mcp.call("explore", json!({"walks": 4, "invariants": ONE_RUN})).unwrap();
    assert_has(findings(&result)[0]["yaml"].as_str().unwrap(), &["size(runs) < 2"]);

    let servers = || {
        sandbox
            .processes()
            .iter()
            .filter(|command| command.contains("__reference") && !command.contains("__keep"))
            .count()
    };
    let call = json!({"name": "explore", "arguments": {"for": "1h"}, "_meta": {"progressToken": 7}});
    assert_has(&mcp.request("tools/call", call), &["notifications/progress"]);
    assert!(servers() > 1);
    mcp.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    crate::support::wait_for("the search's servers to end", || servers() == 1);
}
