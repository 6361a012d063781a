//! Says the engine's events as Claude Code would.

use std::sync::Arc;

use contracts::time;
use serde_json::{Value, json};

use super::{Conversation, Stored, frames};
use crate::engine::{self, Cause, Ending, Event, Finished, Job, Prompt, Tool, ToolEnd, Voice};

pub struct ClaudeVoice {
    conversation: Arc<Conversation>,
    /// The schema of `--json-schema`.
    schema: Option<Value>,
    running: bool,
    stored: bool,
    results: u32,
    turn: Turn,
}

#[derive(Default)]
struct Turn {
    started_at: u64,
    /// The uuids of its prompt and of the steers that joined it.
    prompts: Vec<String>,
    origin: Option<Value>,
    messages: Vec<String>,
    last_text: String,
    after_tool: bool,
    /// The foreground shell, once it has been reported as a task.
    slow_shell: Option<Job>,
    denials: Vec<Value>,
}

impl Voice for ClaudeVoice {
    fn tell(&mut self, event: Event<'_>) {
        match event {
            Event::Accepted(prompt) => {
                self.wake_up();
                self.conversation.state().queued.extend(prompt.id.clone());
                self.lifecycle(prompt.id.as_deref(), "queued");
            }
            Event::Refused(_) | Event::ShellStarted { .. } => {}
            Event::TurnStarted(cause) => self.start(cause),
            Event::Joined(prompt) => {
                self.replay(prompt);
                self.take_up(prompt);
            }
            Event::Said(text) => {
                text.clone_into(&mut self.turn.last_text);
                let deltas = engine::deltas(text).map(|text| json!({"type": "text_delta", "text": text}));
                self.assistant(json!({"type": "text", "text": text}), json!({"text": ""}), deltas.collect());
            }
            Event::Thought(text) => {
                let deltas = engine::deltas(text).map(|text| json!({"type": "thinking_delta", "thinking": text}));
                let block = json!({"type": "thinking", "thinking": text, "signature": ""});
                self.assistant(block, json!({"thinking": ""}), deltas.collect());
            }
            Event::ToolStarted(tool) => {
                let input = frames::tool_input(&tool.action);
                let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
                let block = json!({"type": "tool_use", "id": frames::tool_use_id(tool),
                                   "name": frames::tool_name(&tool.action), "input": input});
                self.assistant(block, json!({"input": {}}), vec![delta]);
            }
            Event::Asked { tool, answer } => {
                if !self.conversation.state().input_ended {
                    let request_id = crate::uuid();
                    self.conversation.state().questions.insert(request_id.clone(), answer);
                    self.conversation.announce("requires_action");
                    self.conversation.send(frames::can_use_tool(&request_id, tool));
                }
            }
            Event::ShellIsSlow { tool, shell } => {
                let job = Job { tool: tool.clone(), shell: shell.clone() };
                self.conversation.emit(frames::task_started(&job, false));
                self.turn.slow_shell = Some(job);
            }
            Event::ToolEnded { tool, end } => self.tool_result(tool, end),
            Event::TurnEnded(ending) => self.end(ending),
            Event::BackgroundEnded(finished) => self.background_ended(finished),
            Event::Idle => {
                self.running = false;
                self.conversation.announce("idle");
            }
        }
    }
}

impl ClaudeVoice {
    pub fn new(conversation: Arc<Conversation>, schema: Option<Value>) -> Self {
        Self { conversation, schema, running: false, stored: false, results: 0, turn: Turn::default() }
    }

    fn wake_up(&mut self) {
        if !std::mem::replace(&mut self.running, true) {
            self.conversation.announce("running");
        }
    }

    fn lifecycle(&self, uuid: Option<&str>, state: &str) {
        if let Some(uuid) = uuid {
            self.conversation.emit(json!({"type": "command_lifecycle", "command_uuid": uuid, "state": state}));
        }
    }

    fn take_up(&mut self, prompt: &Prompt) {
        self.conversation.state().queued.retain(|uuid| Some(uuid) != prompt.id.as_ref());
        self.turn.prompts.extend(prompt.id.clone());
        self.lifecycle(prompt.id.as_deref(), "started");
    }

    fn replay(&self, prompt: &Prompt) {
        if self.conversation.output.replay_prompts {
            let uuid = prompt.id.clone().unwrap_or_else(crate::uuid);
            self.user(json!({"type": "text", "text": prompt.text}), json!({"isReplay": true, "uuid": uuid}));
        }
    }

    /// Names the prompts that a frame answers. Hosts take all of these fields or none, but stall on a part of them.
    fn naming_prompts(&self, mut frame: Value) -> Value {
        if let Some(first) = self.turn.prompts.first() {
            frame["user_message_uuids"] = json!(self.turn.prompts);
            if frame["type"] != "system" {
                frame["user_message_uuid"] = json!(first);
            }
        }
        frame
    }

    fn start(&mut self, cause: &Cause) {
        self.wake_up();
        self.turn = Turn { started_at: time::now_ms(), ..Turn::default() };
        if self.conversation.output.persist && !std::mem::replace(&mut self.stored, true) {
            self.conversation.host.store.save(&self.conversation.id, &Stored { cwd: self.conversation.cwd.clone() });
        }
        match cause {
            Cause::Prompt(prompt) => self.take_up(prompt),
            Cause::Wake(shells) => {
                let run = shells.first().map(|finished| &finished.job.tool.id);
                self.turn.origin = Some(json!({"kind": "task-notification", "producer": "session-task", "runId": run}));
            }
        }
        self.conversation.emit(self.naming_prompts(frames::init(&self.conversation)));
        self.requesting();
        if let Cause::Prompt(prompt) = cause {
            self.replay(prompt);
        }
    }

    fn requesting(&self) {
        if self.conversation.output.partial_messages {
            let status = json!({"type": "system", "subtype": "status", "status": "requesting"});
            self.conversation.emit(self.naming_prompts(status));
        }
    }

    /// Sends one block as a message of the model. `empty` has the fields in which the block differs before its deltas.
    fn assistant(&mut self, block: Value, empty: Value, deltas: Vec<Value>) {
        if std::mem::take(&mut self.turn.after_tool) {
            self.requesting();
        }
        let id = format!("msg_{}", crate::uuid().replace('-', ""));
        let is_first = self.turn.messages.is_empty();
        self.turn.messages.push(id.clone());
        let named = |frame| if is_first { self.naming_prompts(frame) } else { frame };
        let partial = |event: Value| {
            if self.conversation.output.partial_messages {
                let opens = event["type"] == "message_start";
                let frame =
                    json!({"type": "stream_event", "event": event, "parent_tool_use_id": null, "api_message_id": id});
                self.conversation.emit(if opens { named(frame) } else { frame });
            }
        };

        let stop_reason = if block["type"] == "tool_use" { "tool_use" } else { "end_turn" };
        let mut opening = block.clone();
        frames::extend(&mut opening, empty);
        partial(json!({"type": "message_start", "message": self.message(&id, vec![])}));
        partial(json!({"type": "content_block_start", "index": 0, "content_block": opening}));
        for delta in deltas {
            partial(json!({"type": "content_block_delta", "index": 0, "delta": delta}));
        }
        let message = self.message(&id, vec![block]);
        self.conversation.emit(named(json!({"type": "assistant", "message": message, "parent_tool_use_id": null})));
        partial(json!({"type": "content_block_stop", "index": 0}));
        partial(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason, "stop_sequence": null},
                       "usage": {"output_tokens": 0}}));
        partial(json!({"type": "message_stop"}));
    }

    fn message(&self, id: &str, content: Vec<Value>) -> Value {
        json!({"id": id, "type": "message", "role": "assistant", "model": self.conversation.state().model,
               "content": content, "stop_reason": null, "stop_sequence": null, "usage": frames::usage()})
    }

    fn user(&self, block: Value, fields: Value) {
        let mut frame =
            json!({"type": "user", "message": {"role": "user", "content": [block]}, "parent_tool_use_id": null});
        frames::extend(&mut frame, fields);
        self.conversation.emit(frame);
    }

    fn tool_result(&mut self, tool: &Tool, end: &ToolEnd) {
        self.turn.after_tool = true;
        let id = frames::tool_use_id(tool);
        let output = |stdout: &str| json!({"stdout": stdout, "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false});
        let failure = |text: String| (json!(text), true, json!(format!("Error: {text}")));
        let (content, is_error, details) = match end {
            ToolEnd::Exited { end, .. } => match (end.exit_code, end.output.trim_end()) {
                (Some(0), "") => (json!("(Bash completed with no output)"), false, output("")),
                (Some(0), text) => (json!(text), false, output(text)),
                (code, text) => failure(format!("Exit code {}\n{text}", code.unwrap_or(137)).trim_end().to_owned()),
            },
            ToolEnd::Detached(shell) => {
                let job = Job { tool: tool.clone(), shell: shell.clone() };
                self.conversation.state().jobs.push(job.clone());
                self.list_jobs();
                self.conversation.emit(frames::task_started(&job, true));
                let path = shell.output_file.to_string_lossy();
                let mut details = output("");
                frames::extend(&mut details, json!({"backgroundTaskId": shell.id, "backgroundOutputPath": path}));
                let text =
                    format!("Command running in background with ID: {}. Output is being written to: {path}", shell.id);
                (json!(text), false, details)
            }
            ToolEnd::Replied(reply) if reply.is_error => failure(reply.text()),
            ToolEnd::Replied(reply) => (json!(reply.content), false, json!(reply.content)),
            ToolEnd::Denied => {
                self.turn.denials.push(json!({"tool_name": frames::tool_name(&tool.action), "tool_use_id": id,
                                              "tool_input": frames::tool_input(&tool.action)}));
                failure("Permission denied".to_owned())
            }
            ToolEnd::Interrupted => (json!("The tool use was rejected."), true, json!("User rejected tool use")),
            ToolEnd::Broken(message) => failure(message.clone()),
        };
        if let Some(job) = self.turn.slow_shell.take() {
            let status = match end {
                ToolEnd::Interrupted => "stopped",
                _ if is_error => "failed",
                _ => "completed",
            };
            self.conversation.emit(frames::task_notification(&job, status, "", frames::label(tool)));
        }
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error});
        self.user(block, json!({"tool_use_result": details}));
    }

    fn list_jobs(&self) {
        let frame = frames::background_tasks(&self.conversation.state().jobs);
        self.conversation.emit(frame);
    }

    fn background_ended(&self, Finished { job, end }: &Finished) {
        self.conversation.state().jobs.retain(|other| other.shell.id != job.shell.id);
        let (patch, status, how) = match end.exit_code {
            _ if end.stopped => ("killed", "stopped", "was stopped".to_owned()),
            Some(0) => ("completed", "completed", "completed (exit code 0)".to_owned()),
            code => ("failed", "failed", format!("failed with exit code {}", code.unwrap_or(137))),
        };
        let summary = format!("Background command \"{}\" {how}", frames::label(&job.tool));
        self.conversation.emit(frames::task_updated(job, patch));
        self.conversation.emit(frames::task_notification(
            job,
            status,
            &job.shell.output_file.to_string_lossy(),
            &summary,
        ));
        self.list_jobs();
    }

    fn end(&mut self, ending: &Ending) {
        let (aborted, stop_reason) = if self.turn.after_tool {
            ("aborted_tools", json!("tool_use"))
        } else {
            ("aborted_streaming", json!(null))
        };
        let text = &self.turn.last_text;
        let mut result = frames::result(match ending {
            Ending::Completed => {
                json!({"result": text, "stop_reason": "end_turn", "terminal_reason": "completed", "api_error_status": null})
            }
            Ending::Steered => {
                json!({"result": text, "stop_reason": stop_reason, "terminal_reason": aborted, "api_error_status": null})
            }
            Ending::Interrupted => {
                for request_id in std::mem::take(&mut self.conversation.state().questions).into_keys() {
                    self.conversation
                        .host
                        .send(None, json!({"type": "control_cancel_request", "request_id": request_id}));
                }
                let what = if self.turn.after_tool { " for tool use" } else { "" };
                self.user(json!({"type": "text", "text": format!("[Request interrupted by user{what}]")}), json!({}));
                json!({"subtype": "error_during_execution", "is_error": true, "stop_reason": stop_reason,
                       "terminal_reason": aborted, "errors": ["[ede_diagnostic] result_type=user"]})
            }
            Ending::Failed(failure) => {
                let frames::ApiError { text, error, status, kind } = frames::api_error(*failure);
                let mut message = self.message(&crate::uuid(), vec![json!({"type": "text", "text": text})]);
                frames::extend(&mut message, json!({"model": "<synthetic>", "stop_reason": "stop_sequence"}));
                self.conversation.emit(self.naming_prompts(json!({
                    "type": "assistant", "message": message, "parent_tool_use_id": null, "error": error,
                    "is_api_error_message": true, "api_error_status": status, "api_error_type": kind,
                })));
                json!({"is_error": true, "result": text, "stop_reason": "stop_sequence", "terminal_reason": "api_error",
                       "api_error_status": status, "api_error_type": kind})
            }
            Ending::Error(message) => {
                json!({"subtype": "error_during_execution", "is_error": true, "errors": [message]})
            }
        });
        frames::extend(
            &mut result,
            json!({"duration_ms": time::now_ms().saturating_sub(self.turn.started_at), "result_index": self.results,
                   "num_turns": self.turn.messages.len().max(1), "permission_denials": self.turn.denials,
                   "begun_message_ids": self.turn.messages, "queued_turn_count": 0}),
        );
        if let Some(origin) = self.turn.origin.take() {
            result["origin"] = origin;
        }
        let completed = matches!(ending, Ending::Completed);
        if let Some(schema) = self.schema.as_ref().filter(|_| completed) {
            result["structured_output"] = crate::oneshot::structured(schema, &self.turn.last_text);
        }
        self.results += 1;

        let state = if completed { "completed" } else { "cancelled" };
        self.turn.prompts.iter().skip(1).for_each(|steer| self.lifecycle(Some(steer), state));
        self.conversation.emit(self.naming_prompts(result));
        self.lifecycle(self.turn.prompts.first().map(String::as_str), state);
    }
}
