//! The frames about one use of a tool: its name and input, the request for permission, and its result.

use serde_json::{Value, json};

use super::frames::{self, with};
use crate::engine::{Action, Tool, ToolEnd};

/// How a tool came to run, or not to.
pub enum Permission {
    /// Nobody was asked, because of the permission `mode` or of a `rule`.
    Configured(&'static str),
    /// The host was asked, and has not answered.
    Pending,
    Granted,
    /// With the host's message to the model.
    Refused(String),
}

pub fn use_id(tool: &Tool) -> String {
    format!("toolu_{}", tool.id)
}

pub fn name(action: &Action) -> String {
    match action {
        Action::Shell(_) => "Bash".to_owned(),
        Action::Call { server, call } => format!("mcp__{server}__{}", call.tool),
    }
}

pub fn input(action: &Action) -> Value {
    match action {
        Action::Shell(shell) if shell.background => {
            json!({"command": shell.run, "description": shell.label(), "run_in_background": true})
        }
        Action::Shell(shell) => json!({"command": shell.run, "description": shell.label()}),
        Action::Call { call, .. } => call.args.clone().into(),
    }
}

pub fn label(tool: &Tool) -> &str {
    match &tool.action {
        Action::Shell(shell) => shell.label(),
        Action::Call { call, .. } => &call.tool,
    }
}

pub fn can_use_tool(request_id: &str, tool: &Tool) -> Value {
    let name = name(&tool.action);
    json!({"type": "control_request", "request_id": request_id, "request": {
        "subtype": "can_use_tool", "tool_name": name, "display_name": name, "input": input(&tool.action),
        "description": label(tool), "permission_suggestions": [], "tool_use_id": use_id(tool),
    }})
}

pub fn result(tool: &Tool, end: &ToolEnd, permission: &Permission) -> Value {
    let output = |stdout: &str| json!({"stdout": stdout, "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false});
    let success = |text: &str, details: Value| (json!({"content": text, "is_error": false}), details);
    let failure = |text: &str| (json!({"content": text, "is_error": true}), json!(format!("Error: {text}")));
    let (block, details) = match end {
        ToolEnd::Exited { end, .. } => match (end.exit_code, end.output.trim_end()) {
            (Some(0), "") => success("(Bash completed with no output)", output("")),
            (Some(0), text) => success(text, output(text)),
            (code, text) => failure(format!("Exit code {}\n{text}", code.unwrap_or(137)).trim_end()),
        },
        ToolEnd::Detached(shell) => {
            let (id, path) = (&shell.id, shell.output_file.to_string_lossy());
            let text = format!("Command running in background with ID: {id}. Output is being written to: {path}.");
            success(&text, with(output(""), json!({"backgroundTaskId": id, "backgroundOutputPath": path})))
        }
        ToolEnd::Replied(reply) if reply.is_error => failure(&reply.text()),
        ToolEnd::Replied(reply) => (json!({"content": reply.content}), json!(reply.content)),
        ToolEnd::Denied => match permission {
            Permission::Refused(message) => failure(message),
            _ => failure("Permission denied"),
        },
        ToolEnd::Interrupted => (
            json!({"content": "The user doesn't want to proceed with this tool use.", "is_error": true}),
            json!("User rejected tool use"),
        ),
        ToolEnd::Broken(message) => failure(message),
    };
    let id = use_id(tool);
    let frame = frames::user(with(json!({"type": "tool_result", "tool_use_id": id}), block));
    with(
        frame,
        json!({"tool_use_result": details, "tool_result_meta": [with(json!({"id": id}), history(end, permission))]}),
    )
}

fn history(end: &ToolEnd, permission: &Permission) -> Value {
    match (end, permission) {
        (ToolEnd::Interrupted, Permission::Pending) => {
            json!({"non_execution_kind": "user-rejected", "call_ended": "stopped_before_run"})
        }
        (ToolEnd::Interrupted, _) => json!({"non_execution_kind": "user-rejected", "call_ended": "stopped_during_run"}),
        (ToolEnd::Denied, _) => json!({"non_execution_kind": "permission-rule",
                                       "permission_decision": {"decision": "reject", "source": "user_reject"}}),
        (_, Permission::Configured(reason)) => {
            json!({"permission_decision": {"decision": "accept", "source": "config", "reason_type": reason}})
        }
        _ => json!({"permission_decision": {"decision": "accept", "source": "user_temporary"}}),
    }
}
