//! A use of a tool as a tool call, and its result.

use agent_client_protocol_schema::v1::{
    ContentBlock, Diff, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use contracts::hub::ToolReply;
use serde::Deserialize;
use serde_json::json;

use crate::{
    engine::{Action, Change, File, Tool, ToolEnd, grep_lines},
    host::ShellEnd,
};

pub fn call_id(tool: &Tool) -> String {
    format!("call_{}", tool.id)
}

/// `None` for what the protocol shows as something other than a call.
pub fn tool_call(tool: &Tool) -> Option<ToolCall> {
    let on_file = |title: String, kind, file: &File| {
        ToolCall::new(call_id(tool), title).kind(kind).locations(vec![ToolCallLocation::new(&file.path)])
    };
    Some(match &tool.action {
        Action::Shell(shell) => {
            ToolCall::new(call_id(tool), shell.label()).kind(ToolKind::Execute).raw_input(json!({"command": shell.run}))
        }
        Action::Call { server, call } => ToolCall::new(call_id(tool), format!("{server}/{}", call.tool))
            .status(ToolCallStatus::InProgress)
            .raw_input(json!({"server": server, "tool": call.tool, "arguments": call.args})),
        Action::Edit(Change { file, before, after }) => on_file(format!("Edit {}", file.name), ToolKind::Edit, file)
            .content(vec![Diff::new(&file.path, after).old_text(before.clone()).into()]),
        Action::Read(file) => on_file(format!("Read {}", file.name), ToolKind::Read, file),
        Action::Search { pattern, within } => {
            on_file(format!("Search for {pattern}"), ToolKind::Search, within).raw_input(json!({"pattern": pattern}))
        }
        Action::Todo(_) | Action::Plan(_) | Action::Question(_) | Action::Subagent { .. } => return None,
    })
}

/// `None` for a shell that runs on: its call stays in progress until it ends, which may be after the turn.
pub fn outcome(end: &ToolEnd) -> Option<ToolCallUpdateFields> {
    let failure = |text: &str| result(false, vec![text.into()]);
    Some(match end {
        ToolEnd::Detached(_) | ToolEnd::Launched => return None,
        ToolEnd::Exited { end, .. } => shell_result(end),
        ToolEnd::Replied(reply) => call_result(reply),
        // An edit keeps its diff.
        ToolEnd::Done | ToolEnd::Chosen(_) => ToolCallUpdateFields::new().status(ToolCallStatus::Completed),
        ToolEnd::Text(text) => result(true, vec![text.as_str().into()]),
        ToolEnd::Found(matches) => result(true, vec![grep_lines(matches).into()]),
        ToolEnd::NotFound => failure("There is no such file."),
        ToolEnd::Denied => failure("Permission was denied."),
        ToolEnd::Interrupted => failure("The turn was cancelled."),
        ToolEnd::Broken(message) | ToolEnd::Unavailable(message) => failure(message),
    })
}

fn result(succeeded: bool, content: Vec<ToolCallContent>) -> ToolCallUpdateFields {
    let status = if succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
    ToolCallUpdateFields::new().status(status).content(content)
}

pub fn shell_result(end: &ShellEnd) -> ToolCallUpdateFields {
    result(end.exit_code == Some(0), vec![end.output.as_str().into()])
        .raw_output(json!({"exitCode": end.exit_code, "output": end.output}))
}

fn call_result(reply: &ToolReply) -> ToolCallUpdateFields {
    // ACP's content blocks are MCP's. One of a kind that ACP lacks is still in the raw output.
    let blocks = reply.content.iter().filter_map(|block| ContentBlock::deserialize(block).ok());
    result(!reply.is_error, blocks.map(Into::into).collect())
        .raw_output(json!({"content": reply.content, "structuredContent": reply.structured, "isError": reply.is_error}))
}
