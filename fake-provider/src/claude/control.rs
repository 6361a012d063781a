//! Reads the host's frames: prompts go to the engine, and control requests are answered here.

use std::{io, process::ExitCode, sync::Arc};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Conversation, frames,
    input::{self, Control, ControlResponse, Frame, McpConfig},
    permission::Permission,
    result,
};
use crate::{
    args::Args,
    engine::{Action, Answer, Session},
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

        let asked = conversation.clone();
        session.setup().asks = Some(Box::new(move |action| asked.configured(action).is_none()));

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

    /// Answers a request. Whatever the engine says because of it comes after the answer.
    fn control(&self, request_id: &str, request: &Value) {
        let Ok(control) = Control::deserialize(request) else {
            let subtype = request["subtype"].as_str().unwrap_or_default();
            self.conversation.host.note_unknown(subtype);
            let error = format!("Unsupported control request subtype: {subtype}");
            return self
                .reply(request_id, json!({"subtype": "error", "error": error, "error_code": "unsupported_request"}));
        };
        let state = || self.conversation.state();
        let answer = |response: Value| self.reply(request_id, json!({"response": response}));
        match control {
            Control::Initialize { mcp_servers, forward_subagent_text } => {
                state().forwards_subagent_text |= forward_subagent_text == Some(true);
                let mut response = frames::initialized(&self.conversation);
                if let Some(servers) = mcp_servers {
                    self.set_servers(servers);
                    response["mcp_servers_applied"] = true.into();
                }
                let fields = json!({"response": response, "pending_permission_requests": [],
                                    "pending_user_dialog_requests": []});
                self.reply(request_id, fields);
            }
            Control::Interrupt => {
                // Kept until the engine has the interrupt, since a question that is dropped counts as denied.
                let questions = std::mem::take(&mut state().questions);
                for question in questions.keys() {
                    self.conversation.send(json!({"type": "control_cancel_request", "request_id": question}));
                }
                let queued = state().queued.clone();
                answer(json!({"still_queued": queued}));
                self.session.interrupt();
            }
            Control::SetPermissionMode { mode } => {
                answer(json!({"mode": mode}));
                self.conversation.set_mode(&mode);
            }
            Control::SetModel { model } => {
                if let Some(model) = model {
                    state().model = model;
                }
                self.reply(request_id, json!({}));
            }
            Control::McpSetServers { servers } => answer(self.set_servers(servers)),
            Control::McpStatus => {
                let status = frames::mcp_status(&state().mcp_servers);
                answer(status);
            }
            Control::StopTask { task_id } => {
                self.conversation.stop_task(&task_id);
                answer(json!({}));
                self.conversation.host.shells.kill(&task_id);
            }
            Control::GetUsage => answer(frames::usage_report()),
            Control::RenameSession => self.reply(request_id, json!({})),
        }
    }

    /// Sends a success, unless `fields` say otherwise.
    fn reply(&self, request_id: &str, fields: Value) {
        let response = frames::with(json!({"subtype": "success", "request_id": request_id}), fields);
        self.conversation.send(json!({"type": "control_response", "response": response}));
    }

    fn take_answer(&self, ControlResponse { request_id, response }: ControlResponse) {
        let Some((action, answer)) = self.conversation.state().questions.remove(&request_id) else { return };
        let allowed = response["behavior"] == "allow";
        self.conversation.state().permission = Some(match allowed {
            true => Permission::Granted,
            false => Permission::Refused(response["message"].as_str().unwrap_or("Permission denied").to_owned()),
        });
        if allowed {
            self.conversation.update_permissions(&response["updatedPermissions"]);
        }
        self.conversation.announce("running");
        let choice = match action {
            Action::Question(question) if allowed => response["updatedInput"]["answers"][question.text].as_str(),
            Action::Plan(_) if allowed && self.conversation.state().permission_mode == "plan" => {
                self.conversation.set_mode("default");
                None
            }
            _ => None,
        };
        let _ = answer.send(Answer { allowed, choice: choice.map(str::to_owned) });
        if response["interrupt"] == true {
            self.session.interrupt();
        }
    }
}

impl LineProtocol for Reader {
    const TERMINATED: u8 = super::TERMINATED;

    fn classify(&self, frame: &Value) -> Option<Request> {
        let (name, kind) = match (frame["type"].as_str()?, frame["request"]["subtype"].as_str()) {
            ("user", _) if matches!(frame["priority"].as_str(), Some("now" | "next")) => ("user", RequestKind::Steer),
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
            Ok(Frame::ControlRequest { request_id, request }) => self.control(&request_id, &request),
            Ok(Frame::ControlResponse { response }) => self.take_answer(response),
            Ok(Frame::KeepAlive | Frame::ControlCancelRequest) => {}
            Err(error) => self.conversation.host.note_unknown(format!("{}: {error}", frame["type"])),
        }
    }

    fn refuse(&mut self, frame: Value, message: &str) {
        match frame["request_id"].as_str() {
            Some(request_id) => self.reply(request_id, json!({"subtype": "error", "error": message})),
            // A prompt has no reply of its own, so its refusal is a result.
            None => self.conversation.emit(result::refusal(message)),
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
        self.conversation.drop_tasks();
    }
}
