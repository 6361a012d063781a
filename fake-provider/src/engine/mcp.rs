//! A session's MCP servers, and calls to them with the credential that the host gave that session.

use std::{collections::BTreeMap, error::Error, sync::Arc};

use contracts::{
    hub::{Missed, ToolReply},
    script::Call,
    t3, yaml,
};
use futures::future::BoxFuture;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion},
    service::RunningService,
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::sync::Mutex;

use crate::host::Host;

type Connection = RunningService<RoleClient, ClientConfig>;
type Failure = Box<dyn Error + Send + Sync>;

#[derive(Clone, Debug, PartialEq)]
pub enum McpServer {
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    /// It lives in the host's process.
    Hosted(Relay),
}

/// Makes a call through the protocol's own connection to the host.
#[derive(Clone)]
pub struct Relay(pub Arc<MakeCall>);

type MakeCall = dyn Fn(&Call) -> BoxFuture<'static, ToolReply> + Send + Sync;

impl PartialEq for Relay {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Relay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Relay")
    }
}

impl McpServer {
    /// Has its credentials masked from now on.
    pub fn keep_secrets(&self, host: &Host) {
        let (McpServer::Http { headers: values, .. } | McpServer::Stdio { env: values, .. }) = self else { return };
        let is_secret = |name: &str| ["auth", "token", "key", "secret", "password"].iter().any(|w| name.contains(w));
        for (_, value) in values.iter().filter(|(name, _)| is_secret(&name.to_lowercase())) {
            host.link.keep_secret(value);
        }
    }
}

#[derive(Default)]
pub struct McpServers(BTreeMap<String, Arc<Client>>);

pub struct Client {
    server: McpServer,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl McpServers {
    /// A server whose settings are unchanged keeps its connection.
    pub(super) fn replace(&mut self, servers: BTreeMap<String, McpServer>, host: &Host) {
        let mut old = std::mem::take(&mut self.0);
        for (name, server) in servers {
            server.keep_secrets(host);
            let kept = old.remove(&name).filter(|client| client.server == server);
            self.0.insert(name, kept.unwrap_or_else(|| Arc::new(Client { server, connection: Mutex::default() })));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0.keys().cloned()
    }

    /// The name of the server that a call goes to.
    pub fn name_for(&self, call: &Call) -> Option<String> {
        self.choose(call.server.as_deref()).ok().map(|(name, _)| name)
    }

    /// The server of this name, or else T3's.
    pub(super) fn choose(&self, wanted: Option<&str>) -> Result<(String, Arc<Client>), String> {
        // OpenCode knows T3's server as `t3-code-<thread>`, and a script must not have to.
        // A fork gives its one server another name.
        let only = self.0.first_key_value().filter(|_| self.0.len() == 1);
        let t3s = || self.0.iter().find(|(name, _)| name.starts_with(t3::MCP_SERVER)).or(only);
        let found = match wanted {
            Some(t3::MCP_SERVER) | None => t3s(),
            Some(name) => self.0.get_key_value(name),
        };
        let names = self.0.keys().map(String::as_str);
        found.map(|(name, client)| (name.clone(), client.clone())).ok_or_else(|| match wanted {
            _ if self.0.is_empty() => "`call` needs an MCP server, and the host gave this session none".to_owned(),
            Some(name) => yaml::unknown("MCP server", name, names),
            None => format!("`call` needs `server`, one of: {}", names.collect::<Vec<_>>().join(", ")),
        })
    }
}

impl Client {
    /// As for a model, whatever goes wrong is the tool's error and not the turn's.
    pub async fn call(&self, call: &Call) -> ToolReply {
        let limit = call.timeout.map_or(std::time::Duration::MAX, |period| period.0);
        match tokio::time::timeout(limit, self.try_call(call)).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) => {
                // The server may have restarted, so the next call connects afresh.
                *self.connection.lock().await = None;
                ToolReply::unanswered(error.to_string())
            }
            Err(_) => ToolReply::unanswered(format!("the call timed out after {}", humantime::format_duration(limit))),
        }
    }

    async fn try_call(&self, call: &Call) -> Result<ToolReply, Failure> {
        if let McpServer::Hosted(Relay(relay)) = &self.server {
            return Ok(relay(call).await);
        }
        let connection = match &mut *self.connection.lock().await {
            Some(connection) => connection.clone(),
            absent => absent.insert(Arc::new(self.connect().await?)).clone(),
        };
        let request = CallToolRequestParams::new(call.tool.clone()).with_arguments(call.args.clone());
        let mut reply = match connection.call_tool(request).await {
            Ok(result) => ToolReply {
                content: result.content.iter().map(serde_json::to_value).collect::<Result<_, _>>()?,
                structured: result.structured_content,
                is_error: result.is_error.unwrap_or(false),
                missed: None,
            },
            Err(refusal @ ServiceError::McpError(_)) => ToolReply::error(refusal.to_string()),
            Err(error) => return Err(error.into()),
        };
        // Servers word an unknown tool in their own ways, so their list is what tells.
        if reply.is_error
            && let Ok(tools) = connection.list_all_tools().await
            && tools.iter().all(|tool| tool.name != call.tool)
        {
            reply.missed = Some(Missed::NoSuchTool(tools.into_iter().map(|tool| tool.name.into()).collect()));
        }
        Ok(reply)
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let identity = Implementation::new("understudy", env!("CARGO_PKG_VERSION"));
        // Later versions of MCP have no `initialize`, which T3 requires.
        let client =
            ClientConfig::new(Default::default(), identity).with_protocol_version(ProtocolVersion::V_2025_06_18);
        Ok(match &self.server {
            McpServer::Hosted(_) => unreachable!("a relay needs no connection"),
            McpServer::Http { url, headers } => {
                let headers = headers
                    .iter()
                    .map(|(name, value)| Ok((HeaderName::try_from(name)?, HeaderValue::try_from(value)?)))
                    .collect::<Result<_, Failure>>()?;
                // One process may serve thousands of sessions, and an idle connection costs both ends a descriptor.
                let http =
                    reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).default_headers(headers).build()?;
                let config = StreamableHttpClientTransportConfig::with_uri(&**url).reinit_on_expired_session(false);
                client.serve(StreamableHttpClientTransport::with_client(http, config)).await?
            }
            McpServer::Stdio { command, args, env } => {
                let mut command = tokio::process::Command::new(command);
                command.args(args).envs(env);
                client.serve(TokioChildProcess::new(command)?).await?
            }
        })
    }
}
