//! Tool calls: their start, the permission to make them, and their end.

use contracts::{hub::ToolReply, lock, time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    Conversation, files, form,
    outcome::{failure, success},
    subagent::AGENT,
};
use crate::{
    engine::{Action, Answer, Tool, ToolEnd, TurnOutcome},
    host::{ShellEnd, Started},
    opencode::{
        common::Attendant,
        config, new_id,
        rules::{self, Effect, Rule},
        without_nulls,
    },
};

const NOBODY_TO_ASK: &str = "This non-interactive run cannot ask the user for permission, so the request was rejected.";

/// The tool call that the open step waits for.
pub struct OpenTool {
    pub id: String,
    /// The MCP call inside a call of `execute`, as its metadata lists it.
    inner_call: Option<Value>,
    pub shell: Option<String>,
    question: Option<String>,
    /// Why it may not run, where the model is told.
    objection: Option<String>,
}

pub struct Question {
    pub request: Value,
    /// What the answer `always` allows from then on.
    grant: Rule,
    answer: oneshot::Sender<Answer>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Once,
    Always,
    Reject,
}

/// The action and the resource that rules are matched against.
fn subject(action: &Action) -> (String, &str) {
    match action {
        Action::Shell(shell) => ("shell".into(), &shell.run),
        Action::Call { server, call } => (format!("{server}_{}", call.tool), "*"),
        Action::Edit(change) => ("edit".into(), &change.file.name),
        Action::Read(file) => ("read".into(), &file.name),
        Action::Search { pattern, .. } => ("grep".into(), pattern),
        Action::Question(_) => ("question".into(), "*"),
        Action::Subagent { .. } => ("subagent".into(), AGENT),
        Action::Todo(_) | Action::Plan(_) => unreachable!("the voice lacks these"),
    }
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
        let mut state = self.common.state();
        let folder = state.folder(self.directory());
        let configured = folder.configured.get_or_insert_with(|| config::rules(self.directory()));
        let by_agent = self.plans_only(&action).then_some(Effect::Deny);
        let decided = rules::decide(self.rules(), &action, resource).or(by_agent);
        match decided.or_else(|| rules::decide(configured, &action, resource)).unwrap_or(Effect::Allow) {
            Effect::Ask => rules::decide(&folder.grants, &action, resource).unwrap_or(Effect::Ask),
            effect => effect,
        }
    }

    fn plans_only(&self, action: &str) -> bool {
        action == "edit" && self.record.info.settings.agent.as_deref() == Some("plan")
    }

    pub fn start_tool(&mut self, tool: &Tool) {
        let (name, input, inner_call) = match &tool.action {
            Action::Shell(shell) if shell.background => {
                ("shell".into(), json!({"command": shell.run, "background": true}), None)
            }
            Action::Shell(shell) => ("shell".into(), json!({"command": shell.run}), None),
            Action::Call { server, call } if self.common.state().folder(self.directory()).mcp.is_direct(server) => {
                (subject(&tool.action).0, json!(call.args), None)
            }
            Action::Call { server, call } => {
                let code = format!("return await tools[{}].{}({})", json!(server), call.tool, json!(call.args));
                let inner = json!({"tool": format!("{server}.{}", call.tool), "status": "running", "input": call.args});
                ("execute".into(), json!({"code": code}), Some(inner))
            }
            Action::Edit(change) => ("write".into(), json!({"path": change.file.name, "content": change.after}), None),
            Action::Read(file) => ("read".into(), json!({"path": file.name}), None),
            Action::Search { pattern, within } => {
                ("grep".into(), json!({"pattern": pattern, "path": within.name}), None)
            }
            Action::Question(question) => ("question".into(), form::input(question), None),
            Action::Subagent { task, background } => {
                let input = json!({"agent": AGENT, "description": task, "prompt": task, "background": background.then_some(true)});
                ("subagent".into(), without_nulls(input), None)
            }
            Action::Todo(_) | Action::Plan(_) => unreachable!("the voice lacks these"),
        };
        let id = format!("call_{}", tool.id);
        self.call_tool(&id, &name, &input);
        if let Some(call) = &inner_call {
            self.emit_in_step("tool.progress", json!({"id": id, "metadata": {"toolCalls": [call]}}));
        }
        self.tool = Some(OpenTool { id, inner_call, shell: None, question: None, objection: None });
    }

    pub fn ask(&mut self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        let is_denied = self.effect(&tool.action) == Effect::Deny;
        let (action, resource) = subject(&tool.action);
        let plans_only = self.plans_only(&action);
        let (Some(open), Some(step)) = (&mut self.tool, &self.step) else { return };
        open.objection = match self.common.attendant {
            _ if is_denied && plans_only => Some("Cannot use write to modify files outside the Plan directory".into()),
            _ if is_denied => Some(format!("Permission denied: {action}")),
            Attendant::Nobody => Some(NOBODY_TO_ASK.into()),
            Attendant::Allows => return drop(answer.send(true.into())),
            Attendant::Answers | Attendant::Permits => None,
        };
        if open.objection.is_some() {
            return;
        }
        let save = match (&tool.action, resource.split_whitespace().next()) {
            (Action::Shell(_), Some(program)) if program != "*" => format!("{program} *"),
            (Action::Subagent { .. }, _) => resource.to_owned(),
            _ => "*".into(),
        };
        let id = open.question.insert(new_id("per")).clone();
        // A question can only be allowed once.
        let saved = (!matches!(tool.action, Action::Question(_))).then_some([&save]);
        let request = without_nulls(json!({"id": id, "sessionID": self.record.info.id, "action": action,
            "resources": [resource], "save": saved, "metadata": files::permission_metadata(&tool.action),
            "source": {"type": "tool", "messageID": step.id, "id": open.id}}));
        self.common.publish(Some(self.id()), self.directory(), "permission.asked", request.clone());
        let grant = Rule { action, resource: save, effect: Effect::Allow };
        self.questions.insert(id, Question { request, grant, answer });
    }

    /// Returns whether the request was open.
    pub fn answer(&mut self, id: &str, decision: Decision, message: Option<String>) -> bool {
        let Some(question) = self.questions.remove(id) else { return false };
        let replied = json!({"sessionID": self.id(), "requestID": id, "reply": decision});
        self.common.publish(Some(self.id()), self.directory(), "permission.replied", replied);
        if decision == Decision::Always {
            self.common.state().folder(self.directory()).grants.push(question.grant);
        }
        if let Some(open) = self.tool.as_mut().filter(|open| open.question.as_deref() == Some(id)) {
            open.objection = message.filter(|message| !message.is_empty());
        }
        // A script that abandoned the request no longer listens.
        let _ = question.answer.send((decision != Decision::Reject).into());
        true
    }

    pub fn end_tool(&mut self, tool: &Tool, end: &ToolEnd) {
        let Some(open) = self.tool.take() else { return };
        if let Some(question) = &open.question {
            self.questions.remove(question);
        }
        let was_form_open = self.close_form();
        let subagent = self.subagent.as_ref().map(|child| lock(child).id().to_owned());
        // An interrupt reaches a subagent only after its parent has stopped.
        match TurnOutcome::of_subagent(end) {
            TurnOutcome::Interrupted => {}
            outcome => self.end_subagent(&outcome),
        }
        let mut result = match end {
            ToolEnd::Text(report) if let Some(child) = &subagent => success(
                [format!("<subagent sessionID=\"{child}\" state=\"completed\">\n{report}\n</subagent>")],
                json!({"sessionID": child, "status": "completed"}),
            ),
            ToolEnd::Done | ToolEnd::Text(_) | ToolEnd::Found(_) | ToolEnd::NotFound => {
                files::result(&tool.action, end)
            }
            ToolEnd::Chosen(choice) => form::result(&tool.action.command(), choice.as_deref()),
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
            ToolEnd::Launched => {
                let child = self.beside.get(&tool.id).map(|child| lock(child).id().to_owned()).unwrap_or_default();
                let text = format!("The subagent is working in the background (sessionID: {child}).");
                success([text], json!({"sessionID": child, "status": "running"}))
            }
            ToolEnd::Replied(reply) => call_result(reply, open.inner_call),
            ToolEnd::Denied => match &open.objection {
                Some(objection) => failure("permission.rejected", objection),
                None => {
                    self.declined = true;
                    self.session.interrupt();
                    let what = if was_form_open { "dismissed this question" } else { "declined this tool call" };
                    failure("aborted", &format!("The user {what}"))
                }
            },
            ToolEnd::Interrupted => {
                let mut result = failure("aborted", "Tool execution interrupted");
                if let Some(shell) = &open.shell {
                    self.end_shell(shell, None);
                    result["metadata"] = json!({"shellID": shell});
                }
                if let Some(child) = subagent {
                    result["error"]["message"] = format!("Tool execution interrupted (sessionID: {child})").into();
                    result["metadata"] = json!({"sessionID": child, "status": "running"});
                }
                result
            }
            ToolEnd::Broken(message) | ToolEnd::Unavailable(message) => failure("tool.execution", message),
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
}
