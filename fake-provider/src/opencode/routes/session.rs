//! Making, reading, changing and deleting sessions.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use contracts::lock;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Shared, data};
use crate::opencode::{
    admission::{Found, Params, Payload},
    conversation::Conversation,
    digest,
    error::{Answer, DONE, check_prefix},
    new_id,
    record::{Location, Model, Record, Settings},
    without_nulls,
};

#[derive(Deserialize)]
pub struct Create {
    id: Option<String>,
    location: Option<Location>,
    #[serde(flatten)]
    settings: Settings,
}

pub async fn create(State(server): Shared, Payload(Create { id, location, settings }): Payload<Create>) -> Answer {
    let id = id.unwrap_or_else(|| new_id("ses"));
    check_prefix(&id, "ses")?;
    if let Ok(existing) = server.sessions.find(&id) {
        return Ok(data(&lock(&existing).record.info));
    }
    let location = location.unwrap_or_else(|| Location { directory: server.cwd.clone() });
    let handle = server.sessions.open(Record::new(id, location, settings.clone()));
    let mut conversation = lock(&handle);
    conversation.announce_creation(&settings);
    Ok(data(&conversation.record.info))
}

pub async fn active(State(server): Shared) -> Json<Value> {
    data(server.common.state().active.iter().map(|id| (id.clone(), json!({"type": "running"}))).collect::<Map<_, _>>())
}

pub async fn info(Found(handle): Found) -> Json<Value> {
    data(&lock(&handle).record.info)
}

pub async fn update(Found(handle): Found, Payload(change): Payload<Settings>) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    if let Some(title) = change.title {
        conversation.emit("renamed", json!({"title": title}));
        conversation.record.info.settings.title = Some(title);
    }
    if let Some(metadata) = change.metadata {
        conversation.emit("metadata.updated", json!({"metadata": metadata}));
        conversation.record.info.settings.metadata = Some(metadata);
    }
    if let Some(permissions) = change.permissions {
        conversation.emit("permissions", json!({"permissions": permissions}));
        conversation.record.info.settings.permissions = Some(permissions);
    }
    conversation.save();
    DONE
}

pub async fn remove(State(server): Shared, Found(handle): Found) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    conversation.session.interrupt();
    conversation.emit("deleted", json!({}));
    server.host.store.forget(conversation.id());
    server.sessions.close(conversation.id());
    DONE
}

#[derive(Deserialize)]
pub struct AgentChoice {
    agent: String,
}

pub async fn switch_agent(Found(handle): Found, Payload(choice): Payload<AgentChoice>) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    let previous = conversation.record.info.settings.agent.replace(choice.agent.clone());
    switched(&mut conversation, "agent", json!({"agent": choice.agent, "previous": previous}))
}

#[derive(Deserialize)]
pub struct ModelChoice {
    model: Model,
}

pub async fn switch_model(Found(handle): Found, Payload(choice): Payload<ModelChoice>) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    let previous = conversation.record.info.settings.model.replace(choice.model.clone().with_variant());
    switched(&mut conversation, "model", json!({"model": choice.model, "previous": previous}))
}

fn switched(conversation: &mut Conversation, what: &str, change: Value) -> Answer<StatusCode> {
    conversation.record.add_message(&new_id("msg"), &format!("{what}-switched"), change.clone());
    conversation.emit(&format!("{what}.selected"), without_nulls(change));
    conversation.save();
    DONE
}

#[derive(Deserialize)]
pub struct Entry {
    value: Value,
}

/// Scripts read no instructions, so only the hash is kept.
pub async fn instruct(Found(handle): Found, key: Path<Params>, Payload(entry): Payload<Entry>) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    let hash = digest(&entry.value.to_string(), 64);
    if conversation.record.instructions.insert(format!("api/{}", key.id), hash.clone()) != Some(hash) {
        conversation.save();
    }
    DONE
}
