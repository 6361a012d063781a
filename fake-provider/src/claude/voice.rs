//! Says the engine's events as Claude Code would.

use std::{collections::HashMap, sync::Arc};

use contracts::{script::Step, time};
use futures::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};

use super::{
    Conversation, frames,
    message::{self, Block, Message},
    result::{self, Account},
    subagent::Subagent,
    tasks,
    todo::TodoList,
};
use crate::engine::{Event, Job, News, Prompt, Ruling, Trigger, TurnOutcome, Voice};

pub struct ClaudeVoice {
    pub conversation: Arc<Conversation>,
    running: bool,
    stored: bool,
    results: u32,
    pub turn: Account,
    /// The message that the model is still writing.
    message: Option<Message>,
    /// The foreground shell, once it has been reported as a task.
    pub slow_shell: Option<Job>,
    /// The tools in the background whose end the model has not heard of.
    pub unheard: Vec<String>,
    /// The one that is at work.
    pub subagent: Option<Subagent>,
    /// Those in the background that are not, by their tools.
    pub beside: HashMap<String, Subagent>,
    /// Whether the turn's prompt is `/compact`.
    pub is_compacting: bool,
    pub todo: TodoList,
    /// The warning that comes at the end of the model's reply.
    near_limit: Option<u8>,
}

impl Voice for ClaudeVoice {
    fn submit<'a>(&'a mut self, event: Event<'a>) -> BoxFuture<'a, Ruling> {
        let ruling = async move {
            match event {
                Event::TurnStarted(cause) => self.start(cause).await,
                Event::Joined(prompt) => {
                    self.finish_message("end_turn");
                    self.replay(prompt);
                    self.take_up(prompt);
                    self.submit_steer(prompt).await
                }
                Event::ToolStarted(tool) => self.start_tool(tool).await,
                Event::ToolEnded { tool, end } => self.end_tool(tool, end).await,
                Event::SubagentStarted(tool) => self.start_subagent(tool).await,
                Event::Compacted => self.compact().await,
                Event::Finished => self.finish().await,
                Event::TurnEnded(ending) => self.end(ending).map(|()| Ruling::Proceed).await,
                _ => unreachable!("the engine only tells of the rest"),
            }
        };
        ruling.boxed()
    }

    fn tell(&mut self, event: Event<'_>) {
        match event {
            Event::Accepted(prompt) => {
                self.wake_up();
                self.conversation.state().queued.extend(prompt.id.clone());
                self.lifecycle(prompt.id.as_deref(), "queued", false);
            }
            Event::Refused(_) | Event::ShellStarted { .. } => {}
            Event::Said(text) if let Some(subagent) = &mut self.subagent => {
                subagent.speak(&self.conversation, json!({"type": "text", "text": text}));
            }
            Event::Thought(text) if let Some(subagent) = &mut self.subagent => {
                subagent.speak(&self.conversation, message::thinking(text));
            }
            Event::Said(text) => {
                text.clone_into(&mut self.turn.last_text);
                self.add(&Block::Text(text));
            }
            Event::Thought(text) => self.add(&Block::Thinking(text)),
            Event::Asked { tool, answer } | Event::Questioned { tool, answer } => {
                self.conversation.ask(tool, answer, self.subagent.as_ref().map(|subagent| &*subagent.id));
            }
            Event::Used(usage) => self.conversation.state().reply_usage = usage,
            Event::NearLimit(100) => self.conversation.emit(frames::rate_limit(100)),
            Event::NearLimit(percent) => self.near_limit = Some(percent),
            Event::Forgot => {
                self.conversation.host.store.forget(&self.conversation.id());
                self.conversation.delete_transcript();
            }
            Event::NewId => self.conversation.take_new_id(),
            Event::ShellIsSlow { tool, shell } => {
                let job = Job { tool: tool.clone(), shell: shell.clone() };
                self.conversation.emit(tasks::started(&job, false));
                self.slow_shell = Some(job);
            }
            // The host was told when it asked for the stop.
            Event::BackgroundEnded(finished) if finished.end.stopped => {
                if !self.running {
                    self.conversation.announce("idle");
                }
            }
            Event::BackgroundEnded(finished) => {
                self.unheard.push(finished.job.tool.id.clone());
                self.conversation.end_task(finished);
            }
            Event::SubagentPaused(tool) => self.beside.extend(self.subagent.take().map(|own| (tool.id.clone(), own))),
            Event::SubagentResumed(tool) => self.subagent = self.beside.remove(&tool.id),
            Event::SubagentEnded { tool, end } => {
                self.conversation.state().subagents.count(end);
                self.subagent.take().map(|own| own.end(&self.conversation, end, None));
                self.unheard.push(tool.id.clone());
            }
            Event::Retrying => {
                if std::mem::take(&mut self.turn.after_tool) {
                    self.requesting();
                }
                self.turn.retries += 1;
                self.conversation.emit(frames::retry(self.turn.retries));
            }
            Event::EmptyResult => {
                self.finish_message("end_turn");
                self.emit_naming_prompts(frames::with(result::empty(), json!({"result_index": self.results})));
                self.results += 1;
            }
            // The session counts as running for as long as a subagent does.
            Event::Idle if !self.beside.is_empty() => {}
            Event::Idle => {
                self.running = false;
                self.conversation.announce("idle");
            }
            Event::TurnStarted(_)
            | Event::Joined(_)
            | Event::ToolStarted(_)
            | Event::ToolEnded { .. }
            | Event::SubagentStarted(_)
            | Event::Compacted
            | Event::Finished
            | Event::TurnEnded(_) => unreachable!("the engine submits these"),
        }
    }

    fn wakes_for(&self, news: &News) -> bool {
        self.unheard.contains(&news.tool)
    }

    fn command(&self, prompt: &str) -> Option<Step> {
        (prompt.split_whitespace().next() == Some("/compact")).then_some(Step::Compact)
    }
}

impl ClaudeVoice {
    pub fn new(conversation: Arc<Conversation>) -> Self {
        Self {
            conversation,
            running: false,
            stored: false,
            results: 0,
            turn: Account::default(),
            message: None,
            slow_shell: None,
            unheard: Vec::new(),
            subagent: None,
            beside: HashMap::new(),
            is_compacting: false,
            todo: TodoList::default(),
            near_limit: None,
        }
    }

    fn wake_up(&mut self) {
        if !std::mem::replace(&mut self.running, true) {
            self.conversation.announce("running");
        }
    }

    fn lifecycle(&self, uuid: Option<&str>, state: &str, idle: bool) {
        if let Some(uuid) = uuid {
            let mut frame = json!({"type": "command_lifecycle", "command_uuid": uuid, "state": state});
            if idle {
                frame["idle"] = true.into();
            }
            self.conversation.emit(frame);
        }
    }

    fn take_up(&mut self, prompt: &Prompt) {
        self.conversation.state().queued.retain(|uuid| Some(uuid) != prompt.id.as_ref());
        self.turn.prompts.extend(prompt.id.clone());
        let message = frames::user(json!({"type": "text", "text": prompt.text}));
        self.conversation.transcribe(&frames::with(message, json!({"uuid": prompt.id})));
        self.conversation.note_last_prompt(&prompt.text);
        self.lifecycle(prompt.id.as_deref(), "started", false);
    }

    fn replay(&self, prompt: &Prompt) {
        if self.conversation.output.replay_prompts {
            let uuid = prompt.id.clone().unwrap_or_else(crate::uuid);
            let frame = frames::user(json!({"type": "text", "text": prompt.text}));
            self.conversation.emit(frames::with(frame, json!({"isReplay": true, "uuid": uuid})));
        }
    }

    pub fn emit_naming_prompts(&self, mut frame: Value) {
        frames::name_prompts(&mut frame, &self.turn.prompts);
        self.conversation.emit(frame);
    }

    async fn start(&mut self, cause: &Trigger) -> Ruling {
        self.wake_up();
        self.turn = Account { started_at: time::now_ms(), ..Account::default() };
        self.conversation.state().prompt_id = crate::uuid();
        if self.conversation.output.persist && !std::mem::replace(&mut self.stored, true) {
            self.conversation.store();
        }
        let connected = self.conversation.state().mcp.connected();
        tokio::select! {
            biased;
            () = connected => {}
            () = self.conversation.interrupted.notified() => {}
        }
        self.is_compacting = matches!(cause, Trigger::Prompt(prompt) if self.command(&prompt.text).is_some());
        let prompt = match cause {
            Trigger::Prompt(prompt) => prompt,
            Trigger::Wake(news) => {
                self.unheard.clear();
                let run = news.first().map(|news| &news.tool);
                self.turn.origin = Some(json!({"kind": "task-notification", "producer": "session-task", "runId": run}));
                self.emit_naming_prompts(frames::init(&self.conversation));
                self.requesting();
                return Ruling::Proceed;
            }
        };
        self.turn.origin = prompt.id.as_ref().and_then(|id| self.conversation.state().origins.remove(id));
        self.take_up(prompt);
        if self.is_compacting {
            return Ruling::Proceed;
        }
        let said = self.hooks("UserPromptSubmit", json!({"prompt": prompt.text})).await;
        self.emit_naming_prompts(frames::init(&self.conversation));
        let ruling = self.rule_on_prompt(prompt, said);
        if self.turn.halt.is_none() {
            self.requesting();
            self.replay(prompt);
        }
        ruling
    }

    pub fn requesting(&self) {
        if self.conversation.output.partial_messages {
            self.emit_naming_prompts(json!({"type": "system", "subtype": "status", "status": "requesting"}));
        }
    }

    pub fn add(&mut self, block: &Block) {
        if std::mem::take(&mut self.turn.after_tool) {
            self.requesting();
        }
        let message = self.message.get_or_insert_with(|| {
            let message = Message::begin(&self.conversation, self.turn.messages.is_empty(), &self.turn.prompts);
            self.turn.messages.push(message.id.clone());
            message
        });
        message.add(&self.conversation, block);
    }

    pub fn finish_message(&mut self, stop_reason: &str) {
        if let Some(message) = self.message.take() {
            message.finish(&self.conversation, stop_reason);
        }
        let used = std::mem::take(&mut self.conversation.state().reply_usage);
        self.turn.tokens.add(used);
        self.conversation.state().tokens.add(used);
        if let Some(percent) = self.near_limit.take() {
            self.conversation.emit(frames::rate_limit(percent));
        }
    }

    async fn end(&mut self, ending: &TurnOutcome) {
        let completed = matches!(ending, TurnOutcome::Completed);
        if let Some(message) = self.message.take_if(|_| !completed) {
            message.abandon(&self.conversation);
        }
        self.finish_message("end_turn");
        match ending {
            TurnOutcome::Interrupted => {
                let what = if self.turn.after_tool { " for tool use" } else { "" };
                let text = format!("[Request interrupted by user{what}]");
                self.conversation.emit(frames::user(json!({"type": "text", "text": text})));
                self.hooks("Interrupt", json!({"source": "user", "reason": "stop", "via": "client"})).await;
            }
            TurnOutcome::Failed(failure) => {
                let error = result::api_error(*failure);
                self.emit_naming_prompts(message::api_error(&self.conversation, &error));
                self.hooks("StopFailure", json!({"error": error.error, "last_assistant_message": error.text})).await;
            }
            _ => {}
        }

        let mut result = self.turn.result(&self.conversation, ending);
        result["result_index"] = self.results.into();
        self.results += 1;
        self.conversation.state().attempts.clear();
        if let Some(schema) =
            self.conversation.state().schema.as_ref().filter(|_| completed && self.turn.halt.is_none())
        {
            result["structured_output"] = crate::oneshot::structured(schema, &self.turn.last_text);
        }

        let state = if completed { "completed" } else { "cancelled" };
        self.turn.prompts.iter().skip(1).for_each(|steer| self.lifecycle(Some(steer), state, false));
        self.conversation.emit(result);
        let idle = !completed && !matches!(ending, TurnOutcome::Steered) && self.conversation.state().queued.is_empty();
        self.lifecycle(self.turn.prompts.first().map(String::as_str), state, idle);
    }
}
