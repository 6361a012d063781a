//! What came of an MCP call that a script made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What an MCP call gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolReply {
    /// MCP content blocks. A call that never reached its tool has one, with the cause.
    pub content: Vec<Value>,
    /// The tool's `structuredContent`.
    pub structured: Option<Value>,
    pub is_error: bool,
    /// Why the reply is not the tool's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed: Option<Missed>,
}

/// How a call failed to get its tool's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Missed {
    /// It timed out, was cancelled, or could not connect.
    NoAnswer,
    /// The server does not list the tool. These are the ones that it lists.
    NoSuchTool(Vec<String>),
}

impl ToolReply {
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self { missed: Some(Missed::NoAnswer), ..Self::error(message) }
    }

    pub fn error(message: impl Into<String>) -> Self {
        let content = vec![serde_json::json!({"type": "text", "text": message.into()})];
        Self { content, structured: None, is_error: true, missed: None }
    }

    /// The text blocks, joined.
    pub fn text(&self) -> String {
        self.content.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }
}
