//! Claude Code's stream-json: one process for each thread.

use std::{
    collections::{HashMap, VecDeque},
    io,
    ops::ControlFlow,
    process::ExitStatus,
};

use contracts::t3::MCP_SERVER;
use serde_json::{Value, json};

use super::{
    Command, Commands, Input, Link, Report, Shell, ThreadSetup, TurnEnd, list,
    process::{Launch, Pipes},
    text,
};
use crate::{Slot, new_id};

struct Claude<'a> {
    pipes: Pipes,
    link: &'a Link,
    slot: Slot,
    /// The inputs that Claude has not yet said it has queued.
    unacknowledged: VecDeque<String>,
    /// The tool's input for each open permission request.
    questions: HashMap<String, Value>,
    interrupted: bool,
}

pub async fn host(
    mut launch: Launch,
    link: &Link,
    mut commands: Commands,
    slot: Slot,
    setup: ThreadSetup,
) -> io::Result<ExitStatus> {
    let permissions: &[&str] = match setup.asks {
        true => &["--permission-mode=default"],
        false => &["--permission-mode=bypassPermissions", "--allow-dangerously-skip-permissions"],
    };
    (launch.command.current_dir(&setup.cwd))
        .args(["--output-format", "stream-json", "--verbose", "--input-format", "stream-json"])
        .args(["--permission-prompt-tool", "stdio", "--allowedTools", &format!("mcp__{MCP_SERVER}")])
        .arg(format!("--model={}", setup.model))
        .args(permissions)
        .args(setup.session.map(|session| format!("--resume={session}")));
    let server =
        json!({"type": "http", "url": link.mcp_url, "headers": {"Authorization": format!("Bearer {}", setup.token)}});
    let talk = |pipes| async move {
        let (unacknowledged, questions) = Default::default();
        let mut claude = Claude { pipes, link, slot, unacknowledged, questions, interrupted: false };
        claude.control(json!({"subtype": "initialize"}));
        claude.control(json!({"subtype": "mcp_set_servers", "servers": {MCP_SERVER: server}}));
        loop {
            tokio::select! {
                Some((_, command)) = commands.recv() => claude.obey(command),
                frame = claude.pipes.frame() => if frame.is_none_or(|frame| claude.read(&frame).is_break()) {
                    return Ok(());
                },
            }
        }
    };
    launch.run(talk).await
}

impl Claude<'_> {
    fn report(&self, report: Report) {
        self.link.report(self.slot, report);
    }

    fn control(&self, request: Value) {
        self.pipes.send(json!({"type": "control_request", "request_id": new_id("request"), "request": request}));
    }

    fn obey(&mut self, command: Command) {
        let mut user = |Input { id, text }| {
            self.unacknowledged.push_back(id.clone());
            let message = json!({"role": "user", "content": [{"type": "text", "text": text}]});
            json!({"type": "user", "message": message, "parent_tool_use_id": null, "uuid": id})
        };
        match command {
            Command::Prompt(_, input) => self.pipes.send(user(input)),
            Command::Steer(input) => {
                let mut frame = user(input);
                frame["priority"] = "now".into();
                self.pipes.send(frame);
            }
            Command::Interrupt => {
                self.interrupted = true;
                self.control(json!({"subtype": "interrupt"}));
            }
            Command::Answer { request, accept } => {
                let answer = match self.questions.remove(&request) {
                    Some(input) if accept => json!({"behavior": "allow", "updatedInput": input}),
                    _ => json!({"behavior": "deny", "message": "The user declined."}),
                };
                let response = json!({"subtype": "success", "request_id": request, "response": answer});
                self.pipes.send(json!({"type": "control_response", "response": response}));
            }
        }
    }

    /// Breaks when the process is of no further use.
    fn read(&mut self, frame: &Value) -> ControlFlow<()> {
        match (text(&frame["type"]), text(&frame["subtype"])) {
            ("system", "init") => {
                self.report(Report::Session(Some(text(&frame["session_id"]).into())));
                self.report(Report::TurnStarted);
            }
            ("system", "background_tasks_changed") => {
                let shells = list(&frame["tasks"]).iter().filter(|task| task["task_type"] == "local_bash");
                let shell = |task: &Value| Shell {
                    id: text(&task["task_id"]).into(),
                    label: text(&task["description"]).into(),
                };
                self.report(Report::Shells(shells.map(shell).collect()));
            }
            ("command_lifecycle", _) => {
                let id = text(&frame["command_uuid"]);
                self.unacknowledged.retain(|other| other != id);
                if frame["state"] == "started" {
                    self.report(Report::Took(id.into()));
                }
            }
            ("assistant", _) => {
                let blocks = list(&frame["message"]["content"]).iter().filter(|block| block["type"] == "text");
                blocks.for_each(|block| self.report(Report::Said(text(&block["text"]).into())));
            }
            ("control_request", _) if frame["request"]["subtype"] == "can_use_tool" => {
                let id = text(&frame["request_id"]);
                self.questions.insert(id.into(), frame["request"]["input"].clone());
                self.report(Report::Asked(id.into()));
            }
            ("result", _) => return self.result(frame),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn result(&mut self, frame: &Value) -> ControlFlow<()> {
        if frame["startup_failure_reason"] == "resume_target_not_found" {
            self.report(Report::Session(None));
            return ControlFlow::Break(());
        }
        // T3 closes Claude after a stop too. Left alive, it would go on with any steer that was waiting.
        if self.interrupted {
            return ControlFlow::Break(());
        }
        if frame["is_error"] != true {
            self.report(Report::TurnEnded(TurnEnd::Completed));
            return ControlFlow::Continue(());
        }
        let error = frame["errors"][0].as_str().unwrap_or(text(&frame["result"])).to_owned();
        // An error that belongs to no turn is about a message that was never queued.
        let ends_turn = frame.get("user_message_uuids").or(frame.get("origin")).is_some();
        let refused = self.unacknowledged.pop_front_if(|_| !ends_turn);
        self.report(match refused {
            Some(input) => Report::Refused { input, error },
            None => Report::TurnEnded(TurnEnd::Failed(error)),
        });
        ControlFlow::Continue(())
    }
}
