//! Tool calls: shells, MCP tools, and the permission to use them.

use contracts::{hub::ToolReply, time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    conversation::Conversation,
    new_id,
    record::{Delivery, Item, ItemKind},
    rules::{self, Effect, Rule},
    without_nulls,
};
use crate::{
    engine::{Action, Finished, Tool, ToolEnd},
    host::{ShellEnd, Started},
};

/// The tool call that the open step waits for.
pub struct OpenTool {
    id: String,
    /// The MCP call inside a call of `execute`, as its metadata lists it.
    inner_call: Option<Value>,
    shell: Option<String>,
    question: Option<String>,
    /// Why it may not run, where the model is told.
    objection: Option<String>,
}

pub struct Question {
    pub request: Value,
    /// What the answer `always` allows from then on.
    grant: Rule,
    answer: oneshot::Sender<bool>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Once,
    Always,
    Reject,
}

#[derive(Clone, Serialize)]
pub struct ShellInfo {
    id: String,
    status: &'static str,
    command: String,
    pub cwd: String,
    shell: &'static str,
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit: Option<i32>,
    metadata: Value,
    time: Value,
}

/// The action and the resource that rules are matched against.
fn subject(action: &Action) -> (String, &str) {
    match action {
        Action::Shell(shell) => ("shell".into(), &shell.run),
        Action::Call { server, call } => (format!("{server}_{}", call.tool), "*"),
    }
}

fn command(tool: &Tool) -> &str {
    subject(&tool.action).1
}

fn success(texts: impl IntoIterator<Item = String>, mut metadata: Value) -> Value {
    metadata["truncated"] = false.into();
    let content: Value = texts.into_iter().map(|text| json!({"type": "text", "text": text})).collect();
    json!({"content": content, "metadata": metadata})
}

fn failure(kind: &str, message: &str) -> Value {
    json!({"error": {"type": kind, "message": message}})
}

fn shell_result(end: &ShellEnd) -> Value {
    let output = if end.output.is_empty() { "(no output)" } else { &end.output };
    let metadata = without_nulls(json!({"status": "completed", "exit": end.exit_code}));
    let code = end.exit_code.filter(|code| *code != 0).map(|code| format!("Exited with code {code}"));
    success([output.to_owned()].into_iter().chain(code), metadata)
}

fn call_result(reply: &ToolReply, inner_call: Option<Value>) -> Value {
    let text = reply.text();
    match inner_call {
        None if reply.is_error => failure("tool.execution", &text),
        None => success([text], json!({})),
        // The code ran, whatever became of the call in it.
        Some(mut call) if reply.is_error => {
            call["status"] = "error".into();
            success([text], json!({"toolCalls": [call], "error": true}))
        }
        Some(mut call) => {
            call["status"] = "completed".into();
            success(
                [reply.structured.as_ref().map_or(text, |value| format!("{value:#}"))],
                json!({"toolCalls": [call]}),
            )
        }
    }
}

impl Conversation {
    pub fn effect(&self, action: &Action) -> Effect {
        let (action, resource) = subject(action);
        match rules::decide(self.rules(), &action, resource).unwrap_or(Effect::Allow) {
            Effect::Ask => rules::decide(&self.server.state().folder(self.directory()).grants, &action, resource)
                .unwrap_or(Effect::Ask),
            effect => effect,
        }
    }

    pub fn start_tool(&mut self, tool: &Tool) {
        let (name, input, inner_call) = match &tool.action {
            Action::Shell(shell) if shell.background => {
                ("shell".into(), json!({"command": shell.run, "background": true}), None)
            }
            Action::Shell(shell) => ("shell".into(), json!({"command": shell.run}), None),
            Action::Call { server, call } if self.server.state().folder(self.directory()).mcp.is_direct(server) => {
                (subject(&tool.action).0, json!(call.args), None)
            }
            Action::Call { server, call } => {
                let code = format!("return await tools[{}].{}({})", json!(server), call.tool, json!(call.args));
                let inner = json!({"tool": format!("{server}.{}", call.tool), "status": "running", "input": call.args});
                ("execute".into(), json!({"code": code}), Some(inner))
            }
        };
        let id = format!("call_{}", tool.id);
        self.call_tool(&id, &name, &input);
        if let Some(call) = &inner_call {
            self.emit_in_step("tool.progress", json!({"id": id, "metadata": {"toolCalls": [call]}}));
        }
        self.tool = Some(OpenTool { id, inner_call, shell: None, question: None, objection: None });
    }

    pub fn ask(&mut self, tool: &Tool, answer: oneshot::Sender<bool>) {
        let is_denied = self.effect(&tool.action) == Effect::Deny;
        let (Some(open), Some(step)) = (&mut self.tool, &self.step) else { return };
        let (action, resource) = subject(&tool.action);
        if is_denied {
            return open.objection = Some(format!("Permission denied: {action}"));
        }
        let save = match resource.split_whitespace().next() {
            Some(program) if program != "*" => format!("{program} *"),
            _ => "*".into(),
        };
        let id = open.question.insert(new_id("per")).clone();
        let request = json!({"id": id, "sessionID": self.record.info.id, "action": action, "resources": [resource],
            "save": [save], "source": {"type": "tool", "messageID": step.id, "id": open.id}});
        self.server.publish(Some(self.id()), self.directory(), "permission.asked", request.clone());
        let grant = Rule { action, resource: save, effect: Effect::Allow };
        self.questions.insert(id, Question { request, grant, answer });
    }

    /// Returns whether the request was open.
    pub fn answer(&mut self, id: &str, decision: Decision, message: Option<String>) -> bool {
        let Some(question) = self.questions.remove(id) else { return false };
        let replied = json!({"sessionID": self.id(), "requestID": id, "reply": decision});
        self.server.publish(Some(self.id()), self.directory(), "permission.replied", replied);
        if decision == Decision::Always {
            self.server.state().folder(self.directory()).grants.push(question.grant);
        }
        if let Some(open) = self.tool.as_mut().filter(|open| open.question.as_deref() == Some(id)) {
            open.objection = message.filter(|message| !message.is_empty());
        }
        // A script that abandoned the request no longer listens.
        let _ = question.answer.send(decision != Decision::Reject);
        true
    }

    pub fn start_shell(&mut self, tool: &Tool, shell: &Started) {
        let info = ShellInfo {
            id: shell.id.clone(),
            status: "running",
            command: command(tool).to_owned(),
            cwd: self.directory().to_owned(),
            shell: "/bin/bash",
            file: shell.output_file.to_string_lossy().into_owned(),
            pid: None,
            exit: None,
            metadata: json!({"sessionID": self.id()}),
            time: json!({"started": shell.at}),
        };
        self.server.publish(Some(self.id()), &info.cwd, "shell.created", json!({"info": info}));
        self.server.state().shells.insert(shell.id.clone(), ShellInfo { pid: Some(shell.pid), ..info });
        let Some(open) = &mut self.tool else { return };
        open.shell = Some(shell.id.clone());
        let progress = json!({"id": open.id, "metadata": {"shellID": shell.id}});
        self.emit_in_step("tool.progress", progress);
    }

    /// `end` is `None` for a shell that the server killed, which it also forgets.
    fn end_shell(&self, id: &str, end: Option<&ShellEnd>) {
        let Some(mut info) = self.server.state().shells.remove(id) else { return };
        info.exit = end.and_then(|end| end.exit_code);
        info.status = if info.exit.is_some() { "exited" } else { "killed" };
        info.time["completed"] = time::now_ms().into();
        let exited = without_nulls(json!({"id": id, "status": info.status, "exit": info.exit}));
        self.server.publish(Some(self.id()), &info.cwd, "shell.exited", exited);
        match end {
            Some(_) => drop(self.server.state().shells.insert(id.to_owned(), info)),
            None => self.server.publish(Some(self.id()), &info.cwd, "shell.deleted", json!({"id": id})),
        }
    }

    pub fn end_tool(&mut self, end: &ToolEnd) {
        let Some(open) = self.tool.take() else { return };
        if let Some(question) = &open.question {
            self.questions.remove(question);
        }
        let mut result = match end {
            ToolEnd::Exited { shell, end } => {
                self.end_shell(&shell.id, (!end.stopped).then_some(end));
                if end.stopped { failure("tool.execution", "The shell was removed") } else { shell_result(end) }
            }
            ToolEnd::Detached(Started { id, output_file, .. }) => {
                let file = output_file.display();
                let moved =
                    format!("Command moved to the background (shell ID: {id}).\nOutput is streaming to: {file}");
                success([moved, "Its end will be reported.".into()], json!({"status": "running", "shellID": id}))
            }
            ToolEnd::Replied(reply) => call_result(reply, open.inner_call),
            ToolEnd::Denied => match &open.objection {
                Some(objection) => failure("permission.rejected", objection),
                None => {
                    self.declined = true;
                    self.session.interrupt();
                    failure("aborted", "The user declined this tool call")
                }
            },
            ToolEnd::Interrupted => {
                let mut result = failure("aborted", "Tool execution interrupted");
                if let Some(shell) = &open.shell {
                    self.end_shell(shell, None);
                    result["metadata"] = json!({"shellID": shell});
                }
                result
            }
            ToolEnd::Broken(message) => failure("tool.execution", message),
        };
        let (kind, status) = if result["error"].is_null() { ("success", "completed") } else { ("failed", "error") };
        if let Some(part) = self.parts().and_then(|parts| parts.last_mut()) {
            let input = part["state"]["input"].take();
            part["state"] = result.clone();
            (part["state"]["status"], part["state"]["input"]) = (status.into(), input);
            part["time"]["completed"] = time::now_ms().into();
        }
        // An aborted tool takes its step with it, when the turn ends.
        let is_aborted = result["error"]["type"] == "aborted";
        (result["id"], result["executed"]) = (open.id.into(), false.into());
        self.emit_in_step(&format!("tool.{kind}"), result);
        if !is_aborted {
            self.end_step();
        }
    }

    /// Puts the end of a background shell in the inbox.
    pub fn report_shell(&mut self, Finished { job, end }: &Finished) {
        let (id, command) = (&job.shell.id, command(&job.tool));
        self.end_shell(id, (!end.stopped).then_some(end));
        let (state, output) = if end.stopped { ("error", "Shell.NotFoundError") } else { ("completed", &*end.output) };
        let mut metadata = json!({"source": "shell", "shellID": id, "jobID": id, "state": state});
        if !end.stopped {
            json_patch::merge(&mut metadata, &json!({"truncated": false, "exit": end.exit_code}));
        }
        let text = format!("<shell id=\"{id}\" state=\"{state}\" command=\"{command}\">\n{output}\n</shell>");
        let payload = json!({"text": text, "description": command, "metadata": metadata});
        self.enqueue(Item { scripted: true, ..Item::new(None, ItemKind::Synthetic, payload, Delivery::Steer) });
    }
}
