//! Reads the client's frames, and answers its requests or hands them to their session.

use std::{collections::BTreeMap, io, path::PathBuf, sync::Arc};

use agent_client_protocol_schema::{
    ProtocolVersion,
    v1::{
        self, AgentCapabilities, AuthMethod, AuthMethodAgent, AuthenticateRequest, AuthenticateResponse,
        CancelNotification, ContentBlock, Error, Implementation, InitializeRequest, InitializeResponse,
        LoadSessionRequest, LoadSessionResponse, McpCapabilities, NewSessionRequest, NewSessionResponse,
        PromptCapabilities, PromptRequest, RequestPermissionOutcome, RequestPermissionResponse, SessionId,
        SetSessionModeRequest, SetSessionModeResponse,
    },
};
use contracts::lock;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    HABITS, VERSION, Wire, because,
    conversation::{ALLOW, ALLOW_ALWAYS, ALLOW_ONCE, Conversation, Stored},
    voice::{ANSWER_FIELD, AcpVoice},
};
use crate::{
    engine::{Action, Answer, Arrival, McpServer, Prompt, Session, Setup},
    host::{Heard, Request, RequestKind},
    jsonrpc::{self, Message},
    stdio::LineProtocol,
};

const AUTH_METHOD: &str = "none";

pub struct Agent {
    wire: Arc<Wire>,
    initialized: bool,
    sessions: BTreeMap<String, (Arc<Conversation>, Session)>,
}

/// Where a session works, and with which MCP servers.
pub struct Workspace {
    pub cwd: PathBuf,
    pub servers: Vec<(String, McpServer)>,
}

pub fn invalid(cause: impl Into<String>) -> Error {
    because(Error::invalid_params(), format!("Invalid params: {}", cause.into()))
}

pub fn parse<'a, T: Deserialize<'a>>(params: &'a Value) -> Result<T, Error> {
    T::deserialize(params).map_err(|error| invalid(error.to_string()))
}

pub fn prompt_text(request: PromptRequest) -> String {
    let texts = request.prompt.into_iter().filter_map(|block| match block {
        ContentBlock::Text(block) => Some(block.text),
        ContentBlock::ResourceLink(link) => Some(link.uri),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

pub fn classify(frame: &Value) -> Option<Request> {
    let Message::Call { method, params, .. } = Message::of(frame) else { return None };
    let kind = match method {
        "session/prompt" => RequestKind::Prompt,
        "session/cancel" => RequestKind::Interrupt,
        _ => RequestKind::Other,
    };
    Some(Request { name: method.to_owned(), kind, session: params["sessionId"].as_str().map(str::to_owned) })
}

pub fn describe(frame: &Value) -> Option<Heard> {
    jsonrpc::describe(frame, "sessionId", &["session/new"])
}

impl Workspace {
    pub fn new(cwd: PathBuf, servers: Vec<v1::McpServer>) -> Result<Self, Error> {
        if !cwd.is_absolute() {
            return Err(invalid(format!("cwd must be an absolute path, not `{}`", cwd.display())));
        }
        let convert = |server| match server {
            v1::McpServer::Http(server) => {
                let headers = server.headers.into_iter().map(|header| (header.name, header.value)).collect();
                Ok((server.name, McpServer::Http { url: server.url, headers }))
            }
            v1::McpServer::Stdio(server) => {
                let command = server.command.to_string_lossy().into_owned();
                let env = server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
                Ok((server.name, McpServer::Stdio { command, args: server.args, env }))
            }
            _ => Err(invalid("an MCP server must use HTTP or stdio")),
        };
        Ok(Self { cwd, servers: servers.into_iter().map(convert).collect::<Result<_, _>>()? })
    }
}

impl Agent {
    pub fn new(wire: Arc<Wire>) -> Self {
        Self { wire, initialized: false, sessions: BTreeMap::new() }
    }

    /// The result, unless it comes later.
    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Result<Option<Value>, Error> {
        Ok(Some(match method {
            "initialize" => json!(self.initialize(parse(params)?)),
            _ if !self.initialized => return Err(because(Error::invalid_request(), "`initialize` must come first")),
            "authenticate" => match &*parse::<AuthenticateRequest>(params)?.method_id.0 {
                AUTH_METHOD => json!(AuthenticateResponse::new()),
                other => return Err(invalid(format!("the only method is `{AUTH_METHOD}`, not `{other}`"))),
            },
            "session/new" => json!(self.new_session(parse(params)?)?),
            "session/load" => json!(self.load_session(parse(params)?)?),
            "session/set_mode" => json!(self.set_mode(parse(params)?)?),
            "session/prompt" => return self.prompt(id, parse(params)?).map(|()| None),
            _ => {
                self.wire.host.note_unknown(method);
                return Err(because(Error::method_not_found(), format!("Method not found: {method}")));
            }
        }))
    }

    /// A client that wants another version is told of ours, and decides whether to go on.
    fn initialize(&mut self, request: InitializeRequest) -> InitializeResponse {
        *lock(&self.wire.client) = request.client_capabilities;
        self.initialized = true;
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true))
            .mcp_capabilities(McpCapabilities::new().http(true));
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(vec![AuthMethod::Agent(AuthMethodAgent::new(AUTH_METHOD, "No sign-in is needed"))])
            .agent_info(Implementation::new("understudy", VERSION))
    }

    fn session(&self, id: &SessionId) -> Result<&(Arc<Conversation>, Session), Error> {
        self.sessions.get(&*id.0).ok_or_else(|| Error::session_not_found(id.clone()))
    }

    /// Opens a session, or moves one that is open to a new place.
    fn open(&mut self, id: &str, stored: Stored, place: Workspace) -> &Conversation {
        let (conversation, session) = self.sessions.entry(id.to_owned()).or_insert_with(|| {
            let conversation = Conversation::new(&self.wire, id, stored);
            let asked = conversation.clone();
            let setup = Setup { asks: Some(Box::new(move |action| asked.asks_before(action))), ..Setup::default() };
            (conversation.clone(), Session::open(&self.wire.host, id, HABITS, setup, AcpVoice::new(conversation)))
        });
        session.setup().cwd = place.cwd;
        session.set_mcp(place.servers);
        conversation
    }

    fn new_session(&mut self, request: NewSessionRequest) -> Result<NewSessionResponse, Error> {
        let place = Workspace::new(request.cwd, request.mcp_servers)?;
        let (id, stored) = (crate::uuid(), Stored::default());
        self.wire.host.store.save(&id, &stored);
        let modes = self.open(&id, stored, place).modes();
        Ok(NewSessionResponse::new(id).modes(modes))
    }

    fn load_session(&mut self, request: LoadSessionRequest) -> Result<LoadSessionResponse, Error> {
        let place = Workspace::new(request.cwd, request.mcp_servers)?;
        let id = request.session_id;
        let stored = self.wire.host.store.load(&id.0).ok_or_else(|| Error::session_not_found(id.clone()))?;
        let conversation = self.open(&id.0, stored, place);
        conversation.replay();
        Ok(LoadSessionResponse::new().modes(conversation.modes()))
    }

    fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse, Error> {
        let (conversation, _) = self.session(&request.session_id)?;
        if !conversation.modes().available_modes.iter().any(|mode| mode.id == request.mode_id) {
            return Err(invalid(format!("there is no mode `{}`", request.mode_id)));
        }
        conversation.state().stored.allows_all = &*request.mode_id.0 == ALLOW;
        conversation.save();
        Ok(SetSessionModeResponse::new())
    }

    /// ACP has no steer, so a prompt waits for the running turn.
    fn prompt(&self, id: &Value, request: PromptRequest) -> Result<(), Error> {
        let (conversation, session) = self.session(&request.session_id)?;
        conversation.state().prompts.push_back(id.clone());
        session.prompt(Prompt { id: None, text: prompt_text(request), arrival: Arrival::Queue });
        Ok(())
    }

    /// Cancels the running prompt and each that waits.
    fn cancel(&self, notice: CancelNotification) -> Result<(), Error> {
        let (conversation, session) = self.session(&notice.session_id)?;
        conversation.state().prompts.iter().for_each(|_| session.interrupt());
        Ok(())
    }

    /// Anything but the choice of an allowing option is a denial.
    fn decide(&self, id: &Value, result: &Value) {
        let Some(question) = lock(&self.wire.questions).take(id) else { return };
        if let Action::Question(_) = question.tool.action {
            let allowed = result["action"] == "accept";
            let choice = result["content"][ANSWER_FIELD].as_str().filter(|_| allowed).map(str::to_owned);
            let _ = question.answer.send(Answer::chosen(allowed, choice));
            return;
        }
        let Ok(RequestPermissionOutcome::Selected(choice)) =
            parse::<RequestPermissionResponse>(result).map(|response| response.outcome)
        else {
            return;
        };
        let option = &*choice.option_id.0;
        let for_good = option == ALLOW_ALWAYS;
        let _ = question.answer.send(Answer { for_good, ..(for_good || option == ALLOW_ONCE).into() });
    }
}

impl LineProtocol for Agent {
    const TERMINATED: u8 = 143;

    fn classify(&self, frame: &Value) -> Option<Request> {
        classify(frame)
    }

    fn describe(&self, frame: &Value) -> Option<Heard> {
        describe(frame)
    }

    fn handle(&mut self, frame: Value) {
        match Message::of(&frame) {
            // Some builds of T3 give a notification an empty id.
            Message::Call { id: Some(id), method, params } if id != "" || method != "session/cancel" => {
                if let Some(outcome) = self.serve(id, method, params).transpose() {
                    let made = outcome.as_ref().ok().and_then(|result| result["sessionId"].as_str().map(str::to_owned));
                    self.wire.reply(made.as_deref().or(params["sessionId"].as_str()), id, outcome);
                }
            }
            Message::Call { method: "session/cancel", params, .. } => {
                if let Err(error) = parse(params).and_then(|notice| self.cancel(notice)) {
                    eprintln!("understudy acp: cannot cancel: {error}");
                }
            }
            Message::Call { method, .. } => self.wire.host.note_unknown(method),
            Message::Response { id, result } => self.decide(id, result),
            Message::Invalid => self.wire.refuse(None, &Value::Null, Error::invalid_request()),
        }
    }

    /// A notification has no answer, so one that is refused is just not acted on.
    fn refuse(&mut self, frame: Value, message: &str) {
        if let Some(id) = frame.get("id") {
            self.wire.refuse(frame["params"]["sessionId"].as_str(), id, because(Error::internal_error(), message));
        }
    }

    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()> {
        self.wire.refuse(None, &Value::Null, because(Error::parse_error(), format!("Parse error: {error}")));
        Ok(())
    }
}
