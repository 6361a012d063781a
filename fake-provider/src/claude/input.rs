//! The frames that a host sends to Claude Code.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::hooks::Registered;
use crate::engine::{Arrival, Prompt};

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
    pub uuid: Option<String>,
    priority: Option<String>,
    pub origin: Option<Value>,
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
            Some("now") if user.origin.is_some_and(|origin| origin["kind"] == "human") => Arrival::Overtake,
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
    pub error: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Control {
    Initialize(Box<Initialize>),
    Interrupt {
        cancel_queued: Option<bool>,
    },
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
    RenameSession {
        title: String,
    },
    ApplyFlagSettings {
        settings: Value,
    },
    /// One that the surface lists as having no effect, or a notification from one of the host's MCP servers.
    #[serde(other)]
    Ignored,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub hooks: Option<BTreeMap<String, Vec<Registered>>>,
    pub mcp_servers: Option<Map<String, Value>>,
    pub sdk_mcp_servers: Option<Vec<String>>,
    pub sdk_mcp_server_configs: Option<Map<String, Value>>,
    pub json_schema: Option<Value>,
    pub title: Option<String>,
    pub settings: Option<Value>,
    pub forward_subagent_text: Option<bool>,
    pub plugins: Option<Vec<Value>>,
    pub tool_aliases: Option<Map<String, Value>>,
}
