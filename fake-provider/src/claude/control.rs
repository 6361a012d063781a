//! Reads the host's frames: prompts go to the engine, and control requests are answered here.

use std::{io, process::ExitCode, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Conversation, SURFACE, frames, hooks,
    input::{Control, ControlResponse, Frame, Initialize},
    mcp, options, result,
};
use crate::{
    host::{Concerns, Heard, Request, RequestKind},
    stdio::LineProtocol,
    surface::{Verdict, lacks},
};

pub struct Reader(pub Arc<Conversation>);

impl Reader {
    /// Answers a request. Whatever the engine says because of it comes after the answer.
    fn control(&self, request_id: &str, request: &Value) {
        let subtype = request["subtype"].as_str().unwrap_or_default();
        let unsupported = |error: String| {
            self.0.host.note_unknown(subtype);
            self.reply(request_id, json!({"subtype": "error", "error": error, "error_code": "unsupported_request"}));
        };
        let served = match SURFACE.verdict("Control requests", subtype) {
            None => return unsupported(format!("Unsupported control request subtype: {subtype}")),
            Some(Verdict::Refused) => return unsupported(lacks(format_args!("the control request {subtype}"))),
            Some(_) => Control::deserialize(request).map_err(|error| format!("invalid {subtype}: {error}")),
        };
        if let Err(error) = served.and_then(|control| self.serve(request_id, control)) {
            self.reply(request_id, json!({"subtype": "error", "error": error}));
        }
    }

    /// Sends the success. An error is left for the caller to send.
    fn serve(&self, request_id: &str, control: Control) -> Result<(), String> {
        let conversation = &self.0;
        let answer = |response: Value| self.reply(request_id, json!({"response": response}));
        let done = || self.reply(request_id, json!({}));
        match control {
            Control::Initialize(request) => {
                let fields = json!({"response": self.initialize(*request)?, "pending_permission_requests": [],
                                    "pending_user_dialog_requests": []});
                self.reply(request_id, fields);
            }
            Control::Interrupt { cancel_queued } => {
                let queued = conversation.state().queued.clone();
                if cancel_queued == Some(true) && !queued.is_empty() {
                    return Err(lacks("`cancel_queued` in an interrupt"));
                }
                conversation.interrupt(|| answer(json!({"still_queued": queued})));
            }
            Control::SetPermissionMode { mode } => {
                answer(json!({"mode": mode}));
                conversation.set_mode(&mode);
            }
            Control::SetModel { model } => {
                if conversation.state().hooks().any(|hook| hook.event.ends_with("ModelSwitch")) {
                    return Err(lacks("the hooks PreModelSwitch and PostModelSwitch"));
                }
                model.into_iter().for_each(|model| conversation.state().model = model);
                done();
            }
            Control::ApplyFlagSettings { settings } => {
                conversation.apply_settings(&settings);
                done();
            }
            Control::McpSetServers { servers } => {
                mcp::check(&servers)?;
                answer(conversation.set_servers(servers));
            }
            Control::McpStatus => {
                let status = conversation.state().mcp.status();
                answer(status);
            }
            Control::StopTask { task_id } => {
                conversation.stop_task(&task_id);
                answer(json!({}));
                conversation.host.shells.kill(&task_id);
            }
            Control::GetUsage => answer(frames::usage_report()),
            Control::RenameSession { title } => {
                conversation.name(&title, json!({"renamed_remotely": true}));
                done();
            }
            Control::Ignored => done(),
        }
        Ok(())
    }

    fn initialize(&self, request: Initialize) -> Result<Value, String> {
        let conversation = &self.0;
        let callbacks = request.hooks.map(hooks::registered);
        if let Some(hook) = callbacks.iter().flatten().find(|hook| SURFACE.refuses("Hooks", &hook.event)) {
            return Err(lacks(format_args!("the hook {}", hook.event)));
        }
        if request.tool_aliases.is_some_and(|aliases| !aliases.is_empty()) {
            return Err(lacks("`toolAliases`"));
        }
        let mut plugins = request.plugins.iter().flatten().filter_map(|plugin| plugin["path"].as_str());
        plugins.find_map(options::lacked_in_plugin).map_or(Ok(()), |what| Err(lacks(what)))?;
        request.mcp_servers.iter().chain(&request.sdk_mcp_server_configs).try_for_each(mcp::check)?;

        request.settings.iter().for_each(|settings| conversation.apply_settings(settings));
        request.title.iter().for_each(|title| conversation.name(title, json!({})));
        let mut response = frames::initialized(conversation);
        {
            let mut state = conversation.state();
            state.forwards_subagent_text |= request.forward_subagent_text == Some(true);
            state.schema = request.json_schema.or(state.schema.take());
            if let Some(callbacks) = callbacks {
                state.callbacks = callbacks;
                response["hooks_applied"] = true.into();
            }
        }
        if request.mcp_servers.is_some() {
            response["mcp_servers_applied"] = true.into();
        }
        let mut servers = request.mcp_servers.unwrap_or_else(|| conversation.loose_servers());
        servers.extend(request.sdk_mcp_servers.into_iter().flatten().map(|name| (name, json!({"type": "sdk"}))));
        conversation.set_servers(servers);
        Ok(response)
    }

    /// Sends a success, unless `fields` say otherwise.
    fn reply(&self, request_id: &str, fields: Value) {
        let response = frames::with(json!({"subtype": "success", "request_id": request_id}), fields);
        self.0.send(json!({"type": "control_response", "response": response}));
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

    fn describe(&self, frame: &Value) -> Option<Heard> {
        let session = self.0.key.clone();
        let (named_by, body) = match frame["type"].as_str()? {
            "keep_alive" => return None,
            "control_response" => {
                let reply = &frame["response"];
                let params = reply.get("error").map_or_else(|| reply["response"].clone(), |it| json!({"error": it}));
                return Some(Heard::Answer { id: reply["request_id"].clone(), params, session: Some(session) });
            }
            "control_request" => ("subtype", &frame["request"]),
            _ => ("type", frame),
        };
        let mut params = body.as_object()?.clone();
        let method = params.remove(named_by)?.as_str()?.to_owned();
        Some(Heard::Request { method, params: params.into(), concerns: Concerns::Session(session) })
    }

    fn handle(&mut self, frame: Value) {
        match Frame::deserialize(&frame) {
            Ok(Frame::User(message)) => {
                let origin = message.uuid.clone().zip(message.origin.clone());
                self.0.state().origins.extend(origin);
                self.0.session().prompt(message.into());
            }
            Ok(Frame::ControlRequest { request_id, request }) => self.control(&request_id, &request),
            Ok(Frame::ControlResponse { response: ControlResponse { request_id, response, error } }) => {
                self.0.take_response(&request_id, error.map_or(Ok(response), Err));
            }
            Ok(Frame::KeepAlive | Frame::ControlCancelRequest) => {}
            Err(error) => self.0.host.note_unknown(format!("{}: {error}", frame["type"])),
        }
    }

    fn refuse(&mut self, frame: Value, message: &str) {
        match frame["request_id"].as_str() {
            Some(request_id) => self.reply(request_id, json!({"subtype": "error", "error": message})),
            // A prompt has no reply of its own, so its refusal is a result.
            None => self.0.emit(result::refusal(message)),
        }
    }

    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()> {
        Err(io::Error::other(format!("Error parsing streaming input line: {error}")))
    }

    fn drain(&mut self) -> impl Future<Output = ExitCode> + 'static {
        {
            // Nobody is left to answer anything.
            let mut state = self.0.state();
            state.input_ended = true;
            state.questions.clear();
            state.awaited.clear();
        }
        let (settled, conversation) = (self.0.session().settled(true), self.0.clone());
        async move {
            settled.await;
            conversation.exit_code()
        }
    }

    fn terminate(&mut self) {
        self.0.drop_tasks();
    }
}
