//! A message of the model. It takes blocks until one is a tool's, or the turn ends.

use serde_json::{Value, json};

use super::{Conversation, frames, result, tools::Use};
use crate::engine;

pub enum Block<'a> {
    Text(&'a str),
    Thinking(&'a str),
    ToolUse(&'a Use),
}

pub struct Message {
    pub id: String,
    blocks: usize,
    /// The prompts that its first frames name: the turn's, in a turn's first message.
    prompts: Vec<String>,
}

impl Message {
    pub fn begin(conversation: &Conversation, is_first: bool, prompts: &[String]) -> Self {
        let id = format!("msg_{}", crate::hex_id());
        let message = Self { id, blocks: 0, prompts: if is_first { prompts.to_vec() } else { Vec::new() } };
        let mut fields = json!({"ttft_ms": 0, "thinking_display": "updates"});
        frames::name_prompts(&mut fields, &message.prompts);
        if !message.prompts.is_empty() {
            fields["owed_rows"] = json!([]);
        }
        let event = json!({"type": "message_start", "message": body(conversation, &message.id, vec![])});
        message.stream(conversation, event, fields);
        message
    }

    fn stream(&self, conversation: &Conversation, event: Value, fields: Value) {
        if conversation.output.partial_messages {
            let frame =
                json!({"type": "stream_event", "event": event, "parent_tool_use_id": null, "api_message_id": self.id});
            conversation.emit(frames::with(frame, fields));
        }
    }

    /// Streams a block, and sends it whole as an `assistant` frame.
    pub fn add(&mut self, conversation: &Conversation, block: &Block) {
        let index = self.blocks;
        self.blocks += 1;
        let shown = match block {
            Block::Thinking(_) => json!({"thinking_display": "updates"}),
            _ => json!({}),
        };
        let start = |content: Value| {
            let event = json!({"type": "content_block_start", "index": index, "content_block": content});
            self.stream(conversation, event, shown.clone());
        };
        let delta = |delta: Value| {
            self.stream(
                conversation,
                json!({"type": "content_block_delta", "index": index, "delta": delta}),
                shown.clone(),
            );
        };

        let (content, fields) = match *block {
            Block::Text(text) => {
                start(json!({"type": "text", "text": ""}));
                engine::deltas(text).for_each(|text| delta(json!({"type": "text_delta", "text": text})));
                (json!({"type": "text", "text": text}), json!({}))
            }
            Block::Thinking(text) => {
                start(json!({"type": "thinking", "thinking": "", "signature": ""}));
                for (before, text) in engine::deltas(text).enumerate() {
                    self.count_thinking(conversation, before + 1);
                    delta(json!({"type": "thinking_delta", "thinking": text}));
                }
                let signature = json!({"type": "signature_delta", "signature": SIGNATURE});
                self.stream(
                    conversation,
                    json!({"type": "content_block_delta", "index": index, "delta": signature}),
                    json!({}),
                );
                (thinking(text), json!({"thinking_duration_ms": 0, "thinking_display": "updates"}))
            }
            Block::ToolUse(call) => {
                start(frames::with(call.block(), json!({"input": {}})));
                // The model gives no plan: Claude Code adds that from the plan's file.
                let written = if call.name == "ExitPlanMode" { "{}".to_owned() } else { call.input.to_string() };
                delta(json!({"type": "input_json_delta", "partial_json": written}));
                let fields = match &call.mcp {
                    Some((server, tool)) => json!({"tool_use_meta": [{
                        "id": call.id, "display_name": title(tool), "server_display_name": server, "tool_name": tool,
                    }]}),
                    None => json!({}),
                };
                (call.block(), fields)
            }
        };
        let mut frame = frames::with(assistant(conversation, &self.id, content), fields);
        if index == 0 {
            frames::name_prompts(&mut frame, &self.prompts);
        }
        conversation.emit(frame);
        self.stream(conversation, json!({"type": "content_block_stop", "index": index}), json!({}));
    }

    fn count_thinking(&self, conversation: &Conversation, tokens: usize) {
        let mut frame = json!({"type": "system", "subtype": "thinking_tokens", "estimated_tokens": tokens,
                               "estimated_tokens_delta": 1});
        if let Some(prompt) = self.prompts.first() {
            frame["user_message_uuid"] = json!(prompt);
        }
        conversation.emit(frame);
    }

    pub fn finish(self, conversation: &Conversation, stop_reason: &str) {
        let event = json!({"type": "message_delta", "delta": {"stop_reason": stop_reason, "stop_sequence": null},
                           "usage": {"output_tokens": conversation.state().reply_usage.output}});
        self.stream(conversation, event, json!({}));
        self.stream(conversation, json!({"type": "message_stop"}), json!({}));
    }

    /// Closes a message that was cut, with the events that Claude Code makes up in the model's place.
    pub fn abandon(self, conversation: &Conversation) {
        let delta = json!({"container": null, "stop_details": null, "stop_reason": null, "stop_sequence": null});
        let event =
            json!({"type": "message_delta", "context_management": null, "delta": delta, "usage": result::tokens()});
        self.stream(conversation, event, json!({}));
        let abandoned = json!({"abandoned_blocks": {"api_message_id": self.id, "from_block_index": self.blocks}});
        self.stream(conversation, json!({"type": "message_stop"}), abandoned);
    }
}

const SIGNATURE: &str = "unsigned";

fn body(conversation: &Conversation, id: &str, content: Vec<Value>) -> Value {
    let state = conversation.state();
    json!({"id": id, "type": "message", "role": "assistant", "model": state.model, "content": content,
           "stop_reason": null, "stop_sequence": null, "usage": {"input_tokens": state.reply_usage.input,
           "output_tokens": 0}})
}

pub fn thinking(text: &str) -> Value {
    json!({"type": "thinking", "thinking": text, "signature": SIGNATURE})
}

pub fn assistant(conversation: &Conversation, id: &str, block: Value) -> Value {
    let message = frames::with(body(conversation, id, vec![block]), json!({"context_management": null}));
    json!({"type": "assistant", "message": message, "parent_tool_use_id": null})
}

/// The message in which Claude Code itself reports that the API refused.
pub fn api_error(conversation: &Conversation, error: &result::ApiError) -> Value {
    let unknown = json!({"output_tokens_details": null, "service_tier": null, "inference_geo": null, "iterations": null,
                         "speed": null});
    let mut frame = assistant(conversation, &crate::uuid(), json!({"type": "text", "text": error.text}));
    frame["message"] = frames::with(
        frame["message"].take(),
        json!({"model": "<synthetic>", "stop_reason": "stop_sequence", "stop_sequence": "", "diagnostics": null,
               "container": null, "stop_details": null, "usage": frames::with(result::usage(), unknown)}),
    );
    frames::with(
        frame,
        json!({"error": error.error, "is_api_error_message": true, "api_error_status": error.status,
               "api_error_type": error.kind}),
    )
}

/// `thread_send` as `Thread Send`.
pub fn title(tool: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    tool.split('_').map(capitalised).collect::<Vec<_>>().join(" ")
}
