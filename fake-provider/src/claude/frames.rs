//! The frames that describe a session. The ids and times that all frames share are added when one is sent.

use contracts::{Provider, t3};
use serde_json::{Value, json};

use super::{Conversation, VERSION};
use crate::engine;

/// `frame` with each of `fields` set. Unlike a merge patch, it keeps nulls.
pub fn with(mut frame: Value, fields: Value) -> Value {
    if let (Value::Object(frame), Value::Object(fields)) = (&mut frame, fields) {
        frame.extend(fields);
    }
    frame
}

/// Names the prompts that a frame answers. Hosts take all of these fields or none, but stall on a part of them.
pub fn name_prompts(frame: &mut Value, prompts: &[String]) {
    if let Some(first) = prompts.first() {
        frame["user_message_uuids"] = json!(prompts);
        if frame["type"] != "system" {
            frame["user_message_uuid"] = json!(first);
        }
    }
}

pub fn user(block: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": [block]}, "parent_tool_use_id": null})
}

pub fn fast_mode() -> Value {
    json!({"fast_mode_state": "off", "fast_mode_disabled_reason": "sdk_opt_in_required"})
}

/// What both the reply to `initialize` and `system/init` say.
fn settings() -> Value {
    let fields = json!({"claude_code_version": VERSION, "output_style": "default", "agents": [],
                        "analytics_disabled": true, "sandbox_enabled": false});
    with(fast_mode(), fields)
}

pub fn initialized(conversation: &Conversation) -> Value {
    let state = conversation.state();
    let model = t3::model_slug(Provider::Claude);
    let styles = std::env::home_dir().unwrap_or_default().join(".claude/output-styles");
    let mut fields = json!({
        "commands": [], "capabilities": [], "available_output_styles": ["default"],
        "user_output_styles_dir": styles.to_string_lossy(),
        "models": [{"value": model, "resolvedModel": model, "displayName": "Understudy",
                    "description": "Plays the script in the prompt", "supportsEffort": true,
                    "supportedEffortLevels": ["low", "medium", "high", "max"], "supportsAdaptiveThinking": true,
                    "supportsAutoMode": true, "supportsThinkingOff": true}],
        // T3 takes an account with these two fields as signed in.
        "account": {"email": "understudy@example.invalid", "subscriptionType": "scripted", "apiProvider": "firstParty"},
        "pid": std::process::id(), "current_permission_mode": state.permission_mode, "session_state": "idle",
        "hook_on_failure_supported": true, "hooks_when_unanswered_kept": 0, "other_hook_ask_outranks_host": true,
        "feedback_mode": {"kind": "disabled"}, "remote_control_auto_enable": false,
        "remote_control_auto_connect_default": false, "remote_control_available": false,
        "remote_control_auto_on_by_default": false, "ide_rc_auto_enable_gate": false,
        "work_in_flight": {"background_tasks": state.jobs.len(), "session_crons": 0, "session_cron_list": [],
        "busy": false},
    });
    if conversation.output.permission_prompts && !conversation.output.prompts_are_off {
        fields = with(fields, json!({"host_worded_asks": true, "host_worded_ask_rules": true}));
    }
    with(settings(), fields)
}

pub fn init(conversation: &Conversation) -> Value {
    let state = conversation.state();
    let mut tools = vec!["Task", "Bash", "Read", "TaskCreate", "TaskUpdate", "Write"];
    if conversation.output.permission_prompts {
        tools.extend(["AskUserQuestion", "ExitPlanMode"]);
    }
    let tools = tools.into_iter().map(str::to_owned).chain(state.mcp.tools());
    let tools: Vec<_> = tools.filter(|name| state.offers(super::tools::current_name(name))).collect();
    let fields = json!({
        "type": "system", "subtype": "init", "cwd": conversation.cwd, "original_cwd": conversation.cwd,
        "additional_directories": [], "tools": tools,
        "mcp_servers": state.mcp.brief(),
        "model": state.model, "permissionMode": state.permission_mode, "apiKeySource": "none",
        "slash_commands": [], "terminal_slash_commands": [], "skills": [], "plugins": [],
        // Only those that the fake has.
        "capabilities": ["interrupt_receipt_v1", "msg_lifecycle_v1"],
        "product_feedback_disabled": true, "served_by_anthropic": false, "per_turn_effort_active": false,
        "ultrathink_available": false, "ultrathink_typed_raises": false, "view_mode": "default",
    });
    with(settings(), fields)
}

pub fn usage_report() -> Value {
    json!({"subscription_type": null, "rate_limits_available": false, "rate_limits": null})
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

pub fn rate_limit(percent: u8) -> Value {
    let used = f64::from(percent) / 100.0;
    let window = json!({"utilization": used, "resetsAt": engine::limit_resets_at(), "surpassedThreshold": used});
    let status = if percent < 100 { "allowed_warning" } else { "rejected" };
    let info = json!({"status": status, "rateLimitType": "five_hour", "isUsingOverage": false,
                      "unifiedWindows": {"five_hour": window}});
    json!({"type": "rate_limit_event", "rate_limit_info": with(info, window)})
}

pub fn compaction(tokens_before: u32, trigger: &str) -> [Value; 4] {
    let facts = json!({"trigger": trigger, "pre_tokens": tokens_before, "post_tokens": 0,
                       "cumulative_dropped_tokens": tokens_before, "duration_ms": 0});
    let summary = "This session is being continued from a previous conversation that ran out of context.";
    let progress = if trigger == "auto" { json!({"compact_output_chars": 0}) } else { json!({}) };
    [
        with(json!({"type": "system", "subtype": "status", "status": "compacting"}), progress),
        json!({"type": "system", "subtype": "status", "status": null, "compact_result": "success"}),
        json!({"type": "system", "subtype": "compact_boundary", "compact_metadata": facts}),
        with(user(json!({"type": "text", "text": summary})), json!({"isSynthetic": true})),
    ]
}

/// The last frames of a compaction, as they are when the user has asked for it.
pub fn after_the_command(boundary: Value, mut summary: Value) -> [Value; 3] {
    summary["message"]["content"] = summary["message"]["content"][0]["text"].take();
    let mut output =
        with(user(Value::Null), json!({"isReplay": true, "local_command_run": {"command": "compact", "args": ""}}));
    output["message"]["content"] = "<local-command-stdout>Compacted </local-command-stdout>".into();
    [with(boundary, json!({"logical_parent_uuid": crate::uuid()})), with(summary, json!({"isReplay": false})), output]
}

pub fn retry(attempt: u32) -> Value {
    json!({"type": "system", "subtype": "api_retry", "attempt": attempt, "max_retries": 10, "retry_delay_ms": 500,
           "error_status": 529, "error": "overloaded"})
}
