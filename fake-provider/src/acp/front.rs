//! Reads a client's frames for any ACP agent, and answers those that concern no session.

use std::{io, path::PathBuf, sync::Arc};

use agent_client_protocol_schema::v1::{self, ContentBlock, Error, InitializeRequest, PromptRequest};
use serde_json::{Value, json};

use super::frames::{self, Dialect, because, invalid, parse};
use crate::{
    engine::McpServer,
    host::{Heard, Host, Request, RequestKind},
    jsonrpc::{self, Message},
    stdio::LineProtocol,
};

/// What stands behind the protocol.
pub trait Sessions {
    const DIALECT: Dialect;

    fn meet(&mut self, _client: v1::ClientCapabilities) {}

    /// The result, unless it is sent otherwise. The outer None is for a method that it does not have.
    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Option<Result<Option<Value>, Error>>;

    fn cancel(&mut self, params: &Value) -> Result<(), Error>;

    /// Takes the client's answer to a request of ours.
    fn decide(&mut self, id: &Value, result: &Value);

    /// Why it does not have a method.
    fn lack(&self, method: &str) -> String {
        format!("Method not found: {method}")
    }
}

pub struct Front<S> {
    host: Arc<Host>,
    sessions: S,
    initialized: bool,
}

/// Where a session works, and with which MCP servers.
pub struct Workspace {
    pub cwd: PathBuf,
    pub servers: Vec<(String, McpServer)>,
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

pub fn prompt_text(request: PromptRequest) -> String {
    let texts = request.prompt.into_iter().filter_map(|block| match block {
        ContentBlock::Text(block) => Some(block.text),
        ContentBlock::ResourceLink(link) => Some(link.uri),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

impl<S: Sessions> Front<S> {
    pub fn new(host: &Arc<Host>, sessions: S) -> Self {
        Self { host: host.clone(), sessions, initialized: false }
    }

    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Result<Option<Value>, Error> {
        let (dialect, sign_in) = (S::DIALECT, (S::DIALECT.sign_in)());
        match method {
            "initialize" => {
                self.sessions.meet(parse::<InitializeRequest>(params)?.client_capabilities);
                self.initialized = true;
                Ok(Some(dialect.initialized()))
            }
            _ if dialect.is_strict && !self.initialized => {
                Err(because(Error::invalid_request(), "`initialize` must come first"))
            }
            "authenticate" if dialect.is_strict && params["methodId"] != sign_in["id"] => {
                Err(invalid(format!("the only method is {}, not {}", sign_in["id"], params["methodId"])))
            }
            "authenticate" => Ok(Some(json!({}))),
            _ => self.sessions.serve(id, method, params).unwrap_or_else(|| {
                self.host.note_unknown(method);
                Err(because(Error::method_not_found(), self.sessions.lack(method)))
            }),
        }
    }

    fn fail(&self, frame: &Value, error: Error) {
        self.host.send(frame["params"]["sessionId"].as_str(), frames::reply(&frame["id"], Err::<(), _>(error)));
    }
}

impl<S: Sessions> LineProtocol for Front<S> {
    const TERMINATED: u8 = S::DIALECT.terminated;

    fn classify(&self, frame: &Value) -> Option<Request> {
        let Message::Call { method, params, .. } = Message::of(frame) else { return None };
        let kind = match method {
            "session/prompt" => RequestKind::Prompt,
            "session/cancel" => RequestKind::Interrupt,
            _ => RequestKind::Other,
        };
        Some(Request { name: method.to_owned(), kind, session: params["sessionId"].as_str().map(str::to_owned) })
    }

    fn describe(&self, frame: &Value) -> Option<Heard> {
        jsonrpc::describe(frame, "sessionId", &["session/new"])
    }

    fn handle(&mut self, frame: Value) {
        match Message::of(&frame) {
            // Some builds of T3 give a notification an empty id.
            Message::Call { id: Some(id), method, params } if id != "" || method != "session/cancel" => {
                if let Some(outcome) = self.serve(id, method, params).transpose() {
                    let made = outcome.as_ref().ok().and_then(|result| result["sessionId"].as_str().map(str::to_owned));
                    self.host.send(made.as_deref().or(params["sessionId"].as_str()), frames::reply(id, outcome));
                }
            }
            Message::Call { method: "session/cancel", params, .. } => {
                if let Err(error) = self.sessions.cancel(params) {
                    eprintln!("understudy {}: cannot cancel: {error}", S::DIALECT.provider);
                }
            }
            Message::Call { method, .. } => self.host.note_unknown(method),
            Message::Response { id, result } => self.sessions.decide(id, result),
            Message::Invalid => self.fail(&Value::Null, Error::invalid_request()),
        }
    }

    /// A notification has no answer, so one that is refused is just not acted on.
    fn refuse(&mut self, frame: Value, message: &str) {
        if frame.get("id").is_some() {
            self.fail(&frame, because(Error::internal_error(), message));
        }
    }

    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()> {
        self.fail(&Value::Null, because(Error::parse_error(), format!("Parse error: {error}")));
        Ok(())
    }
}
