//! The server's events, and its stored messages, as ACP's frames.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex},
};

use agent_client_protocol_schema::v1::{ContentChunk, Error, SessionUpdate};
use contracts::{fault::Failure, lock};
use serde_json::{Value, json};

use super::DIALECT;
use crate::{
    acp::frames::{self, CONTEXT, because},
    engine::TurnOutcome,
    host::Outlet,
    opencode::conversation::Conversation,
};

pub struct Updates(pub Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    sessions: BTreeMap<String, Session>,
    /// The session that the client knows for each subagent's.
    parents: BTreeMap<String, String>,
    calls: BTreeMap<String, Call>,
    /// The session and the server's id of each request for permission, by its position.
    questions: Vec<Option<(String, String)>>,
}

#[derive(Default)]
struct Session {
    directory: String,
    /// The id of the prompt that is being answered.
    prompt: Option<Value>,
    /// The input and output tokens of that answer, and the sum of both in its last step.
    tokens: (u64, u64, u64),
    /// What the client has done wrong in that answer.
    mistake: Option<String>,
}

#[derive(Default)]
struct Call {
    id: Value,
    name: String,
    input: Value,
    directory: String,
}

fn chunk(kind: fn(ContentChunk) -> SessionUpdate, message: &Value, text: &Value) -> Value {
    json!(frames::chunk(kind, message.as_str().unwrap_or_default(), text.as_str().unwrap_or_default()))
}

impl Call {
    fn described(&self, status: &str) -> Value {
        let (kind, mut input) = match &*self.name {
            "shell" => ("execute", json!({"cwd": self.directory})),
            "write" => ("edit", json!({})),
            "read" => ("read", json!({})),
            "grep" => ("search", json!({})),
            "subagent" => ("think", json!({})),
            _ => ("other", json!({})),
        };
        let path = self.input["path"].as_str().map(|path| Path::new(&self.directory).join(path));
        let place = path.or((kind == "execute").then(|| self.directory.clone().into()));
        let locations: Value = place.iter().map(|path| json!({"path": path.to_string_lossy()})).collect();
        if self.input.is_object() {
            json_patch::merge(&mut input, &self.input);
        }
        json!({"toolCallId": self.id, "title": self.input["command"].as_str().unwrap_or(&self.name), "kind": kind,
               "status": status, "locations": locations, "rawInput": input})
    }

    fn named(&self) -> Value {
        let mut call = self.described("pending");
        call["name"] = self.name.clone().into();
        call
    }

    fn update(mut fields: Value, kind: &str) -> Value {
        fields["sessionUpdate"] = kind.into();
        fields
    }

    /// `end` has the `content` and `metadata` of a success, or else an `error`.
    fn ended(&self, end: &Value) -> Value {
        let content = |text: &Value| json!({"type": "content", "content": {"type": "text", "text": text}});
        let mut update = self.described("failed");
        if let Some(message) = end["error"].get("message") {
            update["content"] = json!([content(message)]);
            update["rawOutput"] = json!({"error": message});
        } else {
            let texts: Value = end["content"].as_array().into_iter().flatten().map(|it| content(&it["text"])).collect();
            update = json!({"toolCallId": self.id, "status": "completed", "locations": update["locations"],
                            "content": texts, "rawOutput": {"metadata": end["metadata"]}});
        }
        Self::update(update, "tool_call_update")
    }
}

/// What `session/load` sends before its result.
pub fn replay(conversation: &Conversation) -> Vec<Value> {
    let mut updates = Vec::new();
    for message in &conversation.record.messages {
        if message["type"] == "user" {
            updates.push(chunk(SessionUpdate::UserMessageChunk, &message["id"], &message["text"]));
        }
        for part in message["content"].as_array().into_iter().flatten() {
            match part["type"].as_str() {
                Some("text") => updates.push(chunk(SessionUpdate::AgentMessageChunk, &message["id"], &part["text"])),
                Some("reasoning") => {
                    updates.push(chunk(SessionUpdate::AgentThoughtChunk, &message["id"], &part["text"]))
                }
                _ => {
                    let (name, directory) = (part["name"].as_str().unwrap_or_default(), conversation.directory());
                    let input = part["state"]["input"].clone();
                    let call = Call { id: part["id"].clone(), name: name.into(), input, directory: directory.into() };
                    updates.extend([Call::update(call.named(), "tool_call"), call.ended(&part["state"])]);
                }
            }
        }
    }
    updates.iter().map(|update| frames::update(conversation.id(), update)).collect()
}

impl State {
    pub fn open(&mut self, session: &str, directory: &str) {
        directory.clone_into(&mut self.sessions.entry(session.to_owned()).or_default().directory);
    }

    pub fn await_turn(&mut self, session: &str, prompt: &Value) -> Result<(), Error> {
        let refusal = |cause| because(Error::invalid_request(), cause);
        match self.sessions.get_mut(session).ok_or_else(|| refusal("the session has not been loaded"))? {
            Session { prompt: Some(_), .. } => return Err(refusal("the session is still answering a prompt")),
            idle => (idle.prompt, idle.tokens) = (Some(prompt.clone()), (0, 0, 0)),
        }
        Ok(())
    }

    /// Has the prompt answered with an error, however its turn ends.
    pub fn fail_turn(&mut self, session: &str, mistake: String) {
        let id = self.parents.get(session).map_or(session, String::as_str);
        self.sessions.get_mut(id).into_iter().for_each(|session| session.mistake = Some(mistake.clone()));
    }

    pub fn take_question(&mut self, id: &Value) -> Option<(String, String)> {
        self.questions.get_mut(usize::try_from(id.as_u64()?).ok()?)?.take()
    }

    fn take(&mut self, kind: &str, data: &Value) -> Option<Vec<Value>> {
        let own = data["sessionID"].as_str()?;
        if let Some(parent) = data["parentID"].as_str().filter(|_| kind == "created") {
            self.parents.insert(own.to_owned(), parent.to_owned());
        }
        let id = self.parents.get(own).map_or(own, String::as_str);
        let session = self.sessions.get_mut(id)?;
        let call_id = data["source"].get("id").unwrap_or(&data["id"]);
        let key = call_id.as_str().unwrap_or_default();
        let update = match kind {
            "tool.input.started" => {
                let (name, directory) = (data["name"].as_str()?.to_owned(), session.directory.clone());
                let call = Call { id: call_id.clone(), name, directory, ..Call::default() };
                Call::update(self.calls.entry(key.to_owned()).or_insert(call).named(), "tool_call")
            }
            "tool.called" | "tool.progress" => {
                let call = self.calls.get_mut(key)?;
                data.get("input").into_iter().for_each(|input| call.input = input.clone());
                Call::update(call.described("in_progress"), "tool_call_update")
            }
            "tool.success" | "tool.failed" => {
                let mut update = self.calls.remove(key)?.ended(data);
                update["rawOutput"]["metadata"] = data.get("metadata").cloned().unwrap_or(json!({}));
                update
            }
            "permission.asked" => {
                let frame = DIALECT.ask_permission(self.questions.len() as u64, id, self.calls.get(key)?.named());
                self.questions.push(Some((own.to_owned(), data["id"].as_str()?.to_owned())));
                return Some(vec![frame]);
            }
            // Of a subagent the client sees only the tools.
            _ if id != own => return None,
            "text.delta" => chunk(SessionUpdate::AgentMessageChunk, &data["assistantMessageID"], &data["delta"]),
            "reasoning.delta" => chunk(SessionUpdate::AgentThoughtChunk, &data["assistantMessageID"], &data["delta"]),
            "step.ended" | "step.failed" => {
                let (input, output) = (data["tokens"]["input"].as_u64()?, data["tokens"]["output"].as_u64()?);
                session.tokens = (session.tokens.0 + input, session.tokens.1 + output, input + output);
                return None;
            }
            "execution.succeeded" | "execution.interrupted" | "execution.failed" => return session.end(id, kind, data),
            _ => return None,
        };
        Some(vec![frames::update(id, update)])
    }
}

impl Session {
    fn end(&mut self, id: &str, kind: &str, data: &Value) -> Option<Vec<Value>> {
        let (prompt, error) = (self.prompt.take()?, &data["error"]);
        let ending = match self.mistake.take().or(error["message"].as_str().map(str::to_owned)) {
            _ if error["type"] == "provider.auth" => TurnOutcome::Failed(Failure::Auth),
            Some(message) => TurnOutcome::Error(message),
            None if kind == "execution.succeeded" => TurnOutcome::Completed,
            None => TurnOutcome::Interrupted,
        };
        let ((input, output, used), mut outcome, mut sent) = (self.tokens, DIALECT.ended(&ending), Vec::new());
        if let Ok(result) = &mut outcome {
            result["_meta"] = json!({});
            if used > 0 {
                result["usage"] = json!({"inputTokens": input, "outputTokens": output, "totalTokens": input + output});
                let cost = json!({"amount": 0, "currency": "USD"});
                sent.push(frames::update(
                    id,
                    json!({"sessionUpdate": "usage_update", "used": used, "size": CONTEXT, "cost": cost}),
                ));
            }
        }
        sent.push(frames::reply(&prompt, outcome));
        Some(sent)
    }
}

impl Outlet for Updates {
    fn translate(&self, frame: Value) -> Vec<Value> {
        match frame["type"].as_str() {
            Some(kind) => lock(&self.0).take(kind.trim_start_matches("session."), &frame["data"]).unwrap_or_default(),
            None => vec![frame],
        }
    }
}
