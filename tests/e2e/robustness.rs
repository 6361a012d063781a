//! No input makes a fake panic or hang, and input without end is refused before it fills the memory.

mod fake;
mod frames;
mod input;

use std::io::{Read, Write};

use proptest::{
    collection::vec,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use self::{
    fake::Fake,
    frames::{prompt, rpc},
    input::Input,
};
use crate::support::{BINARY, Finished, Sandbox, repository};

/// Gives `check` batches of bad input, the same ones in every run.
fn for_batches(frames: Vec<Value>, check: impl Fn(&[Input])) {
    let config = Config {
        cases: 24,
        max_shrink_iters: 200,
        max_shrink_time: 60_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&vec(input::any(frames), 1..60), |batch| {
        check(&batch);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn is_json_lines(bytes: &[u8]) -> bool {
    let is_json = |line: &[u8]| line.trim_ascii().is_empty() || serde_json::from_slice::<Value>(line).is_ok();
    bytes.split(|byte| *byte == b'\n').all(is_json)
}

#[test]
fn claude_plays_on_after_any_json_and_names_a_line_that_is_not() {
    for_batches(frames::claude(), |batch| {
        let mut fake = Fake::start(frames::CLAUDE);
        let (json, other): (Vec<_>, Vec<_>) =
            batch.iter().map(|input| input.line("")).partition(|line| is_json_lines(line));
        json.iter().for_each(|line| fake.write(line));
        fake.send(json!({"type": "user", "message": {"content": prompt("alive")}}));
        fake.next(|frame| frame["result"] == "alive");
        match other.first() {
            Some(line) => {
                fake.write(line);
                fake.finish().assert_error(1, &["Error parsing streaming input line"]);
            }
            None => fake.finish().assert_error(0, &[]),
        }
    });
}

#[test]
fn codex_plays_on_after_any_input() {
    let open = |fake: &mut Fake| fake.request("thread/start", json!({}))["thread"]["id"].as_str().unwrap().to_owned();
    for_batches(frames::codex(), |batch| {
        let mut fake = Fake::start(frames::CODEX);
        fake.request("initialize", json!({"clientInfo": {"name": "tests", "version": "1"}}));
        let thread = open(&mut fake);
        batch.iter().for_each(|input| fake.write(&input.line(&thread)));
        let thread = open(&mut fake);
        fake.send(rpc("turn/start", json!({"threadId": thread, "input": [{"type": "text", "text": prompt("alive")}]})));
        fake.next(|frame| frame["params"]["item"]["text"] == "alive");
        fake.finish().assert_error(0, &[]);
    });
}

#[test]
fn acp_plays_on_after_any_input() {
    let open = |fake: &mut Fake| {
        fake.request("session/new", json!({"cwd": "/", "mcpServers": []}))["sessionId"].as_str().unwrap().to_owned()
    };
    for_batches(frames::acp(), |batch| {
        let mut fake = Fake::start(frames::ACP);
        fake.request("initialize", json!({"protocolVersion": 1}));
        let session = open(&mut fake);
        batch.iter().for_each(|input| fake.write(&input.line(&session)));
        let params = json!({"sessionId": open(&mut fake), "prompt": [{"type": "text", "text": prompt("alive")}]});
        assert_eq!(fake.request("session/prompt", params)["stopReason"], "end_turn");
        fake.finish().assert_error(0, &[]);
    });
}

#[test]
fn opencode_answers_any_request_and_plays_on() {
    for_batches(frames::opencode(), |batch| {
        let mut fake = Fake::start(frames::OPENCODE);
        let port = fake.port();
        let post = |path: &str, body: Value| fake::http(port, "POST", path, body.to_string().as_bytes());
        post("/api/session", json!({"id": "ses_1"}));
        for input in batch {
            let (method, path) = (input.frame["method"].as_str().unwrap(), input.frame["path"].as_str().unwrap());
            let response = fake::http(port, method, path, &input.bytes_of("/body", ""));
            assert!(["HTTP/1.1 2", "HTTP/1.1 4"].iter().any(|start| response.starts_with(start)), "{response:?}");
            // The same bytes again, this time in the place of a request.
            let _ = fake::connect(port).write_all(&input.line(""));
        }
        post("/api/session", json!({"id": "ses_probe"}));
        post("/api/session/ses_probe/prompt", json!({"text": prompt("alive")}));
        crate::support::wait_for("the reply", || {
            fake::http(port, "GET", "/api/session/ses_probe/message", b"").contains(r#""text":"alive""#)
        });
        fake.terminate().assert_error(130, &[]);
    });
}

/// Writes until the other side stops reading.
fn flood(mut sink: impl Write + Send + 'static) {
    std::thread::spawn(move || while sink.write_all(&[b'x'; 1 << 16]).is_ok() {});
}

#[test]
fn a_line_or_a_one_shot_prompt_without_end_is_refused_with_the_limit() {
    for args in [frames::CLAUDE, frames::CODEX, frames::ACP, &["claude", "-p"], &["codex", "exec", "-"]] {
        let mut fake = Fake::start(args);
        flood(fake.take_input());
        fake.finish().assert_error(1, &["longer than the limit of 64 MiB"]);
    }
}

#[test]
fn a_body_of_a_terabyte_is_refused_with_the_limit_and_opencode_lives_on() {
    let mut fake = Fake::start(frames::OPENCODE);
    let port = fake.port();
    let mut stream = fake::begin_request(port, "POST", "/api/session", 1 << 40);
    flood(stream.try_clone().unwrap());
    let mut response = Vec::new();
    // The server hangs up on what it has not read, which ends the read with a reset.
    let _ = stream.read_to_end(&mut response);
    let response = String::from_utf8_lossy(&response);
    assert!(response.starts_with("HTTP/1.1 400") && response.contains("64 MiB"), "{response:?}");
    assert!(fake::http(port, "GET", "/api/info", b"").starts_with("HTTP/1.1 200"));
    fake.terminate().assert_error(130, &[]);
}

/// Runs one of the cases in 3 GB of address space, and returns the exit code and the row.
fn in_little_memory(case: &str) -> (Option<i32>, Value) {
    let (sandbox, case) = (Sandbox::new(), repository(&format!("tests/cases/{case}.yaml")));
    let limited = sandbox.script("limited", &format!("ulimit -v 3000000; exec {BINARY} \"$@\""));
    let plain = sandbox.command(&["run", case.to_str().unwrap(), "--out", "out", "--json"]);
    let mut command = std::process::Command::new(limited);
    command.args(plain.get_args()).envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let finished = Finished::of(command.current_dir(sandbox.path("")));
    let results: Result<Value, _> = serde_json::from_str(&finished.stdout);
    (finished.code, results.unwrap_or_else(|_| panic!("{finished:#?}"))["rows"][0].take())
}

#[test]
fn a_file_larger_than_the_memory_does_not_keep_the_credentials_from_being_cleared() {
    let (code, row) = in_little_memory("big-file");
    assert_eq!((code, row["verdict"].as_str()), (Some(0), Some("pass")));
}

#[test]
fn an_expression_that_outgrows_the_memory_is_refused_at_the_stated_limit() {
    let (code, row) = in_little_memory("expression-memory");
    assert_eq!(code, Some(1));
    assert!(row["checks"][0]["note"].as_str().unwrap().contains("limit of 128 MiB"), "{row:#}");
}
