//! Reads the host's frames: prompts go to the engine, and control requests are answered here.

use std::{io, process::ExitCode, sync::Arc};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Conversation, frames,
    input::{self, Control, Frame, McpConfig},
};
use crate::{
    args::Args,
    engine::{Action, Session},
    host::{Request, RequestKind},
    stdio::LineProtocol,
};

pub struct Reader {
    conversation: Arc<Conversation>,
    session: Session,
    /// The servers of `--mcp-config`, which a later request cannot remove.
    fixed_servers: Map<String, Value>,
}

impl Reader {
    pub fn new(conversation: Arc<Conversation>, session: Session, args: &Args) -> io::Result<Self> {
        let mut fixed_servers = Map::new();
        for config in args.values("--mcp-config") {
            let text =
                if config.trim_start().starts_with('{') { config.to_owned() } else { std::fs::read_to_string(config)? };
            let config: McpConfig = serde_json::from_str(&text)
                .map_err(|error| io::Error::other(format!("invalid --mcp-config: {error}")))?;
            fixed_servers.extend(config.mcp_servers);
        }

        let allowed = args.values("--allowedTools").chain(args.values("--allowed-tools"));
        let allowed: Vec<String> =
            allowed.flat_map(|list| list.split(',')).map(|rule| rule.trim().to_owned()).collect();
        let asked = conversation.clone();
        session.setup().asks = Some(Box::new(move |action| {
            asked.state().permission_mode != "bypassPermissions" && !allowed.iter().any(|rule| allows(rule, action))
        }));

        let reader = Self { conversation, session, fixed_servers };
        reader.set_servers(Map::new());
        Ok(reader)
    }

    /// Returns the reply to `mcp_set_servers`.
    fn set_servers(&self, servers: Map<String, Value>) -> Value {
        let all: Map<_, _> = self.fixed_servers.clone().into_iter().chain(servers).collect();
        self.session
            .set_mcp(all.iter().filter_map(|(name, settings)| Some((name.clone(), input::mcp_server(settings)?))));
        let old = std::mem::replace(&mut self.conversation.state().mcp_servers, all.clone());
        let only_in = |these: &Map<_, _>, those: &Map<String, Value>| -> Vec<String> {
            these.keys().filter(|name| !those.contains_key(*name)).cloned().collect()
        };
        json!({"added": only_in(&all, &old), "removed": only_in(&old, &all), "errors": {}})
    }

    fn control(&self, request: &Value) -> Result<Option<Value>, String> {
        let Ok(control) = Control::deserialize(request) else {
            let subtype = request["subtype"].as_str().unwrap_or_default();
            self.conversation.host.note_unknown(subtype);
            return Err(format!("Unsupported control request subtype: {subtype}"));
        };
        let state = || self.conversation.state();
        Ok(Some(match control {
            Control::Initialize { mcp_servers } => {
                let mut reply = frames::initialized(&state().permission_mode);
                if let Some(servers) = mcp_servers {
                    self.set_servers(servers);
                    reply["mcp_servers_applied"] = true.into();
                }
                reply
            }
            Control::Interrupt => {
                self.session.interrupt();
                json!({"still_queued": state().queued})
            }
            Control::SetPermissionMode { mode } => {
                state().permission_mode.clone_from(&mode);
                json!({"mode": mode})
            }
            Control::SetModel { model } => {
                if let Some(model) = model {
                    state().model = model;
                }
                return Ok(None);
            }
            Control::McpSetServers { servers } => self.set_servers(servers),
            Control::McpStatus => frames::mcp_status(&state().mcp_servers),
            Control::StopTask { task_id } => {
                self.conversation.host.shells.kill(&task_id);
                json!({})
            }
            Control::GetUsage => frames::usage_report(),
            Control::RenameSession => return Ok(None),
        }))
    }

    fn reply(&self, request_id: &str, outcome: Result<Option<Value>, String>) {
        let response = match outcome {
            Ok(Some(response)) => json!({"subtype": "success", "request_id": request_id, "response": response}),
            Ok(None) => json!({"subtype": "success", "request_id": request_id}),
            Err(error) => json!({"subtype": "error", "request_id": request_id, "error": error}),
        };
        self.conversation.send(json!({"type": "control_response", "response": response}));
    }
}

/// Whether an entry of `--allowedTools` covers an action.
fn allows(rule: &str, action: &Action) -> bool {
    let matches = |pattern: &str, text: &str| match pattern.strip_suffix('*') {
        Some(prefix) => text.starts_with(prefix.trim_end_matches([':', ' '])),
        None => pattern == text,
    };
    match action {
        Action::Shell(shell) => {
            let pattern = rule.strip_prefix("Bash(").and_then(|rest| rest.strip_suffix(')'));
            rule == "Bash" || pattern.is_some_and(|pattern| matches(pattern, &shell.run))
        }
        Action::Call { server, .. } => rule == format!("mcp__{server}") || matches(rule, &frames::tool_name(action)),
    }
}

impl LineProtocol for Reader {
    const TERMINATED: u8 = 143;

    fn classify(&self, frame: &Value) -> Option<Request> {
        let (name, kind) = match (frame["type"].as_str()?, frame["request"]["subtype"].as_str()) {
            ("user", _) if frame["priority"].is_string() => ("user", RequestKind::Steer),
            ("user", _) => ("user", RequestKind::Prompt),
            ("control_request", Some("interrupt")) => ("interrupt", RequestKind::Interrupt),
            ("control_request", Some(name)) => (name, RequestKind::Other),
            _ => return None,
        };
        Some(Request { name: name.to_owned(), kind, session: None })
    }

    fn handle(&mut self, frame: Value) {
        match Frame::deserialize(&frame) {
            Ok(Frame::User(message)) => self.session.prompt(message.into()),
            Ok(Frame::ControlRequest { request_id, request }) => self.reply(&request_id, self.control(&request)),
            Ok(Frame::ControlResponse { response }) => {
                let question = self.conversation.state().questions.remove(&response.request_id);
                if let Some(answer) = question {
                    self.conversation.announce("running");
                    let _ = answer.send(response.response["behavior"] == "allow");
                    if response.response["interrupt"] == true {
                        self.session.interrupt();
                    }
                }
            }
            Ok(Frame::KeepAlive | Frame::ControlCancelRequest) => {}
            Err(error) => self.conversation.host.note_unknown(format!("{}: {error}", frame["type"])),
        }
    }

    fn refuse(&mut self, frame: Value, message: &str) {
        match frame["request_id"].as_str() {
            Some(request_id) => self.reply(request_id, Err(message.to_owned())),
            // A prompt has no reply of its own, so its refusal is a result.
            None => self.conversation.emit(frames::refused_prompt(message)),
        }
    }

    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()> {
        Err(io::Error::other(format!("Error parsing streaming input line: {error}")))
    }

    fn drain(&mut self) -> impl Future<Output = ExitCode> + 'static {
        {
            // Nobody is left to allow anything.
            let mut state = self.conversation.state();
            state.input_ended = true;
            state.questions.clear();
        }
        let (settled, conversation) = (self.session.settled(true), self.conversation.clone());
        async move {
            settled.await;
            conversation.exit_code()
        }
    }

    fn terminate(&mut self) {
        let jobs = std::mem::take(&mut self.conversation.state().jobs);
        for job in &jobs {
            self.conversation.emit(frames::task_notification(job, "stopped", "", frames::label(&job.tool)));
            self.conversation.emit(frames::task_updated(job, "killed"));
        }
        if !jobs.is_empty() {
            self.conversation.emit(frames::background_tasks(&[]));
        }
    }
}
