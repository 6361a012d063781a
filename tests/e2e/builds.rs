//! What a checkout says of itself. Its Node is a script here, which gives the contracts and else starts the reference.

use serde_json::{Value, json};

use crate::{
    mcp::Mcp,
    support::{Finished, Sandbox, assert_has, case},
};

const NO_EVIDENCE: &str = "no evidence about T3";
const TELEMETRY: &str = "fork/apps/server/src/telemetry/send.ts";

fn fork() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.checkout("fork", "after");
    sandbox.write("fork/packages/contracts/src/index.ts", "");
    sandbox.write(TELEMETRY, r#"post("https://example.invalid", Config.boolean("FORK_TELEMETRY_ENABLED"))"#);
    let record = |properties: Value| json!({"type": "object", "properties": properties, "additionalProperties": false});
    let (text, status) = (json!({"type": "string"}), json!({"type": "string", "enum": ["running", "completed"]}));
    let contracts = json!({
        "layout": {"bootstrap": ["forkHome"], "settings": ["providerInstances"], "providers": ["own"],
                   "settingsPath": "userdata/settings.json", "secretsPath": "userdata/secrets"},
        "commands": {"thread.snooze": record(json!({"type": text, "threadId": text, "until": text}))},
        "methods": {}, "tools": {"t3_thread_list": record(json!({"shade": text}))}, "shell": {},
        "projection": record(json!({"runs": {"type": "array", "items": record(json!({"status": status}))}})),
    });
    let (file, reads) = (sandbox.write("contracts.json", contracts.to_string()), sandbox.path("reads"));
    let read = format!("[ \"$2\" = - ] && echo >>'{}' && exec /bin/cat '{}'\nentry=", reads.display(), file.display());
    sandbox.write("bin/node", sandbox.read("bin/node").replace("entry=", &read));
    sandbox
}

fn inside(sandbox: &Sandbox, args: &[&str]) -> Finished {
    Finished::of(sandbox.with_node(args).current_dir(sandbox.path("fork/apps")))
}

#[test]
fn inside_a_checkout_that_is_the_target_and_it_runs_with_its_own_switch_and_providers_off() {
    let sandbox = fork();
    let check = "requests[0].params.env.FORK_TELEMETRY_ENABLED == 'false'";
    sandbox.write(
        "own.yaml",
        json!({"id": "own", "steps": [{"start": "T"}, {"expect": {"thread": "T", "value": check}}]}).to_string(),
    );
    let finished = inside(&sandbox, &["run", "../../own.yaml", "--out", "../../out"]);
    assert!(finished.code == Some(0) && !finished.stdout.contains(NO_EVIDENCE), "{finished:#?}");
    let settings: Value =
        serde_json::from_str(&sandbox.read("out/homes/target/shared/t3/userdata/settings.json")).unwrap();
    assert_eq!([&settings["providerInstances"]["own"]["enabled"], &settings["keepAwakeWhileAgentsWork"]], [false; 2]);
}

#[test]
fn a_build_whose_telemetry_has_no_switch_is_never_started() {
    let sandbox = fork();
    assert_eq!(inside(&sandbox, &["contracts"]).code, Some(0));
    sandbox.write(TELEMETRY, r#"post("https://example.invalid")"#);
    inside(&sandbox, &["run", "R0", "--out", "../../out"])
        .assert_error(3, &["telemetry/send.ts", "_TELEMETRY_ENABLED"]);
    assert_eq!(sandbox.starts("fork"), 0);
}

#[test]
fn contracts_are_read_again_only_when_their_source_changes_and_a_failure_gives_its_cause() {
    let sandbox = fork();
    assert_has(&inside(&sandbox, &["contracts", "thread.snooze"]).stdout, &["until?: string"]);
    sandbox.write("fork/apps/server/src/other.ts", "");
    inside(&sandbox, &["contracts", "thread.snoze"]).assert_error(2, &["did you mean `thread.snooze`?"]);
    assert_eq!(sandbox.read("reads").len(), 1);

    sandbox.write("fork/packages/contracts/src/index.ts", "edit");
    sandbox.write(
        "bin/node",
        sandbox.read("bin/node").replace("exec /bin/cat", "echo 'SyntaxError: oops' >&2 && exit 1 #"),
    );
    inside(&sandbox, &["contracts"]).assert_error(3, &["SyntaxError: oops", "installed"]);
}

#[test]
fn status_typo_is_refused_by_check_and_is_an_error_in_a_run() {
    let (sandbox, typo) = (fork(), case("status-typo"));
    inside(&sandbox, &["check", &typo]).assert_error(2, &["status-typo.yaml:4", "did you mean `running`?"]);
    assert_eq!(sandbox.starts("fork"), 0);
    let finished = inside(&sandbox, &["run", &typo, "--out", "../../out"]);
    assert!(finished.code == Some(3) && finished.stdout.contains("did you mean `running`?"), "{finished:#?}");
}

#[test]
fn an_executable_says_what_cannot_be_checked_against_it() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["check", &case("status-typo"), "--t3", &sandbox.breaking("steer")])
        .assert_error(0, &["are not checked"]);
}

#[test]
fn over_mcp_each_verdict_and_export_of_the_reference_says_that_it_is_no_evidence() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::start(&sandbox, &[]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    for (tool, arguments) in [
        ("expect", json!({"thread": "T", "active": true})),
        ("run_scenario", json!({"scenarios": ["R0"]})),
        ("explore", json!({"walks": 1})),
        ("export_scenario", json!({})),
    ] {
        assert_has(&mcp.call(tool, arguments).unwrap().to_string(), &[NO_EVIDENCE]);
    }
}

#[test]
fn a_thread_tool_passes_on_an_argument_that_only_the_build_has() {
    let sandbox = fork();
    let mut mcp = Mcp::of(sandbox.with_node(&["serve", "--t3", "fork"]));
    assert_has(&mcp.request("tools/list", json!({})), &["shade"]);
    mcp.call("start_thread", json!({"name": "T"})).unwrap();
    let mut refusal =
        |name: &str| mcp.call("t3_thread_list", json!({"from": "T", name: "red"})).unwrap_err().to_string();
    // The reference takes neither, so it matters who refuses.
    assert!(refusal("colour").contains("understudy_invalid") && !refusal("shade").contains("understudy_"));
}
