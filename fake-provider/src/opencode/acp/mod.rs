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
    acp::{
        frames::{self, Choice, Dialect, because, invalid, parse},
        front::{Front, Sessions, Workspace, prompt_text},
    },
    host::Host,
    stdio,
    surface::lacks,
};

const DIALECT: Dialect = Dialect {
    provider: Provider::Opencode,
    name: "OpenCode",
    version: VERSION,
    capabilities: || {
        json!({"loadSession": true, "mcpCapabilities": {"http": true, "sse": false},
               "promptCapabilities": {"embeddedContext": true, "image": true}, "sessionCapabilities": {"resume": {}}})
    },
    sign_in: || {
        json!({"id": "opencode-login", "name": "Login with opencode",
               "description": "Run `opencode auth login` in the terminal"})
    },
    is_strict: false,
    options: [("once", "Allow once"), ("always", "Always allow"), ("reject", "Reject")],
    bad_key: || {
        because(Error::auth_required(), "Authentication required: provider authentication required").data(json!({}))
    },
    terminated: TERMINATED,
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
    stdio::serve(&host, Front::new(&host, Agent { server: Server::inner(&host, Attendant::Permits)?, state })).await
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
    fn session(&self, params: &Value) -> Result<Handle, Error> {
        let id = params["sessionId"].as_str().ok_or_else(|| invalid("missing field `sessionId`"))?;
        self.server.sessions.find(id).map_err(|_| invalid(format!("session not found: {id}")))
    }

    fn set(&self, params: &Value, option: &Value, value: &Value) -> Result<Handle, Error> {
        let handle = self.session(params)?;
        choose(&handle, parse(option)?, parse(value)?).map(|()| handle)
    }

    fn prompt(&self, id: &Value, params: &Value) -> Result<(), Error> {
        let (handle, text) = (self.session(params)?, prompt_text(parse::<PromptRequest>(params)?));
        let mut conversation = lock(&handle);
        lock(&self.state).await_turn(conversation.id(), id)?;
        conversation.prompt(Item::new(None, ItemKind::User, json!({"text": text}), Delivery::Steer), text);
        Ok(())
    }

    /// It sends the result itself, between two updates.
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
        host.send(Some(session), frames::reply(id, Ok(result)));
        let commands = json!({"sessionUpdate": "available_commands_update", "availableCommands": []});
        host.send(Some(session), frames::update(session, commands));
        Ok(())
    }
}

impl Sessions for Agent {
    const DIALECT: Dialect = DIALECT;

    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Option<Result<Option<Value>, Error>> {
        Some(match method {
            "session/new" | "session/load" | "session/resume" => self.open(id, method, params).map(|()| None),
            "session/set_mode" => self.set(params, &json!("mode"), &params["modeId"]).map(|_| Some(json!({}))),
            "session/set_config_option" => {
                let handle = self.set(params, &params["configId"], &params["value"]);
                handle.map(|handle| Some(json!({"configOptions": options(&handle)})))
            }
            "session/prompt" => self.prompt(id, params).map(|()| None),
            _ => return None,
        })
    }

    fn cancel(&mut self, params: &Value) -> Result<(), Error> {
        self.session(params).map(|handle| lock(&handle).session.interrupt())
    }

    fn decide(&mut self, id: &Value, result: &Value) {
        let Some((session, request)) = lock(&self.state).take_question(id) else { return };
        let decision = match DIALECT.choice(result) {
            Ok(Choice::Once) => Decision::Once,
            Ok(Choice::Always) => Decision::Always,
            Ok(Choice::Reject) => Decision::Reject,
            Err(mistake) => {
                lock(&self.state).fail_turn(&session, mistake);
                Decision::Reject
            }
        };
        if let Ok(handle) = self.server.sessions.find(&session) {
            lock(&handle).answer(&request, decision, None);
        }
    }

    fn lack(&self, method: &str) -> String {
        match SURFACE.refuses("Methods of `acp`", method) {
            true => lacks(format_args!("the method {method}")),
            false => format!("Method not found: {method}"),
        }
    }
}
