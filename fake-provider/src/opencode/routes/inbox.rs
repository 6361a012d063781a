//! Giving a session work, and taking it back.

use axum::{Json, extract::Path, http::StatusCode};
use contracts::lock;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{data, history};
use crate::opencode::{
    admission::{Found, Params, Payload},
    attachment::Attachment,
    conversation::Conversation,
    error::{Answer, DONE, Refusal, check_prefix},
    record::{Delivery, Item, ItemKind, place},
    without_nulls,
};

#[derive(Deserialize)]
pub struct Envelope {
    id: Option<String>,
    delivery: Option<Delivery>,
    /// With false the item waits for something else to start an execution.
    resume: Option<bool>,
}

#[derive(Deserialize)]
pub struct Text {
    text: String,
    description: Option<String>,
    metadata: Option<Map<String, Value>>,
    files: Option<Vec<Attachment>>,
}

pub async fn prompt(
    Found(handle): Found,
    Payload(envelope): Payload<Envelope>,
    Payload(text): Payload<Text>,
) -> Answer {
    let files = text.files.map(|files| files.iter().map(Attachment::load).collect::<Result<Vec<_>, _>>()).transpose();
    let files = files.map_err(|cause| Refusal::invalid(format!("Unable to read an attachment: {cause}")))?;
    let mut conversation = lock(&handle);
    history::make_staged_cut(&mut conversation);
    let payload = json!({"text": text.text, "files": files, "metadata": text.metadata});
    admit(&mut conversation, envelope, ItemKind::User, without_nulls(payload))
}

pub async fn synthetic(Found(handle): Found, envelope: Payload<Envelope>, Payload(text): Payload<Text>) -> Answer {
    let payload = json!({"text": text.text, "description": text.description, "metadata": text.metadata});
    admit(&mut lock(&handle), envelope.0, ItemKind::Synthetic, without_nulls(payload))
}

pub async fn compact(Found(handle): Found, Payload(envelope): Payload<Envelope>) -> Answer {
    admit(&mut lock(&handle), envelope, ItemKind::Compaction, json!({}))
}

#[derive(Deserialize)]
pub struct Move {
    directory: String,
}

pub async fn relocate(Found(handle): Found, envelope: Payload<Envelope>, to: Payload<Move>) -> Answer<StatusCode> {
    let Move { directory } = to.0;
    if !std::path::Path::new(&directory).is_dir() {
        return Err(Refusal::invalid(format!("Directory does not exist: {directory}")));
    }
    admit(&mut lock(&handle), envelope.0, ItemKind::Move, place(&directory)).and(DONE)
}

fn admit(conversation: &mut Conversation, envelope: Envelope, kind: ItemKind, payload: Value) -> Answer {
    let item = Item::new(envelope.id, kind, payload, envelope.delivery.unwrap_or_default());
    check_prefix(&item.id, "msg_")?;
    let session = conversation.id().to_owned();
    if *conversation.common.state().prompts.entry(item.id.clone()).or_insert_with(|| session.clone()) != session {
        let message = format!("Prompt message ID conflicts with an existing durable record: {}", item.id);
        return Err(Refusal::new(StatusCode::CONFLICT, "Conflict", message).with("resource", &item.id));
    }
    // A request that is sent again is answered as before, and adds nothing.
    let record = &conversation.record;
    if let Some(waiting) = record.inbox.iter().find(|waiting| waiting.id == item.id) {
        return Ok(data(waiting.show(&session)));
    }
    if let Some(position) = record.position(&item.id) {
        let mut delivered = item;
        if let Some(text) = record.messages[position].get("text") {
            delivered.payload["text"] = text.clone();
        }
        conversation.drain();
        return Ok(data(delivered.show(&session)));
    }

    let reply = data(item.show(&session));
    match item.payload["text"].as_str().map(str::to_owned) {
        _ if envelope.resume == Some(false) => conversation.enqueue(item),
        Some(text) => conversation.prompt(item, text),
        None => {
            conversation.enqueue(item);
            conversation.drain();
        }
    }
    conversation.save();
    Ok(reply)
}

#[derive(Deserialize)]
pub struct Command {
    name: String,
}

/// The fake lists no commands.
pub async fn command(_: Found, Payload(command): Payload<Command>) -> Refusal {
    Refusal::missing("Command", "Command", "command", &command.name)
}

pub async fn interrupt(Found(handle): Found) -> Json<Value> {
    let conversation = lock(&handle);
    let interrupted = conversation.is_running();
    if interrupted {
        conversation.session.interrupt();
    }
    Json(json!({"interrupted": interrupted}))
}

pub async fn list(Found(handle): Found) -> Json<Value> {
    let conversation = lock(&handle);
    data(conversation.record.inbox.iter().map(|item| item.show(conversation.id())).collect::<Value>())
}

pub async fn cancel(Found(handle): Found, Path(Params { id, .. }): Path<Params>) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    if let Some(position) = conversation.record.inbox.iter().position(|item| item.id == id) {
        conversation.record.inbox.remove(position);
        conversation.emit("inbox.cancelled", json!({"inboxID": id}));
        conversation.session.withdraw(id);
        conversation.save();
    }
    DONE
}
