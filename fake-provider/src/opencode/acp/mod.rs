//! `opencode acp`: the Agent Client Protocol, as a front for a server in the same process.

mod updates;

use std::{
    io,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use agent_client_protocol_schema::v1::{Error, NewSessionRequest, PromptRequest};
use contracts::{Provider, lock};
use serde_json::{Value, json};

use self::updates::{State, Updates};
use super::{
    SURFACE, TERMINATED, VERSION,
    common::Attendant,
    conversation::Decision,
    conversation::Handle,
    new_id,
    record::{Delivery, Item, ItemKind, Model},
    server::Server,
};
use crate::{
    acp::{self, Workspace, because, invalid, parse},
    host::{Heard, Host, Request},
    jsonrpc::Message,
    stdio::{self, LineProtocol},
    surface::lacks,
};

const AGENTS: [(&str, &str); 2] = [("build", "Build"), ("plan", "Plan")];
const EFFORTS: [(&str, &str); 4] = [("low", "Low"), ("medium", "Medium"), ("high", "High"), ("default", "Default")];

struct Agent {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

pub async fn main(arguments: &[String]) -> io::Result<ExitCode> {
    let state = Arc::<Mutex<State>>::default();
    let host = Host::new(Provider::Opencode, Updates(state.clone()));
    host.begin(arguments).await?;
    stdio::serve(&host, Agent { server: Server::inner(&host, Attendant::Permits)?, state }).await
}

fn options(handle: &Handle) -> Value {
    let settings = lock(handle).record.info.settings.clone();
    let model = settings.model.unwrap_or_else(Model::listed).with_variant();
    let slug = format!("{}/{}", model.provider_id, model.id);
    let listed = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|(value, name)| json!({"value": value, "name": name})).collect::<Value>()
    };
    let agents = AGENTS.map(|(value, name)| json!({"value": value, "name": name, "description": "Plays scripts."}));
    json!([
        {"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": slug,
         "options": listed(&[(&slug, &slug)])},
        {"id": "effort", "name": "Effort", "description": "Available effort levels for this model",
         "category": "thought_level", "type": "select", "currentValue": model.variant, "options": listed(&EFFORTS)},
        {"id": "mode", "name": "Session Mode", "category": "mode", "type": "select",
         "currentValue": settings.agent.as_deref().unwrap_or("build"), "options": agents},
    ])
}

fn choose(handle: &Handle, option: &str, value: &str) -> Result<(), Error> {
    let mut conversation = lock(handle);
    let settings = &mut conversation.record.info.settings;
    let is_among = |pairs: &[(&str, &str)]| pairs.iter().any(|(known, _)| *known == value);
    match option {
        "mode" if is_among(&AGENTS) => settings.agent = Some(value.to_owned()),
        "effort" if is_among(&EFFORTS) => settings.model.get_or_insert_with(Model::listed).variant = Some(value.into()),
        "model" => settings.model = Some(Model::named(value)),
        _ => return Err(invalid(format!("the option `{option}` cannot be `{value}`"))),
    }
    conversation.save();
    Ok(())
}

impl Agent {
    fn reply(&self, session: Option<&str>, id: &Value, result: Value) {
        self.server.host.send(session, json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    fn session(&self, params: &Value) -> Result<Handle, Error> {
        let id = params["sessionId"].as_str().ok_or_else(|| invalid("missing field `sessionId`"))?;
        self.server.sessions.find(id).map_err(|_| invalid(format!("session not found: {id}")))
    }

    /// Sends the result, now or later. An error is left for the caller to send.
    fn serve(&self, id: &Value, method: &str, params: &Value) -> Result<(), Error> {
        let text = |field: &str| params[field].as_str().ok_or_else(|| invalid(format!("missing field `{field}`")));
        let result = match method {
            "initialize" => json!({
                "protocolVersion": 1, "agentInfo": {"name": "OpenCode", "version": VERSION},
                "agentCapabilities": {"loadSession": true, "mcpCapabilities": {"http": true, "sse": false},
                    "promptCapabilities": {"embeddedContext": true, "image": true}, "sessionCapabilities": {"resume": {}}},
                "authMethods": [{"description": "Run `opencode auth login` in the terminal",
                                 "name": "Login with opencode", "id": "opencode-login"}],
            }),
            "authenticate" => json!({}),
            "session/new" | "session/load" | "session/resume" => return self.open(id, method, params),
            "session/set_mode" => choose(&self.session(params)?, "mode", text("modeId")?).map(|()| json!({}))?,
            "session/set_config_option" => {
                let handle = self.session(params)?;
                choose(&handle, text("configId")?, text("value")?)?;
                json!({"configOptions": options(&handle)})
            }
            "session/prompt" => {
                let (handle, text) = (self.session(params)?, acp::prompt_text(parse::<PromptRequest>(params)?));
                let mut conversation = lock(&handle);
                lock(&self.state).await_turn(conversation.id(), id)?;
                conversation.prompt(Item::new(None, ItemKind::User, json!({"text": text}), Delivery::Steer), text);
                return Ok(());
            }
            _ => {
                self.server.host.note_unknown(method);
                let is_known = SURFACE.refuses("Methods of `acp`", method);
                let cause = if is_known {
                    lacks(format_args!("the method {method}"))
                } else {
                    format!("Method not found: {method}")
                };
                return Err(because(Error::method_not_found(), cause));
            }
        };
        self.reply(params["sessionId"].as_str(), id, result);
        Ok(())
    }

    fn open(&self, id: &Value, method: &str, params: &Value) -> Result<(), Error> {
        let request: NewSessionRequest =
            parse(&json!({"cwd": params["cwd"], "mcpServers": params.get("mcpServers").unwrap_or(&json!([]))}))?;
        let Workspace { cwd, servers } = Workspace::new(request.cwd, request.mcp_servers)?;
        let handle = match method {
            "session/new" => self.server.sessions.create(new_id("ses"), &cwd.to_string_lossy()),
            _ => self.session(params)?,
        };
        let (host, mut result) = (&self.server.host, json!({"configOptions": options(&handle)}));
        let conversation = lock(&handle);
        let session = conversation.id();
        lock(&self.state).open(session, conversation.directory());
        conversation.session.setup().find_mcp = None;
        conversation.session.set_mcp(servers);
        match method {
            "session/new" => result["sessionId"] = session.into(),
            "session/load" => {
                updates::replay(&conversation).into_iter().for_each(|frame| host.send(Some(session), frame))
            }
            _ => {}
        }
        self.reply(Some(session), id, result);
        let commands = json!({"sessionUpdate": "available_commands_update", "availableCommands": []});
        host.send(Some(session), updates::frame(session, &commands));
        Ok(())
    }

    fn decide(&self, id: &Value, result: &Value) {
        let Some((session, request)) = lock(&self.state).take_question(id) else { return };
        let decision = serde_json::from_value(result["outcome"]["optionId"].clone()).unwrap_or(Decision::Reject);
        if let Ok(handle) = self.server.sessions.find(&session) {
            lock(&handle).answer(&request, decision, None);
        }
    }

    fn fail(&self, frame: &Value, error: &Error) {
        let reply = json!({"jsonrpc": "2.0", "id": frame["id"], "error": error});
        self.server.host.send(frame["params"]["sessionId"].as_str(), reply);
    }
}

impl LineProtocol for Agent {
    const TERMINATED: u8 = TERMINATED;

    fn classify(&self, frame: &Value) -> Option<Request> {
        acp::classify(frame)
    }

    fn describe(&self, frame: &Value) -> Option<Heard> {
        acp::describe(frame)
    }

    fn handle(&mut self, frame: Value) {
        match Message::of(&frame) {
            Message::Call { id: Some(id), method, params } => {
                self.serve(id, method, params).unwrap_or_else(|error| self.fail(&frame, &error));
            }
            Message::Call { method: "session/cancel", params, .. } => {
                self.session(params).into_iter().for_each(|handle| lock(&handle).session.interrupt());
            }
            Message::Call { method, .. } => self.server.host.note_unknown(method),
            Message::Response { id, result } => self.decide(id, result),
            Message::Invalid => self.fail(&Value::Null, &Error::invalid_request()),
        }
    }

    fn refuse(&mut self, frame: Value, message: &str) {
        if frame.get("id").is_some() {
            self.fail(&frame, &because(Error::internal_error(), message));
        }
    }

    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()> {
        self.fail(&Value::Null, &because(Error::parse_error(), format!("Parse error: {error}")));
        Ok(())
    }
}
