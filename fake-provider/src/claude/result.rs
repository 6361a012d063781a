//! The `result` frame that ends a turn. No model runs, so it costs nothing, and only a `usage` step counts tokens.

use contracts::{fault::Failure, time, work::Usage};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Conversation,
    frames::{self, with},
    tools,
};
use crate::engine::{Action, Tool, ToolEnd, TurnOutcome};

/// What a turn's result reports.
#[derive(Default)]
pub struct Account {
    pub started_at: u64,
    /// The uuids of its prompt and of the steers that joined it.
    pub prompts: Vec<String>,
    /// Who or what caused it.
    pub origin: Option<Value>,
    pub messages: Vec<String>,
    pub last_text: String,
    /// Whether a tool has ended since the model last spoke.
    pub after_tool: bool,
    pub tools_ended: usize,
    /// The tools that were asked about and never ran.
    pub unpermitted: Vec<Tool>,
    pub refused: Calls,
    pub not_refused: Calls,
    /// How often a `Stop` hook has kept it going.
    pub feedback: usize,
    pub halt: Option<Halt>,
    pub compactions: usize,
    pub retries: u32,
    pub tokens: Tokens,
}

/// Why Claude Code has ended a turn before the model did.
pub enum Halt {
    /// A hook did not let the prompt through.
    Prompt {
        ending: String,
        text: String,
    },
    AfterTool,
    AtStop,
    MaxTurns(usize),
    /// The prompt was `/compact`.
    Compacted,
}

#[derive(Default, Serialize)]
pub struct Calls {
    read_only: usize,
    sent: usize,
    may_change: usize,
}

impl Calls {
    pub fn count(&mut self, action: &Action) {
        match action {
            Action::Read(_) | Action::Search { .. } => self.read_only += 1,
            _ => self.may_change += 1,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tokens {
    input: u64,
    output: u64,
    /// The size of the context at the last reply that had one.
    pub last_input: u32,
}

impl Tokens {
    pub fn add(&mut self, used: Usage) {
        self.input += u64::from(used.input);
        self.output += u64::from(used.output);
        if used.input > 0 {
            self.last_input = used.input;
        }
    }
}

/// How the session's subagents have ended.
#[derive(Default)]
pub struct Subagents {
    spawned: usize,
    in_background: usize,
    completed: usize,
    failed: usize,
    killed: usize,
}

impl Subagents {
    pub fn start(&mut self, action: &Action) {
        self.spawned += 1;
        self.in_background += usize::from(action.is_a_background_subagent());
    }

    pub fn count(&mut self, end: &ToolEnd) {
        match end {
            ToolEnd::Text(_) => self.completed += 1,
            ToolEnd::Broken(_) => self.failed += 1,
            _ => self.killed += 1,
        }
    }

    fn stats(&self) -> Value {
        let (all, background) = (self.spawned, self.in_background);
        json!({
            "spawned": all, "requested": {"background": background, "foreground": all - background, "unset": 0},
            "started_in_background": background,
            "max_depth": all.min(1), "spawned_by_subagents": 0, "completed": self.completed, "failed": self.failed,
            "by_type": if all > 0 { json!({tools::AGENT_TYPE: all}) } else { json!({}) },
            "killed": {"parent": 0, "user": self.killed, "system": 0},
            "refused": {"depth_limit": 0, "concurrency_limit": 0, "budget": 0},
        })
    }
}

impl Account {
    pub fn result(&self, conversation: &Conversation, ending: &TurnOutcome) -> Value {
        let denial = |tool: &Tool| {
            json!({"tool_name": tools::name(&tool.action), "tool_use_id": tools::use_id(tool),
                   "tool_input": tools::input(tool)})
        };
        let state = conversation.state();
        let is_blocked = matches!(self.halt, Some(Halt::Prompt { .. }));
        let models = |tokens: Tokens| match ending {
            TurnOutcome::Failed(_) if self.messages.is_empty() => json!({}),
            _ if is_blocked => json!({}),
            _ => model_usage(&state.model, tokens),
        };
        let mut result = with(
            base(),
            json!({
                "duration_ms": time::now_ms().saturating_sub(self.started_at), "queued_turn_count": 0,
                // Claude Code counts the messages sent to the model, and the note of an interrupt is one.
                "num_turns": 1 + self.tools_ended + self.compactions + self.feedback
                    + usize::from(matches!(ending, TurnOutcome::Interrupted)),
                "permission_denials": self.unpermitted.iter().map(denial).collect::<Vec<_>>(),
                "modelUsage": models(state.tokens), "model_usage_since_last_result": models(self.tokens),
                "safety_stops": 0, "subagent_stats": state.subagents.stats(),
                "usage": with(usage(), json!({"input_tokens": self.tokens.input, "output_tokens": self.tokens.output})),
            }),
        );
        result = with(with(result, frames::fast_mode()), self.outcome(ending));
        frames::name_prompts(&mut result, &self.prompts);
        if conversation.output.partial_messages && !is_blocked && !matches!(self.halt, Some(Halt::Compacted)) {
            result["begun_message_ids"] = json!(self.messages);
        }
        if let Some(origin) = &self.origin {
            result["origin"] = origin.clone();
        }
        if self.refused.read_only + self.refused.may_change > 0 {
            result["tool_calls"] = json!({"refused": self.refused, "not_refused": self.not_refused});
        }
        result
    }

    fn outcome(&self, ending: &TurnOutcome) -> Value {
        let (aborted, stop_reason) =
            if self.after_tool { ("aborted_tools", Some("tool_use")) } else { ("aborted_streaming", None) };
        match ending {
            TurnOutcome::Completed => match &self.halt {
                None => self.success(&self.last_text, Some("end_turn"), "completed"),
                Some(Halt::Prompt { ending, text }) => {
                    json!({"num_turns": 0, "result": text, "prompt_ending": {"kind": ending}})
                }
                Some(Halt::Compacted) => json!({"num_turns": 0, "result": "", "local_command": "compact"}),
                Some(Halt::AfterTool) => self.success("", stop_reason, "hook_stopped"),
                Some(Halt::AtStop) => self.success(&self.last_text, Some("end_turn"), "stop_hook_prevented"),
                Some(Halt::MaxTurns(limit)) => with(
                    error(&format!("Reached maximum number of turns ({limit})")),
                    json!({"subtype": "error_max_turns", "stop_reason": stop_reason, "terminal_reason": "max_turns"}),
                ),
            },
            TurnOutcome::Steered => {
                self.success(if self.after_tool { "" } else { &self.last_text }, stop_reason, aborted)
            }
            TurnOutcome::Interrupted => {
                let reason = stop_reason.unwrap_or("null");
                let note = format!("[ede_diagnostic] result_type=user last_content_type=n/a stop_reason={reason}");
                with(error(&note), json!({"stop_reason": stop_reason, "terminal_reason": aborted}))
            }
            TurnOutcome::Failed(failure) => {
                let ApiError { text, status, kind, .. } = api_error(*failure);
                let reason = if *failure == Failure::TooLong { "prompt_too_long" } else { "api_error" };
                json!({"is_error": true, "result": text, "stop_reason": "stop_sequence", "terminal_reason": reason,
                       "api_error_status": status, "api_error_type": kind})
            }
            TurnOutcome::Error(message) => error(message),
        }
    }

    fn success(&self, text: &str, stop_reason: Option<&str>, terminal_reason: &str) -> Value {
        let fields = json!({
            "result": text, "stop_reason": stop_reason, "terminal_reason": terminal_reason, "api_error_status": null,
            "ttft_ms": 0, "ttft_stream_ms": 0, "time_to_request_ms": 0, "first_content_frame_ms": 0,
        });
        if self.prompts.is_empty() {
            return fields;
        }
        let first_request = json!({"request_sent_wall_ms": self.started_at, "first_request_input_tokens": 0,
                                   "first_request_cache_read_input_tokens": 0});
        with(fields, first_request)
    }
}

fn base() -> Value {
    json!({
        "type": "result", "subtype": "success", "is_error": false, "duration_ms": 0, "duration_api_ms": 0,
        "num_turns": 0, "stop_reason": null, "total_cost_usd": 0, "usage": usage(), "modelUsage": {},
        "permission_denials": [], "result_index": 0,
    })
}

fn error(message: &str) -> Value {
    json!({"subtype": "error_during_execution", "is_error": true, "errors": [message]})
}

/// One with nothing in it, as for a turn that no model took part in.
pub fn empty() -> Value {
    with(base(), json!({"result": ""}))
}

/// The result of a turn that never started.
pub fn refusal(message: &str) -> Value {
    with(base(), error(message))
}

pub fn tokens() -> Value {
    json!({
        "input_tokens": 0, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 0,
        "output_tokens_details": {"thinking_tokens": 0}, "iterations": [], "fallback_credit": null,
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
    })
}

pub fn usage() -> Value {
    let service = json!({"service_tier": "standard", "inference_geo": "", "speed": "standard",
                         "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0}});
    with(tokens(), service)
}

fn model_usage(model: &str, tokens: Tokens) -> Value {
    json!({model: {
        "inputTokens": tokens.input, "outputTokens": tokens.output, "cacheReadInputTokens": 0,
        "cacheCreationInputTokens": 0,
        "webSearchRequests": 0, "costUSD": 0, "contextWindow": 200_000, "maxOutputTokens": 32_000, "thinkingTokens": 0,
        "cacheCreationEphemeral5mInputTokens": 0, "cacheCreationEphemeral1hInputTokens": 0, "canonicalModel": model,
        "provider": "firstParty", "costBasis": "list",
    }})
}

pub struct ApiError {
    pub text: &'static str,
    pub error: &'static str,
    pub status: u16,
    pub kind: &'static str,
}

pub fn api_error(failure: Failure) -> ApiError {
    let (text, error, kind) = match failure {
        Failure::Auth => ("Invalid API key · Fix external API key", "authentication_failed", "authentication_error"),
        Failure::UsageLimit => ("API Error: 429 usage limit reached", "rate_limit", "rate_limit_error"),
        Failure::Server => ("API Error: 500 internal server error", "server_error", "api_error"),
        Failure::TooLong => ("Prompt is too long", "invalid_request", "invalid_request_error"),
    };
    ApiError { text, error, status: failure.status(), kind }
}
