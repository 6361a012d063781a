//! One reply of the model: its texts and thoughts, up to and including a tool call.

use contracts::time;
use serde_json::{Value, json};

use super::Conversation;
use crate::{
    engine,
    opencode::{
        new_id,
        record::{Model, Tokens},
    },
};

pub struct ModelReply {
    /// The id of its message.
    pub id: String,
    texts: u32,
    thoughts: u32,
    /// The end of a thought, which is only published once something else begins.
    thought_end: Option<Value>,
    has_tool: bool,
}

impl Conversation {
    /// The step that takes the next piece of the reply.
    pub fn open_step(&mut self) -> &mut ModelReply {
        // Only a tool whose permission request was abandoned is still there.
        if self.step.as_ref().is_some_and(|step| step.has_tool) {
            self.end_step();
        }
        let step = self.step.take().unwrap_or_else(|| self.start_step());
        self.step.insert(step)
    }

    fn start_step(&mut self) -> ModelReply {
        self.deliver(|_| false);
        let id = new_id("msg");
        let settings = &self.record.info.settings;
        let agent = settings.agent.clone().unwrap_or_else(|| "build".into());
        let model = settings.model.clone().unwrap_or_else(|| Model::listed().with_variant());
        self.record.add_message(&id, "assistant", json!({"agent": agent, "model": model, "content": []}));
        let started = json!({"assistantMessageID": id, "agent": agent, "model": model, "started": time::now_ms()});
        self.emit("step.started", started);
        ModelReply { id, texts: 0, thoughts: 0, thought_end: None, has_tool: false }
    }

    /// The step begins again, under the same id.
    pub fn retry(&mut self, error: Value) {
        self.open_step();
        self.emit_in_step("retry.scheduled", json!({"attempt": 2, "at": time::now_ms(), "error": error}));
        let (agent, model) = self.message().map(|it| (it["agent"].clone(), it["model"].clone())).unwrap_or_default();
        self.emit_in_step("step.started", json!({"agent": agent, "model": model, "started": time::now_ms()}));
    }

    /// Publishes an event of the open step.
    pub fn emit_in_step(&mut self, kind: &str, mut data: Value) {
        if let Some(step) = &self.step {
            data["assistantMessageID"] = step.id.clone().into();
            self.emit(kind, data);
        }
    }

    fn message(&mut self) -> Option<&mut Value> {
        let position = self.record.position(&self.step.as_ref()?.id)?;
        self.record.messages.get_mut(position)
    }

    /// The parts of the open step's message.
    pub fn parts(&mut self) -> Option<&mut Vec<Value>> {
        self.message()?["content"].as_array_mut()
    }

    fn add_part(&mut self, part: Value) {
        if let Some(parts) = self.parts() {
            parts.push(part);
        }
    }

    fn amend_message(&mut self, fields: &Value) {
        if let Some(message) = self.message() {
            json_patch::merge(message, fields);
        }
    }

    fn emit_deltas(&mut self, kind: &str, ordinal: u32, text: &str) {
        for delta in engine::deltas(text) {
            self.emit_in_step(kind, json!({"ordinal": ordinal, "delta": delta}));
        }
    }

    pub fn say(&mut self, text: &str) {
        let step = self.open_step();
        let ordinal = step.texts;
        step.texts += 1;
        self.emit_in_step("text.started", json!({"ordinal": ordinal}));
        self.end_thought();
        self.emit_deltas("text.delta", ordinal, text);
        self.emit_in_step("text.ended", json!({"ordinal": ordinal, "text": text}));
        self.add_part(json!({"type": "text", "text": text}));
    }

    pub fn think(&mut self, text: &str) {
        self.end_thought();
        let native = json!({"reasoningField": "reasoning_content"});
        let step = self.open_step();
        let ordinal = step.thoughts;
        step.thoughts += 1;
        step.thought_end = Some(json!({"ordinal": ordinal, "text": text, "native": native}));
        self.emit_in_step("reasoning.started", json!({"ordinal": ordinal, "native": native}));
        self.emit_deltas("reasoning.delta", ordinal, text);
        self.add_part(json!({"type": "reasoning", "text": text}));
    }

    fn end_thought(&mut self) {
        if let Some(end) = self.step.as_mut().and_then(|step| step.thought_end.take()) {
            self.emit_in_step("reasoning.ended", end);
        }
    }

    /// Ends the model's reply with a tool call.
    pub fn call_tool(&mut self, id: &str, name: &str, input: &Value) {
        self.open_step().has_tool = true;
        self.end_thought();
        self.emit_in_step("tool.input.started", json!({"id": id, "name": name}));
        self.emit_in_step("tool.input.ended", json!({"id": id, "text": input.to_string()}));
        self.emit_in_step("tool.called", json!({"id": id, "input": input, "executed": false}));
        let now = time::now_ms();
        self.add_part(json!({"type": "tool", "id": id, "name": name, "executed": false,
            "state": {"status": "running", "input": input, "metadata": {}}, "time": {"created": now, "ran": now}}));
        self.end_reply();
    }

    fn end_reply(&mut self) {
        self.end_thought();
        self.amend_message(&json!({"time": {"streamed": time::now_ms()}}));
        self.emit_in_step("step.streamed", json!({}));
    }

    pub fn end_step(&mut self) {
        let Some(step) = &self.step else { return };
        let (finish, raw) = if step.has_tool { ("tool-calls", "tool_calls") } else { ("stop", "stop") };
        if !step.has_tool {
            self.end_reply();
        }
        self.close_step("step.ended", json!({"finish": finish, "rawFinish": raw, "cost": 0}));
    }

    pub fn fail_step(&mut self, error: Value) {
        let Some(step) = &self.step else { return };
        let end = match step.has_tool {
            true => json!({"error": error, "rawFinish": "tool_calls", "cost": 0}),
            false => json!({"error": error}),
        };
        if !step.has_tool && step.texts + step.thoughts > 0 {
            self.end_reply();
        }
        self.amend_message(&json!({"finish": "error"}));
        self.close_step("step.failed", end);
    }

    fn close_step(&mut self, kind: &str, mut end: Value) {
        // Only a reply that was streamed to its end has a cost and a count.
        let tokens = Some(self.step_tokens.take().unwrap_or(Tokens::STEP)).filter(|_| end.get("cost").is_some());
        if let Some(tokens) = tokens {
            end["tokens"] = json!(tokens);
        }
        self.amend_message(&end);
        self.amend_message(&json!({"time": {"completed": time::now_ms()}}));
        self.emit_in_step(kind, end);
        self.step = None;
        if let Some(tokens) = tokens {
            self.count_tokens(tokens);
        }
    }

    pub fn count_tokens(&mut self, used: Tokens) {
        let tokens = &mut self.record.info.tokens;
        tokens.input = tokens.input.saturating_add(used.input);
        tokens.output = tokens.output.saturating_add(used.output);
        let usage = json!({"cost": 0, "tokens": tokens});
        self.emit("usage.updated", usage);
    }
}
