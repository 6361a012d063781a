//! The operations that no shipped row uses, each in a scenario that checks its effect on every hosted provider.

use crate::support::Sandbox;

#[track_caller]
fn passes(steps: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("own.yaml", format!("id: own\nsteps:{steps}"));
    let finished = sandbox.run(&["run", "own.yaml", "--provider", "all", "--strict"]);
    assert_eq!(finished.code, Some(0), "{}{}", finished.stdout, finished.stderr);
}

#[test]
fn one_scenario_mixes_providers_and_each_thread_sends_as_itself() {
    passes(
        "
- start: T
- start: {name: A, provider: opencode}
- start: {name: B, provider: opencode}
- start: {name: X, provider: codex}
- delegate: {from: X, as: K, provider: claude}
- send: {from: A, to: T, mode: queue, as: a}
- send: {from: B, to: T, mode: queue, as: b}
- send: {from: X, to: T, mode: queue, as: x}
- send: {from: K, to: T, mode: queue, as: k}
- drain: T
- expect: {run: a, sender: A, received: 1}
- expect: {run: b, sender: B, received: 1}
- expect: {run: x, sender: X, received: 1}
- expect: {run: k, sender: K, received: 1}",
    );
}

#[test]
fn a_prompts_script_plays_when_the_turn_is_finished_and_waits_at_its_gate() {
    passes(
        r#"
- start: {name: T, prompt: "```understudy\n- gate: g\n- say: through\n```"}
- finish: T
- expect: {thread: T, active: true}
- release: g
- idle: T
- expect: {run: T, status: completed, reply: ^through$}"#,
    );
}

#[test]
fn a_steer_carries_a_script_of_its_own_and_the_hold_carries_over() {
    passes(
        r#"
- start: T
- send: {to: T, mode: steer, as: steer, message: "```understudy\n- say: steered\n```"}
- expect: {run: steer, delivery: steered, status: running, received: 1}
- finish: T
- expect: {thread: T, statuses: [completed], reply: steered$}"#,
    );
}

#[test]
fn a_supervised_shell_runs_only_if_the_user_allows_it() {
    passes(
        "
- start: {name: T, supervised: true}
- play: {thread: T, steps: [shell: touch first]}
- answer: {thread: T, allow: true}
- play: {thread: T, steps: [shell: touch second]}
- answer: {thread: T, allow: false}
- expect: {thread: T, within: 30s, shells: [gone], open_requests: 0}",
    );
}

#[test]
fn a_played_call_can_name_a_childs_task() {
    passes(
        "
- start: T
- delegate: {from: T, as: K}
- play: {thread: T, steps: [call: {tool: task_cancel, args: {taskId: $K.task}}]}
- idle: K
- expect: {thread: K, active: false}",
    );
}

#[test]
fn a_send_that_is_repeated_with_its_request_id_arrives_once() {
    passes(
        "
- start: T
- start: C
- send: {from: C, to: T, mode: queue, message: once, request_id: r, as: first}
- send: {from: C, to: T, mode: queue, message: once, request_id: r, as: again}
- drain: T
- expect: {run: first, received: 1, statuses: [completed, completed]}
- expect: {run: again, received: 1}",
    );
}

#[test]
fn an_outside_message_stays_text_whatever_it_starts_with() {
    passes(
        r#"
- start: T
- send: {outside: true, to: T, message: "--help $(touch x) 'quoted'", as: odd}
- drain: T
- expect: {run: odd, prompt: "^--help \\$\\(touch x\\) 'quoted'$"}"#,
    );
}

#[test]
fn a_shell_that_has_outlived_its_provider_can_be_ended() {
    let steps = "
- start: T
- play: {thread: T, steps: [shell: {run: sleep 500, background: true}]}
- play: {thread: T, steps: [exit: 1]}
- end_shell: T
- expect: {thread: T, statuses: [failed]}";
    let (code, row) = Sandbox::new().own_row(steps, &[]);
    assert_eq!(code, 0, "{}", row["reason"]);
}
