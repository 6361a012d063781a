//! The items of a turn, and its errors, as they are on the wire.

use contracts::{fault::Failure, hub::ToolReply, script::Call, time, work::Question};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::params::UserMessage;
use crate::engine::{Action, Change, Tool, TurnOutcome};

pub fn user_message(message: UserMessage) -> Value {
    let mut content = message.input;
    for part in content.iter_mut().filter(|part| part.contains_key("text")) {
        part.entry("text_elements").or_insert(json!([]));
    }
    for part in
        content.iter_mut().filter(|part| part.get("type").is_some_and(|kind| kind == "image" || kind == "localImage"))
    {
        part.entry("detail").or_insert(Value::Null);
    }
    json!({"type": "userMessage", "id": crate::uuid(), "clientId": message.client_user_message_id, "content": content})
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", crate::hex_id())
}

pub fn agent_message() -> Value {
    json!({"type": "agentMessage", "moderation": null, "id": new_id("msg"), "text": "", "phase": null,
        "memoryCitation": null, "delivery": null, "questions": null})
}

pub fn reasoning() -> Value {
    json!({"type": "reasoning", "id": new_id("rs"), "summary": [], "content": []})
}

pub fn call_id(tool: &Tool) -> String {
    format!("call_{}", tool.id)
}

/// A command that has no process yet.
pub fn command(tool: &Tool, cwd: &str) -> Value {
    let run = &*tool.action.command();
    let action = match &tool.action {
        Action::Read(file) => {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            json!({"type": "read", "command": run, "name": name, "path": file.path.to_string_lossy()})
        }
        Action::Search { pattern, within } => {
            // Codex parses the command, and quotes its words afresh.
            let run = shlex::split(run).and_then(|words| shlex::try_join(words.iter().map(String::as_str)).ok());
            json!({"type": "search", "command": run, "query": pattern, "path": within.name})
        }
        _ => json!({"type": "unknown", "command": run}),
    };
    // Only a NUL cannot be quoted, and such a command never starts.
    let quoted = shlex::try_quote(run).unwrap_or(run.into());
    json!({
        "type": "commandExecution", "id": call_id(tool), "pluginId": null, "scriptPath": null,
        "command": format!("/bin/bash -lc {quoted}"), "cwd": cwd, "processId": null, "source": "agent",
        "status": "inProgress", "commandActions": [action], "aggregatedOutput": null,
        "exitCode": null, "durationMs": null,
    })
}

/// The parameters of the request to run a command.
pub fn approval(item: &Value, run: &str) -> Value {
    let words = shlex::split(run).unwrap_or_else(|| vec![run.to_owned()]);
    json!({
        "kind": "command", "itemId": item["id"], "startedAtMs": item["startedAtMs"], "environmentId": "local",
        "command": item["command"], "cwd": item["cwd"], "commandActions": item["commandActions"],
        "proposedExecpolicyAmendment": words,
        "availableDecisions": ["accept", {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": words}}, "cancel"],
    })
}

pub fn file_change(tool: &Tool, change: &Change) -> Value {
    let (kind, diff) = match change.before {
        None => (json!({"type": "add"}), change.after.clone()),
        Some(_) => (json!({"type": "update", "move_path": null}), change.hunks()),
    };
    let changes = json!([{"path": change.file.path.to_string_lossy(), "kind": kind, "diff": diff}]);
    json!({"type": "fileChange", "id": call_id(tool), "changes": changes, "status": "inProgress"})
}

/// The key of a request's only question, under which the host answers it.
pub const QUESTION_ID: &str = "answer";

/// The parameters of the request for the user's input.
pub fn question(tool: &Tool, question: &Question) -> Value {
    let options: Value =
        question.options.iter().map(|option| json!({"label": option, "description": option})).collect();
    let questions = json!([{"id": QUESTION_ID, "header": "Question", "question": question.text, "isOther": true,
                            "isSecret": false, "options": options}]);
    json!({"itemId": call_id(tool), "questions": questions, "isBlocking": true, "autoResolutionMs": null})
}

pub fn mcp_call(tool: &Tool, server: &str, call: &Call) -> Value {
    json!({
        "type": "mcpToolCall", "id": call_id(tool), "server": server, "environmentId": null, "tool": call.tool,
        "status": "inProgress", "arguments": call.args, "appContext": null, "mcpAppUi": null, "pluginId": null,
        "readOnlyHint": null, "result": null, "error": null, "durationMs": null,
    })
}

pub fn mcp_result(reply: &ToolReply) -> Value {
    json!({"content": reply.content, "structuredContent": reply.structured, "_meta": null})
}

/// Gives a command or a call that has run its status and its duration.
pub fn conclude(item: &mut Value, succeeded: bool) {
    item["status"] = if succeeded { "completed" } else { "failed" }.into();
    item["durationMs"] = item["startedAtMs"].as_u64().map(|start| time::now_ms().saturating_sub(start)).into();
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    codex_error_info: Value,
    additional_details: Option<String>,
    misalignment: (),
}

/// How often Codex tries again after a failed request to the model.
const RETRIES: u32 = 5;

impl TurnError {
    fn new(message: &str, codex_error_info: Value) -> Self {
        Self { message: message.to_owned(), codex_error_info, additional_details: None, misalignment: () }
    }

    pub fn of(ending: &TurnOutcome) -> Option<Self> {
        Some(match ending {
            TurnOutcome::Completed | TurnOutcome::Steered | TurnOutcome::Interrupted => return None,
            TurnOutcome::Error(message) => Self::new(message, json!("other")),
            TurnOutcome::Failed(Failure::Auth) => Self::new(
                "unexpected status 401 Unauthorized: Incorrect API key provided",
                json!({"httpConnectionFailed": {"httpStatusCode": 401}}),
            ),
            TurnOutcome::Failed(Failure::UsageLimit) => {
                Self::new("You’ve hit your usage limit. Try again later.", json!("usageLimitExceeded"))
            }
            TurnOutcome::Failed(Failure::TooLong) => Self::new(
                "Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.",
                json!("contextWindowExceeded"),
            ),
            TurnOutcome::Failed(Failure::Server) => Self::new(
                "We’re currently experiencing high demand, which may cause temporary errors.",
                json!("internalServerError"),
            ),
        })
    }

    /// The notices of the attempts that came before this error.
    pub fn retries(&self, ending: &TurnOutcome) -> Vec<Self> {
        let status = match ending {
            TurnOutcome::Failed(failure @ Failure::Auth) => Some(failure.status()),
            TurnOutcome::Failed(Failure::Server) => None,
            _ => return Vec::new(),
        };
        let info = json!({"responseStreamDisconnected": {"httpStatusCode": status}});
        let notice = |attempt| Self {
            additional_details: Some(self.message.clone()),
            ..Self::new(&format!("Reconnecting... {attempt}/{RETRIES}"), info.clone())
        };
        (1..=RETRIES).map(notice).collect()
    }
}
