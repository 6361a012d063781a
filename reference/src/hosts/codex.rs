//! Codex's app-server: one process for every thread.

use std::{collections::HashMap, io, process::ExitStatus};

use contracts::t3::MCP_SERVER;
use serde_json::{Value, json};

use super::{
    Command, Commands, Input, Link, Report, Shell, ThreadSetup, TurnEnd,
    process::{Launch, Pipes},
    text,
};
use crate::{Slot, new_id};

struct Codex<'a> {
    pipes: Pipes,
    link: &'a Link,
    initialized: bool,
    last_id: u64,
    awaited: HashMap<u64, Awaited>,
    threads: HashMap<Slot, Thread>,
    slots: HashMap<String, Slot>,
    /// Codex's own id for each open permission request. It counts from 0 again in every process.
    questions: HashMap<String, Value>,
}

#[derive(Default)]
struct Thread {
    id: String,
    turn: String,
    /// The steers that have not joined the turn.
    steers: Vec<String>,
    /// Commands that have started and not ended.
    commands: Vec<Shell>,
}

/// What a reply will be about.
enum Awaited {
    Initialize,
    Open(Slot, ThreadSetup, Input),
    Prompt(Slot, String),
    Steer(Slot, String),
    Interrupt,
}

pub async fn host(mut launch: Launch, link: &Link, mut commands: Commands) -> io::Result<ExitStatus> {
    launch.command.arg("app-server");
    let talk = |pipes| async move {
        let (awaited, threads, slots, questions) = Default::default();
        let mut codex = Codex { pipes, link, initialized: false, last_id: 0, awaited, threads, slots, questions };
        let client = json!({"name": "understudy", "version": env!("CARGO_PKG_VERSION")});
        codex.request("initialize", json!({"clientInfo": client}), Awaited::Initialize);
        loop {
            tokio::select! {
                Some((slot, command)) = commands.recv(), if codex.initialized => codex.obey(slot, command),
                frame = codex.pipes.frame() => match frame {
                    Some(frame) if frame.get("method").is_some() => codex.notified(&frame),
                    Some(frame) => codex.replied(&frame)?,
                    None => return Ok(()),
                },
            }
        }
    };
    launch.run(talk).await
}

impl Codex<'_> {
    fn request(&mut self, method: &str, params: Value, awaited: Awaited) {
        self.last_id += 1;
        self.awaited.insert(self.last_id, awaited);
        self.pipes.send(json!({"id": self.last_id, "method": method, "params": params}));
    }

    fn obey(&mut self, slot: Slot, command: Command) {
        let items = |input: &Input| json!([{"type": "text", "text": input.text}]);
        match (command, self.threads.get_mut(&slot)) {
            (Command::Prompt(setup, input), None) => self.open(slot, setup, input),
            (Command::Prompt(_, input), Some(thread)) => {
                let params = json!({"threadId": thread.id, "input": items(&input)});
                self.request("turn/start", params, Awaited::Prompt(slot, input.id));
            }
            (Command::Steer(input), Some(thread)) => {
                thread.steers.push(input.id.clone());
                let params = json!({"threadId": thread.id, "expectedTurnId": thread.turn, "input": items(&input),
                                    "clientUserMessageId": input.id});
                self.request("turn/steer", params, Awaited::Steer(slot, input.id));
            }
            (Command::Interrupt, Some(thread)) => {
                let params = json!({"threadId": thread.id, "turnId": thread.turn});
                self.request("turn/interrupt", params, Awaited::Interrupt);
            }
            (Command::Answer { request, accept }, _) => {
                if let Some(id) = self.questions.remove(&request) {
                    self.pipes
                        .send(json!({"id": id, "result": {"decision": if accept { "accept" } else { "decline" }}}));
                }
            }
            (_, None) => {}
        }
    }

    fn open(&mut self, slot: Slot, setup: ThreadSetup, input: Input) {
        let server =
            json!({"url": self.link.mcp_url, "http_headers": {"Authorization": format!("Bearer {}", setup.token)}});
        let mut params = json!({
            "cwd": setup.cwd, "model": setup.model, "approvalPolicy": if setup.asks { "untrusted" } else { "never" },
            "sandbox": "danger-full-access", "config": {"mcp_servers": {MCP_SERVER: server}},
        });
        if let Some(session) = &setup.session {
            params["threadId"] = session.as_str().into();
        }
        let method = if setup.session.is_some() { "thread/resume" } else { "thread/start" };
        self.request(method, params, Awaited::Open(slot, setup, input));
    }

    fn replied(&mut self, frame: &Value) -> io::Result<()> {
        let Some(awaited) = frame["id"].as_u64().and_then(|id| self.awaited.remove(&id)) else { return Ok(()) };
        match (awaited, frame.get("error").map(|error| text(&error["message"]).to_owned())) {
            (Awaited::Initialize, Some(error)) => return Err(io::Error::other(error)),
            (Awaited::Initialize, None) => {
                self.initialized = true;
                self.pipes.send(json!({"method": "initialized"}));
            }
            (Awaited::Open(slot, setup, input), None) => {
                let id = text(&frame["result"]["thread"]["id"]).to_owned();
                self.link.report(slot, Report::Session(Some(id.clone())));
                self.slots.insert(id.clone(), slot);
                self.threads.insert(slot, Thread { id, ..Thread::default() });
                self.obey(slot, Command::Prompt(setup, input));
            }
            (Awaited::Open(slot, setup, input), Some(_)) if setup.session.is_some() => {
                self.open(slot, ThreadSetup { session: None, ..setup }, input);
            }
            (
                Awaited::Open(slot, _, Input { id: input, .. })
                | Awaited::Prompt(slot, input)
                | Awaited::Steer(slot, input),
                Some(error),
            ) => self.link.report(slot, Report::Refused { input, error }),
            (Awaited::Prompt(slot, input), None) => self.link.report(slot, Report::Took(input)),
            (Awaited::Steer(..), None) | (Awaited::Interrupt, _) => {}
        }
        Ok(())
    }

    fn notified(&mut self, frame: &Value) {
        let (params, item) = (&frame["params"], &frame["params"]["item"]);
        let Some(&slot) = self.slots.get(text(&params["threadId"])) else { return };
        let Some(thread) = self.threads.get_mut(&slot) else { return };
        let report = |report| self.link.report(slot, report);
        match (text(&frame["method"]), text(&item["type"])) {
            ("turn/started", _) => {
                thread.turn = text(&params["turn"]["id"]).into();
                report(Report::TurnStarted);
            }
            ("item/started", "userMessage") => {
                thread.steers.extract_if(.., |id| item["clientId"] == *id).for_each(|id| report(Report::Took(id)));
            }
            ("item/started", "commandExecution") => {
                let label = item["commandActions"][0]["command"].as_str().unwrap_or(text(&item["command"]));
                thread.commands.push(Shell { id: text(&item["id"]).into(), label: label.into() });
            }
            ("item/completed", "commandExecution") => {
                thread.commands.retain(|command| item["id"] != command.id);
                report(Report::Shells(thread.commands.clone()));
            }
            ("item/completed", "agentMessage") => report(Report::Said(text(&item["text"]).into())),
            ("item/commandExecution/requestApproval" | "item/fileChange/requestApproval", _) => {
                let request = new_id("request");
                self.questions.insert(request.clone(), frame["id"].clone());
                report(Report::Asked(request));
            }
            ("turn/completed", _) => {
                // A steer names its turn, so it can join no other.
                for input in thread.steers.drain(..) {
                    report(Report::Refused { input, error: "the turn has ended".into() });
                }
                report(Report::Shells(thread.commands.clone()));
                report(Report::TurnEnded(match text(&params["turn"]["status"]) {
                    "interrupted" => TurnEnd::Interrupted,
                    "failed" => TurnEnd::Failed(text(&params["turn"]["error"]["message"]).into()),
                    _ => TurnEnd::Completed,
                }));
            }
            _ => {}
        }
    }
}
