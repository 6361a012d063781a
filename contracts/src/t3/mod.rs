//! T3 Code on the wire. Builds differ, so every reader ignores what it does not know.

pub mod model;
pub mod rpc;
pub mod tools;

use serde::{Deserialize, Serialize};

use crate::Provider;

/// The one JSON line that a server reads from its bootstrap descriptor.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bootstrap {
    pub mode: String,
    pub no_browser: bool,
    pub port: u16,
    pub t3_home: std::path::PathBuf,
    pub host: String,
    pub desktop_bootstrap_token: String,
    pub tailscale_serve_enabled: bool,
    pub tailscale_serve_port: u16,
}

/// What the reference says that it lacks of T3's, so that a row which needs it is unsupported there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lacks {
    /// The names of fields that its records leave out.
    pub fields: Vec<String>,
    /// The JSON pointer of each input that it would ignore, with the value, or null for any.
    pub inputs: Vec<(String, serde_json::Value)>,
}

/// The name under which T3 gives a provider its MCP server. OpenCode's has the thread's id after it.
pub const MCP_SERVER: &str = "t3-code";

/// The variable that gives a fake a fork's name for each of T3's tools that it has renamed, as a JSON object.
pub const TOOLS_VAR: &str = "UNDERSTUDY_TOOL_NAMES";

/// T3's name for the driver that hosts `provider`.
pub fn driver(provider: Provider) -> &'static str {
    match provider {
        Provider::Claude => "claudeAgent",
        Provider::Codex => "codex",
        Provider::Opencode => "opencode",
        Provider::Acp => "acpRegistry",
    }
}

/// The model that the fake lists, as T3 spells it.
pub fn model_slug(provider: Provider) -> &'static str {
    match provider {
        Provider::Claude => "claude-sonnet-4-6",
        Provider::Codex => "gpt-5.5",
        Provider::Opencode => "understudy/scripted",
        Provider::Acp => "default",
    }
}

/// How one of T3's MCP tools refuses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "_tag", rename = "OrchestratorMcpFailure")]
#[error("{code}: {message}")]
pub struct Refusal {
    pub code: String,
    pub message: String,
}

impl Refusal {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }
}
