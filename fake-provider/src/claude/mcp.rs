//! The session's MCP servers. One of the type `sdk` lives in the host's process, and is reached by control requests.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use contracts::{hub::ToolReply, script::Call};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Conversation, VERSION, frames::with, requests::Failure};
use crate::{
    engine::{McpServer, Relay},
    surface::lacks,
};

/// How long a server may take over each message of the handshake.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Servers {
    /// Those of `--mcp-config`, which a later request cannot remove.
    pub fixed: Map<String, Value>,
    /// Each server's settings as the host gave them.
    all: Map<String, Value>,
    hosted: BTreeMap<String, Hosted>,
}

#[derive(Clone)]
struct Hosted {
    handshake: Shared<BoxFuture<'static, Result<Offer, String>>>,
    next_id: u64,
}

/// What a server says of itself.
#[derive(Clone)]
struct Offer {
    info: Value,
    tools: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Remote {
    Http {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
    Stdio {
        command: String,
        #[serde(default)]
        args: Vec<String>,
        #[serde(default)]
        env: BTreeMap<String, String>,
    },
}

/// What these servers' settings ask for that the fake cannot do.
pub fn check(servers: &Map<String, Value>) -> Result<(), String> {
    match servers.iter().find(|(_, settings)| settings["tools"].as_array().is_some_and(|it| !it.is_empty())) {
        Some((name, _)) => Err(lacks(format_args!("a policy for the tools of the MCP server `{name}`"))),
        None => Ok(()),
    }
}

impl Servers {
    pub fn source(&self, name: &str) -> &'static str {
        if self.hosted.contains_key(name) { "sdk" } else { "dynamic" }
    }

    fn offer(&self, name: &str) -> Option<&Result<Offer, String>> {
        self.hosted.get(name)?.handshake.peek()
    }

    /// As `system/init` lists them. Any other server is connected at its first call, and counts as connected till then.
    pub fn brief(&self) -> Vec<Value> {
        let status = |name: &str| match self.offer(name) {
            Some(Err(_)) => "failed",
            None if self.hosted.contains_key(name) => "pending",
            _ => "connected",
        };
        self.all.keys().map(|name| json!({"name": name, "status": status(name), "source": self.source(name)})).collect()
    }

    pub fn status(&self) -> Value {
        let described = self.all.iter().zip(self.brief()).map(|((name, config), brief)| {
            let own = match self.offer(name) {
                Some(Ok(Offer { info, tools })) => {
                    let tools: Value = tools.iter().map(|name| json!({"name": name, "annotations": {}})).collect();
                    json!({"serverInfo": info, "tools": tools})
                }
                Some(Err(error)) => json!({"error": error}),
                None => json!({"config": config}),
            };
            with(with(brief, own), json!({"scope": "dynamic", "transport": config["type"].as_str().unwrap_or("stdio")}))
        });
        json!({"mcpServers": described.collect::<Value>()})
    }

    /// The tools that are known, as the model names them.
    pub fn tools(&self) -> impl Iterator<Item = String> {
        self.hosted.keys().flat_map(|server| {
            let tools = self.offer(server).into_iter().flatten().flat_map(|offer| &offer.tools);
            tools.map(move |tool| format!("mcp__{server}__{tool}"))
        })
    }

    /// Resolves once each of the host's own servers has connected, or has failed to.
    pub fn connected(&self) -> impl Future<Output = ()> + use<> {
        join_all(self.hosted.values().map(|hosted| hosted.handshake.clone())).map(drop)
    }
}

impl Conversation {
    /// Replaces the servers that are not fixed. Returns the reply to `mcp_set_servers`.
    pub(super) fn set_servers(self: &Arc<Self>, servers: Map<String, Value>) -> Value {
        let all: Map<_, _> = self.state().mcp.fixed.clone().into_iter().chain(servers).collect();
        let (mut reachable, mut errors) = (Vec::new(), Map::new());
        let mut known = std::mem::take(&mut self.state().mcp.hosted);
        for (name, settings) in &all {
            let server = match Remote::deserialize(settings) {
                _ if settings["type"] == "sdk" => {
                    let hosted = known.remove(name).unwrap_or_else(|| self.connect(name));
                    self.state().mcp.hosted.insert(name.clone(), hosted);
                    let (this, name) = (self.clone(), name.clone());
                    McpServer::Hosted(Relay(Arc::new(move |call| {
                        this.clone().call(name.clone(), call.clone()).boxed()
                    })))
                }
                Ok(Remote::Http { url, headers }) => McpServer::Http { url, headers },
                Ok(Remote::Stdio { command, args, env }) => McpServer::Stdio { command, args, env },
                Err(_) => {
                    errors.insert(name.clone(), lacks("an MCP server with neither `url` nor `command`").into());
                    continue;
                }
            };
            reachable.push((name.clone(), server));
        }
        self.session().set_mcp(reachable);
        let old = std::mem::replace(&mut self.state().mcp.all, all.clone());
        let only_in = |these: &Map<_, _>, those: &Map<String, Value>| -> Vec<String> {
            these.keys().filter(|name| !those.contains_key(*name)).cloned().collect()
        };
        json!({"added": only_in(&all, &old), "removed": only_in(&old, &all), "errors": errors})
    }

    /// The replaceable servers, so that they can be set again.
    pub(super) fn loose_servers(&self) -> Map<String, Value> {
        self.state().mcp.all.clone()
    }

    fn connect(self: &Arc<Self>, name: &str) -> Hosted {
        let (this, name) = (self.clone(), name.to_owned());
        let handshake = async move {
            let client = json!({"name": "claude-code", "title": "Claude Code", "version": VERSION});
            let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
            let tell = async |message| this.tell_server(&name, message, HANDSHAKE_LIMIT).await;
            let info = tell(json!({"id": 0, "method": "initialize", "params": hello})).await?["serverInfo"].take();
            tell(json!({"method": "notifications/initialized"})).await?;
            let listed = tell(json!({"id": 1, "method": "tools/list"})).await.unwrap_or_default();
            let tools = listed["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str());
            Ok(Offer { info, tools: tools.map(str::to_owned).collect() })
        };
        let handshake = handshake.boxed().shared();
        tokio::spawn(handshake.clone());
        Hosted { handshake, next_id: 2 }
    }

    /// Sends a JSON-RPC message, and returns its result.
    async fn tell_server(self: &Arc<Self>, name: &str, message: Value, limit: Duration) -> Result<Value, String> {
        let message = with(json!({"jsonrpc": "2.0"}), message);
        match self.request(json!({"subtype": "mcp_message", "server_name": name, "message": message}), limit).await {
            Ok(answer) => match answer["mcp_response"]["error"]["message"].as_str() {
                Some(error) => Err(error.to_owned()),
                None => Ok(answer["mcp_response"]["result"].clone()),
            },
            Err(Failure::Refused(error)) => Err(error),
            Err(Failure::Unanswered) => Err(format!("the host did not answer for the MCP server `{name}`")),
        }
    }

    async fn call(self: Arc<Self>, name: String, call: Call) -> ToolReply {
        let hosted = self.state().mcp.hosted.get_mut(&name).map(|hosted| {
            hosted.next_id += 1;
            (hosted.handshake.clone(), hosted.next_id - 1)
        });
        let Some((handshake, id)) = hosted else { return ToolReply::unanswered("the host has removed the server") };
        if let Err(error) = handshake.await {
            return ToolReply::unanswered(error);
        }
        let tool_use = self.state().attempts.last().map(|attempt| attempt.id.clone());
        let params = json!({"name": call.tool, "arguments": call.args,
                            "_meta": {"claudecode/toolUseId": tool_use, "progressToken": id}});
        match self.tell_server(&name, json!({"id": id, "method": "tools/call", "params": params}), Duration::MAX).await
        {
            Ok(result) => ToolReply {
                content: result["content"].as_array().cloned().unwrap_or_default(),
                structured: result.get("structuredContent").cloned(),
                is_error: result["isError"] == true,
                missed: None,
            },
            Err(error) => ToolReply::error(error),
        }
    }
}
