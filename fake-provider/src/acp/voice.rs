//! The engine's events as ACP's session updates.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{
    ContentBlock, ContentChunk, Error, MessageId, PermissionOption, PermissionOptionKind, PromptResponse,
    RequestPermissionRequest, SessionUpdate, StopReason, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use contracts::{fault::Failure, hub::ToolReply, lock};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::{
    because,
    conversation::{ALLOW_ALWAYS, ALLOW_ONCE, Conversation, REJECT_ONCE},
};
use crate::{
    engine::{self, Action, Cause, Ending, Event, Tool, ToolEnd, Voice},
    host::ShellEnd,
    jsonrpc::Question,
};

pub struct AcpVoice(pub Arc<Conversation>);

impl Voice for AcpVoice {
    fn tell(&mut self, event: Event<'_>) {
        match event {
            Event::TurnStarted(Cause::Prompt(prompt)) => {
                // The client knows its own prompt, and hears of it only in a replay.
                let chunk = ContentChunk::new(prompt.text.as_str().into()).message_id(MessageId::new(crate::uuid()));
                self.0.state().stored.updates.push(SessionUpdate::UserMessageChunk(chunk));
                self.0.save();
            }
            Event::Said(text) => self.stream(text, SessionUpdate::AgentMessageChunk),
            Event::Thought(text) => self.stream(text, SessionUpdate::AgentThoughtChunk),
            Event::ToolStarted(tool) => self.0.update(SessionUpdate::ToolCall(tool_call(tool))),
            Event::Asked { tool, answer } => self.ask(tool, answer),
            Event::ShellStarted { tool, .. } => {
                self.amend(tool, ToolCallUpdateFields::new().status(ToolCallStatus::InProgress));
            }
            Event::ToolEnded { tool, end } => match end {
                // The call stays in progress until the shell ends, which may be after the turn.
                ToolEnd::Detached(_) => {}
                ToolEnd::Exited { end, .. } => self.amend(tool, shell_result(end)),
                ToolEnd::Replied(reply) => self.amend(tool, call_result(reply)),
                ToolEnd::Denied => self.amend(tool, result(false, vec!["Permission was denied.".into()])),
                ToolEnd::Interrupted => self.amend(tool, result(false, vec!["The turn was cancelled.".into()])),
                ToolEnd::Broken(message) => self.amend(tool, result(false, vec![message.as_str().into()])),
            },
            Event::BackgroundEnded(finished) => {
                self.amend(&finished.job.tool, shell_result(&finished.end));
                self.0.save();
            }
            Event::TurnEnded(ending) => {
                self.0.save();
                if let Some(prompt) = self.0.state().prompts.pop_front() {
                    self.0.wire.reply(Some(&self.0.id), &prompt, response(ending));
                }
            }
            Event::TurnStarted(Cause::Wake(_))
            | Event::Accepted(_)
            | Event::Refused(_)
            | Event::Joined(_)
            | Event::ShellIsSlow { .. }
            | Event::Idle => {}
        }
    }
}

impl AcpVoice {
    fn stream(&self, text: &str, kind: fn(ContentChunk) -> SessionUpdate) {
        let id = MessageId::new(crate::uuid());
        for delta in engine::deltas(text) {
            self.0.update(kind(ContentChunk::new(delta.into()).message_id(id.clone())));
        }
    }

    fn amend(&self, tool: &Tool, fields: ToolCallUpdateFields) {
        self.0.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call_id(tool), fields)));
    }

    fn ask(&self, tool: &Tool, answer: oneshot::Sender<bool>) {
        let Conversation { id: session, wire, .. } = &*self.0;
        let options = vec![
            PermissionOption::new(ALLOW_ONCE, "Allow", PermissionOptionKind::AllowOnce),
            PermissionOption::new(ALLOW_ALWAYS, "Always allow this command", PermissionOptionKind::AllowAlways),
            PermissionOption::new(REJECT_ONCE, "Reject", PermissionOptionKind::RejectOnce),
        ];
        let params = RequestPermissionRequest::new(session.clone(), tool_call(tool).into(), options);
        let id = lock(&wire.questions).add(Question::new(session, tool, answer));
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "session/request_permission", "params": params});
        wire.host.send(Some(session), request);
    }
}

fn call_id(tool: &Tool) -> String {
    format!("call_{}", tool.id)
}

fn tool_call(tool: &Tool) -> ToolCall {
    match &tool.action {
        Action::Shell(shell) => {
            ToolCall::new(call_id(tool), shell.label()).kind(ToolKind::Execute).raw_input(json!({"command": shell.run}))
        }
        Action::Call { server, call } => ToolCall::new(call_id(tool), format!("{server}/{}", call.tool))
            .status(ToolCallStatus::InProgress)
            .raw_input(json!({"server": server, "tool": call.tool, "arguments": call.args})),
    }
}

fn result(succeeded: bool, content: Vec<ToolCallContent>) -> ToolCallUpdateFields {
    let status = if succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
    ToolCallUpdateFields::new().status(status).content(content)
}

fn shell_result(end: &ShellEnd) -> ToolCallUpdateFields {
    result(end.exit_code == Some(0), vec![end.output.as_str().into()])
        .raw_output(json!({"exitCode": end.exit_code, "output": end.output}))
}

fn call_result(reply: &ToolReply) -> ToolCallUpdateFields {
    // ACP's content blocks are MCP's. One of a kind that ACP lacks is still in the raw output.
    let blocks = reply.content.iter().filter_map(|block| ContentBlock::deserialize(block).ok());
    result(!reply.is_error, blocks.map(Into::into).collect())
        .raw_output(json!({"content": reply.content, "structuredContent": reply.structured, "isError": reply.is_error}))
}

fn response(ending: &Ending) -> Result<PromptResponse, Error> {
    let cause = match ending {
        Ending::Completed | Ending::Steered => return Ok(PromptResponse::new(StopReason::EndTurn)),
        Ending::Interrupted => return Ok(PromptResponse::new(StopReason::Cancelled)),
        Ending::Failed(Failure::Auth) => return Err(Error::auth_required()),
        Ending::Failed(Failure::UsageLimit) => "The model's API answered 429: the usage limit has been reached",
        Ending::Failed(Failure::Server) => "The model's API answered 500: internal server error",
        Ending::Error(message) => message,
    };
    Err(because(Error::internal_error(), cause))
}
