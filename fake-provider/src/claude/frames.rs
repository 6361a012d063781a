//! The shapes of Claude Code's frames. The ids and times that all share are added when one is sent.

use contracts::{Provider, fault::Failure, t3, time};
use serde_json::{Map, Value, json};

use super::{Conversation, VERSION};
use crate::engine::{Action, Job, Tool};

pub fn initialized(permission_mode: &str) -> Value {
    json!({
        "commands": [], "agents": [], "output_style": "default", "available_output_styles": ["default"],
        "models": [{"value": t3::model_slug(Provider::Claude), "displayName": "Understudy",
                    "description": "Plays the script in the prompt"}],
        // T3 takes an account with these two fields as signed in.
        "account": {"email": "understudy@example.invalid", "subscriptionType": "scripted", "apiProvider": "firstParty"},
        "pid": std::process::id(), "claude_code_version": VERSION, "current_permission_mode": permission_mode,
        "session_state": "idle",
    })
}

pub fn init(conversation: &Conversation) -> Value {
    let state = conversation.state();
    let servers: Vec<_> = state.mcp_servers.keys().map(|name| json!({"name": name, "status": "connected"})).collect();
    json!({
        "type": "system", "subtype": "init", "cwd": conversation.cwd, "tools": ["Bash"], "mcp_servers": servers,
        "model": state.model, "permissionMode": state.permission_mode, "slash_commands": [], "apiKeySource": "none",
        "claude_code_version": VERSION, "output_style": "default", "agents": [], "skills": [], "plugins": [],
    })
}

pub fn mcp_status(servers: &Map<String, Value>) -> Value {
    let status = |(name, config)| json!({"name": name, "status": "connected", "config": config, "scope": "dynamic"});
    json!({"mcpServers": servers.iter().map(status).collect::<Vec<_>>()})
}

pub fn usage_report() -> Value {
    json!({"subscription_type": null, "rate_limits_available": false, "rate_limits": null})
}

pub fn usage() -> Value {
    json!({"input_tokens": 0, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 0})
}

/// A result, with `fields` over those that every result has.
pub fn result(fields: Value) -> Value {
    let mut result = json!({
        "type": "result", "subtype": "success", "is_error": false, "duration_ms": 0, "duration_api_ms": 0,
        "num_turns": 0, "stop_reason": null, "total_cost_usd": 0, "usage": usage(), "modelUsage": {},
        "permission_denials": [], "result_index": 0,
    });
    extend(&mut result, fields);
    result
}

/// Sets each of `fields` in `frame`. Unlike a merge patch, it keeps nulls.
pub fn extend(frame: &mut Value, fields: Value) {
    if let (Value::Object(frame), Value::Object(fields)) = (frame, fields) {
        frame.extend(fields);
    }
}

pub fn refused_prompt(message: &str) -> Value {
    result(json!({"subtype": "error_during_execution", "is_error": true, "errors": [message]}))
}

pub fn startup_failure(message: &str) -> Value {
    let mut frame = refused_prompt(message);
    frame["startup_failure_reason"] = "resume_target_not_found".into();
    frame
}

pub struct ApiError {
    pub text: &'static str,
    pub error: &'static str,
    pub status: u16,
    pub kind: &'static str,
}

pub fn api_error(failure: Failure) -> ApiError {
    let (text, error, status, kind) = match failure {
        Failure::Auth => {
            ("Invalid API key · Fix external API key", "authentication_failed", 401, "authentication_error")
        }
        Failure::UsageLimit => ("API Error: 429 usage limit reached", "rate_limit", 429, "rate_limit_error"),
        Failure::Server => ("API Error: 500 internal server error", "server_error", 500, "api_error"),
    };
    ApiError { text, error, status, kind }
}

pub fn tool_use_id(tool: &Tool) -> String {
    format!("toolu_{}", tool.id)
}

pub fn tool_name(action: &Action) -> String {
    match action {
        Action::Shell(_) => "Bash".to_owned(),
        Action::Call { server, call } => format!("mcp__{server}__{}", call.tool),
    }
}

pub fn tool_input(action: &Action) -> Value {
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
    let name = tool_name(&tool.action);
    json!({"type": "control_request", "request_id": request_id, "request": {
        "subtype": "can_use_tool", "tool_name": name, "display_name": name, "input": tool_input(&tool.action),
        "description": label(tool), "permission_suggestions": [], "tool_use_id": tool_use_id(tool),
    }})
}

fn task(job: &Job, subtype: &str, fields: Value) -> Value {
    let mut frame = json!({"type": "system", "subtype": subtype, "task_id": job.shell.id, "run_id": job.tool.id});
    extend(&mut frame, fields);
    frame
}

pub fn task_started(job: &Job, background: bool) -> Value {
    let fields = json!({"tool_use_id": tool_use_id(&job.tool), "description": label(&job.tool),
                        "is_backgrounded": background, "task_type": "local_bash"});
    task(job, "task_started", fields)
}

pub fn task_updated(job: &Job, status: &str) -> Value {
    task(job, "task_updated", json!({"patch": {"status": status, "end_time": time::now_ms()}}))
}

pub fn task_notification(job: &Job, status: &str, output_file: &str, summary: &str) -> Value {
    let fields = json!({"tool_use_id": tool_use_id(&job.tool), "status": status, "output_file": output_file,
                        "summary": summary, "duration_ms": time::now_ms().saturating_sub(job.shell.at)});
    task(job, "task_notification", fields)
}

pub fn background_tasks(jobs: &[Job]) -> Value {
    let entry = |job: &Job| {
        json!({"task_id": job.shell.id, "run_id": job.tool.id, "task_type": "local_bash",
               "description": label(&job.tool), "start_time": job.shell.at})
    };
    json!({"type": "system", "subtype": "background_tasks_changed", "tasks": jobs.iter().map(entry).collect::<Vec<_>>()})
}

impl Conversation {
    /// Tells a host that reads it whether the session is `running`, `idle` or `requires_action`.
    pub(super) fn announce(&self, state: &str) {
        if self.output.session_state {
            self.emit(
                json!({"type": "system", "subtype": "session_state_changed", "state": state, "sdk_host_only": true}),
            );
        }
    }
}
