//! The engine's events as ACP's session updates.

use std::{collections::HashMap, sync::Arc};

use agent_client_protocol_schema::v1::{
    CompactionStatus, CompactionUpdate, ContentChunk, IdleStateUpdate, IdleStopReason, MessageId, Notice,
    NoticeSeverity, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, PlanMarkdown, PlanUpdate, PlanUpdateContent,
    RunningStateUpdate, SessionUpdate, StateUpdate, SubagentUpdate, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, UsageUpdate,
};
use contracts::{
    lock,
    script::Step,
    work::{Progress, Todo},
};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    DIALECT,
    conversation::Conversation,
    frames::{self, CONTEXT},
    tools::{self, call_id, tool_call},
};
use crate::{
    engine::{self, Action, Answer, Event, Lack, Tool, ToolEnd, Trigger, Voice},
    jsonrpc::Question,
};

/// The only field of a question's form.
pub const ANSWER_FIELD: &str = "answer";

pub struct AcpVoice {
    conversation: Arc<Conversation>,
    /// The session in which steps show: a subagent's, while one is at work.
    speaking: String,
    /// The sessions of those in the background that wait, by their tools.
    beside: HashMap<String, String>,
}

impl Voice for AcpVoice {
    fn tell(&mut self, event: Event<'_>) {
        let conversation = self.conversation.clone();
        match event {
            Event::TurnStarted(Trigger::Prompt(prompt)) => {
                // The client knows its own prompt, and hears of it only in a replay.
                let chunk = ContentChunk::new(prompt.text.as_str().into()).message_id(MessageId::new(crate::uuid()));
                conversation.state().stored.updates.push(SessionUpdate::UserMessageChunk(chunk));
                conversation.save();
            }
            Event::Said(text) => self.stream(text, SessionUpdate::AgentMessageChunk),
            Event::Thought(text) => self.stream(text, SessionUpdate::AgentThoughtChunk),
            Event::ToolStarted(tool) => {
                tool_call(tool).into_iter().for_each(|call| self.update(SessionUpdate::ToolCall(call)))
            }
            Event::Asked { tool, answer } => self.ask(tool, answer),
            Event::Questioned { tool, answer } => self.question(tool, answer),
            Event::ShellStarted { tool, .. } => {
                self.amend(tool, ToolCallUpdateFields::new().status(ToolCallStatus::InProgress));
            }
            Event::SubagentStarted(tool) => {
                let child = crate::uuid();
                let running = StateUpdate::Running(RunningStateUpdate::new());
                let update =
                    SubagentUpdate::new(child.clone()).title(tool.action.command().into_owned()).state(running);
                self.update(SessionUpdate::SubagentUpdate(update));
                self.speaking = child;
            }
            Event::SubagentPaused(tool) => {
                self.beside.insert(tool.id.clone(), std::mem::replace(&mut self.speaking, conversation.id.clone()));
            }
            Event::SubagentResumed(tool) => self.speaking = self.beside.remove(&tool.id).unwrap_or_default(),
            Event::ToolEnded { end: ToolEnd::Launched, .. } => {}
            Event::ToolEnded { tool, end } | Event::SubagentEnded { tool, end } => self.end_tool(tool, end),
            Event::Retrying => {
                let notice = Notice::new(NoticeSeverity::Warning, "The model's API is overloaded. Trying again");
                conversation.send(&conversation.id, SessionUpdate::Notice(notice));
            }
            Event::Compacted => {
                let id = crate::uuid();
                for status in [CompactionStatus::InProgress, CompactionStatus::Completed] {
                    self.update(SessionUpdate::CompactionUpdate(CompactionUpdate::new(id.clone(), status)));
                }
            }
            Event::Used(usage) => {
                let used = u64::from(usage.input) + u64::from(usage.output);
                self.update(SessionUpdate::UsageUpdate(UsageUpdate::new(used, CONTEXT)));
            }
            // A notice is no part of the history.
            Event::NearLimit(percent) => {
                let notice = Notice::new(NoticeSeverity::Warning, format!("{percent}% of the rate limit is used"));
                conversation.send(&conversation.id, SessionUpdate::Notice(notice));
            }
            Event::BackgroundEnded(finished) => {
                let update = ToolCallUpdate::new(call_id(&finished.job.tool), tools::shell_result(&finished.end));
                conversation.update(&conversation.id, SessionUpdate::ToolCallUpdate(update));
                conversation.save();
            }
            Event::TurnEnded(ending) => {
                conversation.save();
                if let Some(prompt) = conversation.state().prompts.pop_front() {
                    conversation.wire.host.send(Some(&conversation.id), frames::reply(&prompt, DIALECT.ended(ending)));
                }
            }
            Event::TurnStarted(Trigger::Wake(_))
            | Event::Accepted(_)
            | Event::Refused(_)
            | Event::Joined(_)
            | Event::ShellIsSlow { .. }
            | Event::Forgot
            | Event::NewId
            | Event::EmptyResult
            | Event::Finished
            | Event::Idle => {}
        }
    }

    /// The specification forbids each of these unless the client has asked for it.
    fn lacks(&self, step: &Step) -> Option<Lack> {
        let client = lock(&self.conversation.wire.client);
        let session = client.session.as_ref();
        let (capability, is_advertised) = match step {
            Step::Plan(_) if self.conversation.wire.is_grok => return None,
            Step::Plan(_) => ("plan", client.plan.is_some()),
            Step::Question(_) => ("elicitation.form", client.elicitation.as_ref().is_some_and(|it| it.form.is_some())),
            Step::Subagent(_) => ("subagents", client.subagents.is_some()),
            Step::Compact => ("session.compaction", session.is_some_and(|it| it.compaction.is_some())),
            Step::RateLimit(_) | Step::Retry => ("session.notices", session.is_some_and(|it| it.notices.is_some())),
            _ => return None,
        };
        (!is_advertised).then(|| Lack::Host(format!("the client has not advertised the capability `{capability}`")))
    }
}

impl AcpVoice {
    pub fn new(conversation: Arc<Conversation>) -> Self {
        Self { speaking: conversation.id.clone(), conversation, beside: HashMap::new() }
    }

    fn update(&self, update: SessionUpdate) {
        self.conversation.update(&self.speaking, update);
    }

    fn stream(&self, text: &str, kind: fn(ContentChunk) -> SessionUpdate) {
        let id = crate::uuid();
        for delta in engine::deltas(text) {
            self.update(frames::chunk(kind, &id, delta));
        }
    }

    fn amend(&self, tool: &Tool, fields: ToolCallUpdateFields) {
        self.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call_id(tool), fields)));
    }

    fn end_tool(&mut self, tool: &Tool, end: &ToolEnd) {
        match &tool.action {
            Action::Todo(items) => self.update(SessionUpdate::Plan(Plan::new(items.iter().map(plan_entry).collect()))),
            Action::Plan(_) if self.conversation.wire.is_grok => {}
            Action::Plan(text) => {
                let plan = PlanUpdateContent::Markdown(PlanMarkdown::new(tool.id.clone(), text));
                self.update(SessionUpdate::PlanUpdate(PlanUpdate::new(plan)));
            }
            Action::Subagent { .. } => {
                let child = std::mem::replace(&mut self.speaking, self.conversation.id.clone());
                let reason =
                    if matches!(end, ToolEnd::Text(_)) { IdleStopReason::EndTurn } else { IdleStopReason::Cancelled };
                let idle = StateUpdate::Idle(IdleStateUpdate::new().stop_reason(reason));
                self.update(SessionUpdate::SubagentUpdate(SubagentUpdate::new(child).state(idle)));
            }
            Action::Question(_) => {}
            _ => tools::outcome(end).into_iter().for_each(|fields| self.amend(tool, fields)),
        }
    }

    fn ask(&self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        if let Action::Plan(plan) = &tool.action {
            let params = json!({"sessionId": self.speaking, "toolCallId": call_id(tool), "planContent": plan});
            return self.request(tool, answer, |id| frames::request(id, "_x.ai/exit_plan_mode", params));
        }
        let Some(call) = tool_call(tool) else { return };
        self.request(tool, answer, |id| DIALECT.ask_permission(id, &self.speaking, ToolCallUpdate::from(call)));
    }

    fn question(&self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        let Action::Question(question) = &tool.action else { return };
        let form = json!({"type": "object", "properties": {ANSWER_FIELD: {"type": "string", "enum": question.options}},
                          "required": [ANSWER_FIELD]});
        let params =
            json!({"mode": "form", "sessionId": self.speaking, "message": question.text, "requestedSchema": form});
        self.request(tool, answer, |id| frames::request(id, "elicitation/create", params));
    }

    fn request(&self, tool: &Tool, answer: oneshot::Sender<Answer>, frame: impl FnOnce(u64) -> Value) {
        let Conversation { id: session, wire, .. } = &*self.conversation;
        let id = lock(&wire.questions).add(Question::new(session, tool, answer));
        wire.host.send(Some(session), frame(id));
    }
}

fn plan_entry(item: &Todo) -> PlanEntry {
    let status = match item.status {
        Progress::Pending => PlanEntryStatus::Pending,
        Progress::InProgress => PlanEntryStatus::InProgress,
        Progress::Completed => PlanEntryStatus::Completed,
    };
    PlanEntry::new(&item.text, PlanEntryPriority::Medium, status)
}
