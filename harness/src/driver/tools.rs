//! T3's MCP tools, as a thread's provider calls them.

use contracts::{
    hub::{Missed, ToolReply},
    script::Call,
    t3::{
        Refusal,
        model::{Delivery, MessageId, RunId, RunStatus, SendMode, ThreadId},
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{
    refusals::TOOL_ERROR,
    vocabulary::{self, Word},
};
use crate::{Error, Result};

pub const DELEGATE: &str = "delegate_task";
const SEND: &str = "t3_thread_send";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SendResult {
    pub thread_id: ThreadId,
    pub message_id: MessageId,
    pub run_id: RunId,
    #[serde(deserialize_with = "any_status")]
    pub status: RunStatus,
    pub delivery: Delivery,
    /// Whatever else the target answered.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DelegateResult {
    pub task_id: String,
    pub child_thread_id: ThreadId,
    /// Whatever else the target answered.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

fn any_status<'de, D: Deserializer<'de>>(word: D) -> Result<RunStatus, D::Error> {
    String::deserialize(word).map(|word| RunStatus::of(&word))
}

pub fn call(tool: &str, args: Map<String, Value>) -> Call {
    Call { tool: tool.to_owned(), args, server: None, timeout: None }
}

pub fn send(to: &ThreadId, text: &str, mode: SendMode, request_id: Option<&str>) -> Call {
    let fields = [("threadId", json!(to)), ("message", json!(text)), ("mode", json!(mode))];
    let fields = fields.into_iter().chain(request_id.map(|id| ("clientRequestId", json!(id))));
    call(SEND, fields.map(|(name, value)| (name.to_owned(), value)).collect())
}

/// `target` is the child's provider instance and model, unless `options` name their own.
pub fn delegate(task: &str, target: Option<(String, String)>, mut options: Map<String, Value>) -> Call {
    options.insert("task".into(), task.into());
    if let Some((instance, model)) = target {
        let target = json!({"providerInstanceId": instance, "model": model});
        options.entry("target").or_insert(target);
    }
    options.entry("mode").or_insert("async".into());
    call(DELEGATE, options)
}

/// Whether a delegation with these options returns only when the child has finished.
pub fn waits_for_child(options: &Map<String, Value>) -> bool {
    options.get("mode").is_some_and(|mode| mode == "wait")
}

/// Takes that wait out of them.
pub fn drop_wait(options: &mut Map<String, Value>) {
    options.retain(|option, _| option != "mode" && option != "timeoutMs");
}

/// Whether a call is one that returns only when another thread has finished.
pub fn waits(call: &Call) -> bool {
    call.tool == "t3_thread_wait" || call.tool == DELEGATE && waits_for_child(&call.args)
}

/// What it means, if the target did not list the tool.
pub fn missing(tool: &str, reply: &ToolReply) -> Option<Error> {
    let Some(Missed::NoSuchTool(listed)) = &reply.missed else { return None };
    Some(vocabulary::missing(Word::Tool, tool, listed.iter().map(String::as_str)))
}

/// A result comes as structured content, or as JSON in the text.
fn content(reply: &ToolReply) -> Value {
    reply.structured.clone().or_else(|| serde_json::from_str(&reply.text()).ok()).unwrap_or_default()
}

/// T3's refusal, if the reply is one. It may come marked as a success.
pub fn refusal(reply: &ToolReply) -> Option<Refusal> {
    let content = content(reply);
    let failure = content["_tag"].as_str().filter(|tag| tag.ends_with("Failure") || tag.ends_with("Error"));
    let message = || content["message"].as_str().map_or_else(|| reply.text(), str::to_owned);
    match failure {
        _ if reply.missed == Some(Missed::NoAnswer) => None,
        Some(tag) => Some(Refusal::new(content["code"].as_str().unwrap_or(tag), message())),
        None => reply.is_error.then(|| Refusal::new(TOOL_ERROR, message())),
    }
}

pub fn result<T: DeserializeOwned>(reply: &ToolReply) -> Result<T> {
    match refusal(reply) {
        Some(refusal) => Err(refusal.into()),
        None if reply.is_error => Err(Error::Unexpected(format!("the tool gave no answer: {}", reply.text()))),
        None => T::deserialize(content(reply))
            .map_err(|error| Error::Unexpected(format!("the tool's result is odd: {error}: {:.300}", reply.text()))),
    }
}

/// The message that a call sent, if it was a call to send one.
pub fn sent_message(tool: &str, reply: &ToolReply) -> Option<MessageId> {
    (tool == SEND).then(|| MessageId::deserialize(&content(reply)["messageId"]).ok())?
}
