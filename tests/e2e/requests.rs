//! `requests`: what a thread's providers were started with and asked.

use serde_json::Value;

use crate::support::{Sandbox, ids_with};

/// The other thread comes first, so that a shared process has been started, and asked much, before `T` is there.
const TWO_THREADS: &str = r#"
id: own
steps:
- start: {name: U, prompt: Elsewhere.}
- start: {name: T, prompt: One.}
- send: {to: U, mode: steer, message: Elsewhere again.}
- play: {thread: T, steps: [ask: ls], detach: true}
- answer: {thread: T, allow: true}
- send: {to: T, mode: steer, message: Two.}
- interrupt: T
- show: {thread: T, value: requests}
"#;

fn shown(sandbox: &Sandbox, provider: &str) -> Vec<Value> {
    let printed = sandbox.run(&["run", "own.yaml", "--provider", provider]).stdout;
    let list = &printed[printed.find("\n[\n").unwrap_or_else(|| panic!("{printed}"))..];
    serde_json::Deserializer::from_str(list).into_iter().next().unwrap().unwrap()
}

#[test]
fn a_thread_has_its_own_requests_in_order_after_those_to_its_whole_process() {
    for (provider, methods) in [
        ("claude", "spawn initialize mcp_set_servers user answer:can_use_tool user interrupt"),
        (
            "codex",
            "spawn initialize initialized thread/start turn/start answer:item/commandExecution/requestApproval turn/steer turn/interrupt",
        ),
        (
            "opencode",
            "spawn session.create mcp.add session.prompt session.permission.reply session.prompt session.interrupt",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("own.yaml", TWO_THREADS);
        let requests = shown(&sandbox, provider);
        assert_eq!(Vec::from_iter(requests.iter().map(|it| it["method"].as_str().unwrap())).join(" "), methods);
        assert_eq!(requests[0]["params"]["env"]["LANG"], "C.UTF-8");
        let all = Value::from(requests).to_string();
        assert!(all.contains("One.") && all.contains("Two.") && !all.contains("Elsewhere"), "{all}");
        assert!(all.contains("Authorization") && !all.contains("Bearer"), "{all}");
    }
}

#[test]
fn a_row_can_check_a_long_prompt_and_each_start_and_a_wrong_check_fails() {
    let sandbox = Sandbox::new();
    let steps = format!(
        "- start: {{name: T, prompt: {}.}}\n- finish: T\n- restart: {{signal: SIGTERM}}\n- send: {{to: T}}\n\
         - expect: {{thread: T, value: \"requests.filter(r, r.method == 'spawn').size()\", is: 2}}\n\
         - expect: {{thread: T, value: \"requests.filter(r, r.method == 'turn/start')[0].params.input[0].text.size()\", is: 10001}}\n",
        "x".repeat(10_000)
    );
    sandbox.write("right.yaml", format!("id: right\nneeds: server\nsteps:\n{steps}"));
    sandbox.write("wrong.yaml", format!("id: wrong\nneeds: server\nsteps:\n{}", steps.replace("is: 2", "is: 1")));
    let (_, results) = sandbox.results(&["run", "right.yaml", "wrong.yaml", "--provider", "codex"]);
    assert_eq!([ids_with(&results, "pass"), ids_with(&results, "fail")], [["right"], ["wrong"]], "{results:#}");
}
