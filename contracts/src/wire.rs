//! The names that the fakes put on the wire or take from it, so that a fault can be checked before it is played.
//!
//! A debug build of a fake refuses to send a frame that is not here, and its tests hold the rest against its source.

use serde_json::{Map, Value};

use crate::yaml::{self, Mistake};

/// What a `reply` may name on any protocol.
const KINDS: [&str; 4] = ["prompt", "steer", "interrupt", "rollback"];

/// The requests that some fake accepts.
pub const REQUESTS: &str = "\
    account/chatgptAuthTokens/refresh account/rateLimits/read account/read agent.list applyPatchApproval \
    apply_flag_settings attestation/generate authenticate can_use_tool collaborationMode/list command.list \
    config/mcpServer/reload config/read configRequirements/read debug.location elicitation event.subscribe \
    execCommandApproval experimentalFeature/list get_usage hook_callback hooks/list initialize initialized interrupt \
    item/commandExecution/requestApproval item/fileChange/requestApproval item/permissions/requestApproval \
    item/tool/call item/tool/requestUserInput mcp.add mcp.remove mcpServer/elicitation/request mcpServerStatus/list \
    mcp_message mcp_set_servers mcp_status model.list model/list permissionProfile/list provider.list rename_session \
    request_user_dialog rpc.call seed_read_state server.info session.active session.command session.compact \
    session.create session.fork session.form.cancel session.form.list session.form.reply session.get \
    session.inbox.cancel session.inbox.list session.instructions.entry.put session.interrupt session.messages \
    session.move session.permission.list session.permission.reply session.prompt session.remove session.revert.clear \
    session.revert.commit session.revert.stage session.switchAgent session.switchModel session.synthetic \
    session.update session/cancel session/load session/new session/prompt session/resume session/set_config_option \
    session/set_mode set_has_subscribers set_max_thinking_tokens set_model set_permission_mode \
    set_prompt_suggestions_paused shell.get shell.list shell.output shell.remove skill.list \
    skills/extraRoots/set skills/list stop_task \
    thread/archive thread/backgroundTerminals/clean thread/backgroundTerminals/list \
    thread/backgroundTerminals/terminate thread/compact/start thread/delete thread/fork thread/goal/clear \
    thread/goal/get thread/goal/set thread/inject_items thread/items/list thread/list thread/loaded/list \
    thread/name/set thread/read thread/resume thread/revert thread/start thread/turns/list thread/unarchive \
    thread/unsubscribe turn/interrupt turn/start turn/steer user";

/// The fields that tell frames apart, each with the values that some fake sends in it.
pub const FRAMES: [(&str, &str); 3] = [("type", TYPES), ("subtype", SUBTYPES), ("method", METHODS)];

const TYPES: &str = "\
    assistant command_lifecycle control_cancel_request control_request control_response error form.cancelled \
    form.created form.replied item.completed item.started item.updated mcp.resources.changed mcp.status.changed \
    permission.asked permission.replied rate_limit_event reasoning result session.agent.selected \
    session.compaction.delta session.compaction.ended session.compaction.started session.created session.deleted \
    session.execution.failed session.execution.interrupted session.execution.started session.execution.succeeded \
    session.forked session.inbox.cancelled session.inbox.delivered session.inbox.enqueued \
    session.instructions.updated session.metadata.updated session.model.selected session.moved session.permissions \
    session.reasoning.delta session.reasoning.ended session.reasoning.started session.renamed \
    session.retry.scheduled session.revert.cleared \
    session.revert.committed session.revert.staged session.step.ended session.step.failed session.step.started \
    session.step.streamed session.text.delta session.text.ended session.text.started session.tool.called \
    session.tool.failed session.tool.input.ended session.tool.input.started session.tool.progress \
    session.tool.success session.usage.updated shell.created shell.deleted shell.exited step_finish step_start \
    stream_event system text thread.started tool_use turn.completed turn.failed turn.started user";

const SUBTYPES: &str = "\
    api_retry background_tasks_changed compact_boundary error_during_execution error_max_turns informational init \
    notification permission_denied session_state_changed session_title_changed status success task_notification task_progress \
    task_started task_updated thinking_tokens";

const METHODS: &str = "\
    _x.ai/exit_plan_mode account/rateLimits/updated deprecationNotice elicitation/create error item/agentMessage/delta \
    item/commandExecution/outputDelta item/commandExecution/requestApproval item/completed \
    item/fileChange/requestApproval item/plan/delta item/reasoning/summaryPartAdded item/reasoning/summaryTextDelta \
    item/started item/tool/requestUserInput mcpServer/startupStatus/updated remoteControl/status/changed \
    serverRequest/resolved session/request_permission session/update skills/changed thread/archived thread/deleted \
    thread/goal/cleared thread/goal/updated thread/name/updated thread/readState/changed thread/reverted \
    thread/settings/updated thread/started thread/status/changed thread/tokenUsage/updated thread/unarchived \
    turn/completed turn/diff/updated turn/plan/updated turn/started";

/// A name that no protocol has.
#[derive(Debug, PartialEq)]
pub struct Unknown {
    pub name: String,
    pub message: String,
}

impl Unknown {
    /// One message for both, which points at the first.
    pub(crate) fn and(self, next: Self) -> Self {
        Self { message: format!("{} And {}", self.message, next.message), ..self }
    }

    pub(crate) fn in_text(self, text: &str) -> Mistake {
        let has_name = |line: &str| line.split(|c: char| " \"',:{}[]".contains(c)).any(|word| word == self.name);
        Mistake::new(text.lines().position(has_name).map_or(1, |line| line + 1), self.message)
    }
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Option<Unknown> {
    // A placeholder is filled in only when the step is played.
    if name.contains("{{") || known.clone().any(|known| known == name) {
        return None;
    }
    let nearest = yaml::nearest(name, known)?;
    Some(Unknown { name: name.to_owned(), message: format!("no fake {what} `{name:.80}`; did you mean `{nearest}`?") })
}

pub(crate) fn unknown_request(name: &str) -> Option<Unknown> {
    unknown("accepts the request", name, KINDS.into_iter().chain(REQUESTS.split(' ')))
}

/// The values among these top-level fields that no frame has.
pub fn unknown_in_frame(fields: &Map<String, Value>) -> Vec<Unknown> {
    let check = |(field, known): (&str, &str)| {
        unknown(&format!("sends a frame with the {field}"), fields.get(field)?.as_str()?, known.split(' '))
    };
    FRAMES.into_iter().filter_map(check).collect()
}
