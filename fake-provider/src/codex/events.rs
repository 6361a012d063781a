//! What `codex exec` makes of its server's frames: the events of `--json`, and the last message.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use contracts::lock;
use serde_json::{Value, json};

use crate::host::Outlet;

pub struct Events {
    pub report: Arc<Mutex<Report>>,
    pub are_shown: bool,
}

#[derive(Default)]
pub struct Report {
    last_message: String,
    error: Option<String>,
    usage: Value,
    /// The number of each item that has been shown, by the server's id for it.
    numbers: BTreeMap<String, usize>,
    todo_list: Option<Value>,
}

impl Outlet for Events {
    fn translate(&self, frame: Value) -> Vec<Value> {
        let events = lock(&self.report).take(&frame);
        if self.are_shown { events } else { Vec::new() }
    }
}

fn describe(error: &Value) -> String {
    let message = error["message"].as_str().unwrap_or_default();
    error["additionalDetails"].as_str().map_or(message.to_owned(), |details| format!("{message} ({details})"))
}

impl Report {
    /// The last message, or why the turn failed.
    pub fn outcome(&self) -> Result<String, String> {
        self.error.clone().map_or_else(|| Ok(self.last_message.clone()), Err)
    }

    fn id(&mut self, own: &str) -> String {
        let next = self.numbers.len();
        format!("item_{}", self.numbers.entry(own.to_owned()).or_insert(next))
    }

    fn take(&mut self, frame: &Value) -> Vec<Value> {
        let params = &frame["params"];
        let event = match frame["method"].as_str() {
            None => frame["result"]["thread"].get("id").map(|id| json!({"type": "thread.started", "thread_id": id})),
            Some("turn/started") => Some(json!({"type": "turn.started"})),
            Some("item/started") if params["item"].get("status").is_none() => None,
            Some(method @ ("item/started" | "item/completed")) => {
                self.item(&params["item"]).map(|item| json!({"type": method.replace('/', "."), "item": item}))
            }
            Some("turn/plan/updated") => Some(self.todo(&params["plan"])),
            Some("error") => Some(json!({"type": "error", "message": describe(&params["error"])})),
            Some("thread/tokenUsage/updated") => {
                self.usage = params["tokenUsage"]["total"].clone();
                None
            }
            Some("turn/completed") => return self.end(&params["turn"]["error"]),
            Some(_) => None,
        };
        event.into_iter().collect()
    }

    fn item(&mut self, item: &Value) -> Option<Value> {
        let status = item["status"].as_str().map(|status| status.replace("inProgress", "in_progress"));
        let mut shown = match item["type"].as_str()? {
            "agentMessage" => {
                item["text"].as_str()?.clone_into(&mut self.last_message);
                json!({"type": "agent_message", "text": item["text"]})
            }
            "reasoning" => json!({"type": "reasoning", "text": item["summary"][0]}),
            "commandExecution" => json!({
                "type": "command_execution", "command": item["command"], "exit_code": item["exitCode"], "status": status,
                "aggregated_output": item["aggregatedOutput"].as_str().unwrap_or_default(),
            }),
            "fileChange" => {
                let changes = item["changes"].as_array()?.iter();
                let changes: Value =
                    changes.map(|it| json!({"path": it["path"], "kind": it["kind"]["type"]})).collect();
                json!({"type": "file_change", "changes": changes, "status": status?.replace("declined", "failed")})
            }
            "mcpToolCall" => {
                let result = item["result"].as_object().map(
                    |result| json!({"content": result.get("content"), "structured_content": result.get("structuredContent")}),
                );
                json!({"type": "mcp_tool_call", "server": item["server"], "tool": item["tool"],
                       "arguments": item["arguments"], "result": result, "error": item["error"], "status": status})
            }
            _ => return None,
        };
        shown["id"] = self.id(item["id"].as_str()?).into();
        Some(shown)
    }

    fn todo(&mut self, plan: &Value) -> Value {
        let steps = plan.as_array().into_iter().flatten();
        let items: Value =
            steps.map(|it| json!({"text": it["step"], "completed": it["status"] == "completed"})).collect();
        let item = json!({"id": self.id("todo"), "type": "todo_list", "items": items});
        let kind = if self.todo_list.replace(item.clone()).is_some() { "item.updated" } else { "item.started" };
        json!({"type": kind, "item": item})
    }

    fn end(&mut self, error: &Value) -> Vec<Value> {
        self.error = error.is_object().then(|| describe(error));
        let count = |name: &str| self.usage[name].as_u64().unwrap_or(0);
        let end = match &self.error {
            Some(message) => json!({"type": "turn.failed", "error": {"message": message}}),
            None => json!({"type": "turn.completed", "usage": {
                "input_tokens": count("inputTokens"), "cached_input_tokens": 0, "cache_write_input_tokens": 0,
                "output_tokens": count("outputTokens"), "reasoning_output_tokens": 0,
            }}),
        };
        let list = self.todo_list.take().map(|item| json!({"type": "item.completed", "item": item}));
        list.into_iter().chain([end]).collect()
    }
}
