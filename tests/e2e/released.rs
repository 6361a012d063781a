//! What the first release offered keeps working. The files in `formats/1/surface` are what its own binary reported.

use std::{collections::BTreeSet, fs, path::Path, time::Duration};

use serde_json::{Value, json};
use understudy::*;

use crate::{
    mcp::Mcp,
    support::{Sandbox, assert_has, repository, row},
};

fn released(name: &str) -> String {
    fs::read_to_string(repository(&format!("tests/formats/1/{name}"))).unwrap()
}

fn tree(name: &str) -> Value {
    serde_json::from_str(&released(name)).unwrap()
}

fn words(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap())
}

#[test]
fn its_scenarios_pass_and_observe_what_they_did() {
    let (code, results) = Sandbox::new().results(&["run", repository("tests/formats/1/scenarios").to_str().unwrap()]);
    assert_eq!(code, 0);
    for (id, observed) in tree("surface/observed.json").as_object().unwrap() {
        assert_eq!(&row(&results, id)["observed"], observed, "{id}");
    }
}

#[test]
fn its_commands_have_their_flags() {
    for line in released("surface/commands.txt").lines() {
        let (flags, command): (Vec<_>, Vec<_>) = line.split(' ').partition(|word| word.starts_with("--"));
        let help = Sandbox::new().run(&[&["help"], &command[..]].concat()).stdout;
        let listed: BTreeSet<_> = help.lines().flat_map(|line| line.split_whitespace().take(2)).collect();
        assert!(flags.iter().all(|flag| listed.contains(flag)), "{line}\n{help}");
    }
}

#[test]
fn its_tools_take_and_give_what_they_did_and_need_no_more() {
    let listed: Value =
        serde_json::from_str(&Mcp::start(&Sandbox::new(), &[]).request("tools/list", json!({}))).unwrap();
    for (name, old) in tree("surface/tools.json").as_object().unwrap() {
        let new = listed["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == *name).expect(name);
        let (input, output) = (&new["inputSchema"], &new["outputSchema"]);
        assert!(words(&old["takes"]).all(|field| input["properties"].get(field).is_some()), "{name}");
        assert!(words(&old["gives"]).all(|field| output["properties"].get(field).is_some()), "{name}");
        assert!(words(&input["required"]).all(|field| words(&old["needs"]).any(|needed| needed == field)), "{name}");
    }
}

/// The path of every field, with `[]` for each item of a list.
fn paths(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    found.insert(path.to_owned());
    match value {
        Value::Array(items) => items.iter().for_each(|item| paths(item, &format!("{path}[]"), found)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| paths(field, &format!("{path}.{name}"), found)),
        _ => {}
    }
}

#[test]
fn its_result_opens_and_a_new_result_has_every_field_that_it_had() {
    let sandbox = Sandbox::new();
    sandbox.write("old/result.json", released("results/result.json"));
    assert_eq!(sandbox.run(&["report", "old"]).code, Some(0));
    let parts = ["restart-shell on opencode", "the restart, step by step", "12 of 12 orders", "0 of 2 runs varied"];
    assert_has(&sandbox.read("old/report.md"), &parts);
    assert_has(&sandbox.read("old/report.html"), &["restart over", "K sends “child” to T"]);

    let (_, new) = sandbox.results(&["run", "restart-shell", "send-race", "--repeat", "2", "--t3", "builtin:before"]);
    let (mut then, mut now) = (BTreeSet::new(), BTreeSet::new());
    paths(&tree("results/result.json"), "", &mut then);
    paths(&new, "", &mut now);
    assert_eq!(then.difference(&now).collect::<Vec<_>>(), [""; 0]);
}

/// Every item of its Rust API, with its type. That this compiles is the test; `api.rs` runs them.
#[expect(dead_code)]
async fn its_rust_api(t3: Understudy, error: Error) -> Result<()> {
    fn shared<T: Send + Sync + std::fmt::Debug>(value: T) -> T {
        value
    }
    let builder: Builder = Understudy::builder().binary("").target("").settings("").timeout(Duration::ZERO);
    let providers = [Provider::Claude, Provider::Codex, Provider::Opencode, Provider::Acp];
    let _: [Understudy; 2] =
        [builder.clone().provider(providers[0]).launch().await?, shared(Understudy::launch().await?)];
    let _: &Path = t3.home();
    let _: [(); 5] = [
        t3.start("").await?,
        t3.delegate("", "").await?,
        t3.finish("").await?,
        t3.stop("").await?,
        t3.resume("").await?,
    ];
    let _: [(); 3] =
        [t3.start_queued("").await?, t3.release("").await?, t3.restart([Signal::Term, Signal::Kill][0]).await?];
    let _: String = t3.wake("").await?;

    let message = Message::to("").from("").text("").mode([Mode::Auto, Mode::Queue, Mode::Steer, Mode::Restart][0]);
    let Sent { run_id, delivery, .. } = t3.send(message.clone()).await?;
    let _: (String, [Delivery; 5]) =
        (run_id, [delivery, Delivery::Started, Delivery::Queued, Delivery::Steered, Delivery::Restarted]);
    let Played { state, outputs, .. } = t3.play("", "").await?;
    let Output { text, failed, .. } = outputs[0].clone();
    let _: (String, bool, [PlayState; 4]) =
        (text, failed, [state, PlayState::Done, PlayState::Playing, PlayState::Cut]);
    let Thread { id, runs, children, reply, .. } = t3.observe("").await?;
    let _: (String, usize, Option<String>) = (id, children, reply);
    let Run { id, status, clock, sender, prompt, .. } = runs[0].clone();
    let _: (String, Status, Option<Clock>, [Option<String>; 2]) = (id, status, clock, [sender, prompt]);
    let _ = [Clock::Reset, Clock::Continued, Clock::Other];
    use Status::*;
    let _ =
        [Preparing, Queued, Starting, Running, Waiting, Completed, Interrupted, Failed, Cancelled, RolledBack, Unknown];

    let _: (ErrorKind, Option<&str>, &dyn std::error::Error) = (error.kind(), error.code(), shared::<&Error>(&error));
    use ErrorKind::*;
    let _ = [Invalid, Unsupported, Refused, Expired, Target, Harness];
    Ok(())
}
