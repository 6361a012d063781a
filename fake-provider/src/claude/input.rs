//! The frames that a host sends to Claude Code.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::engine::{Arrival, McpServer, Prompt};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    User(UserMessage),
    ControlRequest { request_id: String, request: Value },
    ControlResponse { response: ControlResponse },
    KeepAlive,
    ControlCancelRequest,
}

#[derive(Deserialize)]
pub struct UserMessage {
    message: Body,
    uuid: Option<String>,
    priority: Option<String>,
}

#[derive(Deserialize)]
struct Body {
    content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
}

impl From<UserMessage> for Prompt {
    fn from(user: UserMessage) -> Self {
        let text = match user.message.content {
            Content::Text(text) => text,
            Content::Blocks(blocks) => blocks.into_iter().filter_map(|block| block.text).collect::<Vec<_>>().join("\n"),
        };
        let arrival = match user.priority.as_deref() {
            Some("now") => Arrival::Cut,
            Some("next") => Arrival::Join,
            None => Arrival::JoinAfterTool,
            Some(_) => Arrival::Queue,
        };
        Self { id: user.uuid, text, arrival }
    }
}

#[derive(Deserialize)]
pub struct ControlResponse {
    pub request_id: String,
    #[serde(default)]
    pub response: Value,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Control {
    Initialize {
        #[serde(rename = "mcpServers")]
        mcp_servers: Option<Map<String, Value>>,
        #[serde(rename = "forwardSubagentText")]
        forward_subagent_text: Option<bool>,
    },
    Interrupt,
    SetPermissionMode {
        mode: String,
    },
    SetModel {
        model: Option<String>,
    },
    McpSetServers {
        servers: Map<String, Value>,
    },
    McpStatus,
    StopTask {
        task_id: String,
    },
    GetUsage,
    /// Settings that change nothing in a script.
    #[serde(alias = "set_max_thinking_tokens", alias = "apply_flag_settings")]
    RenameSession,
}

#[derive(Deserialize)]
pub struct McpConfig {
    #[serde(rename = "mcpServers")]
    pub mcp_servers: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ServerSettings {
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

/// A server that the fake can reach: over HTTP, or as a child process.
pub fn mcp_server(settings: &Value) -> Option<McpServer> {
    Some(match ServerSettings::deserialize(settings).ok()? {
        ServerSettings::Http { url, headers } => McpServer::Http { url, headers },
        ServerSettings::Stdio { command, args, env } => McpServer::Stdio { command, args, env },
    })
}
