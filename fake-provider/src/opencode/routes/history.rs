//! A session's messages: reading them in pages, copying them, and cutting them.

use std::num::NonZeroU8;

use axum::{Json, extract::State, http::StatusCode};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use contracts::lock;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Shared, data};
use crate::opencode::{
    admission::{Found, Options, Payload},
    conversation::Conversation,
    error::{Answer, DONE, Refusal},
    new_id,
    record::{Record, Revert},
};

const PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Page {
    limit: Option<NonZeroU8>,
    order: Option<Order>,
    cursor: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

/// Names the page after a message, or the one before it.
#[derive(Deserialize)]
struct Cursor {
    id: String,
    order: Order,
    backwards: bool,
}

pub async fn messages(Found(handle): Found, Options(page): Options<Page>) -> Answer {
    let invalid = || Refusal::new(StatusCode::BAD_REQUEST, "InvalidCursor", "Invalid cursor");
    let decode = |text| serde_json::from_slice::<Cursor>(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok();
    let cursor = page.cursor.map(|text| decode(text).ok_or_else(invalid)).transpose()?;
    let order = cursor.as_ref().map(|cursor| cursor.order).or(page.order).unwrap_or(Order::Desc);
    let backwards = cursor.as_ref().is_some_and(|cursor| cursor.backwards);

    let conversation = lock(&handle);
    let mut all: Vec<_> = conversation.record.messages.iter().collect();
    if (order == Order::Desc) != backwards {
        all.reverse();
    }
    let after =
        |cursor: Cursor| all.iter().position(|message| message["id"] == cursor.id).map_or(all.len(), |at| at + 1);
    let wanted = all[cursor.map_or(0, after)..].iter().filter(|message| match &page.kind {
        Some(kind) => message["type"] == *kind,
        None => true,
    });
    let mut shown: Vec<&Value> = wanted.copied().take(page.limit.map_or(PAGE, |limit| limit.get().into())).collect();
    if backwards {
        shown.reverse();
    }
    let encode = |message: &Value, backwards: bool| {
        BASE64_URL_SAFE_NO_PAD.encode(json!({"id": message["id"], "order": order, "backwards": backwards}).to_string())
    };
    let (previous, next) =
        (shown.first().map(|first| encode(first, true)), shown.last().map(|last| encode(last, false)));
    Ok(Json(json!({"data": shown, "cursor": {"previous": previous, "next": next}})))
}

fn position(conversation: &Conversation, id: &str) -> Answer<usize> {
    let missing = || Refusal::missing("Message", "Message", "messageID", id).with("sessionID", conversation.id());
    conversation.record.position(id).ok_or_else(missing)
}

#[derive(Deserialize)]
pub struct Fork {
    before: Option<String>,
}

pub async fn fork(State(server): Shared, Found(handle): Found, Payload(fork): Payload<Fork>) -> Answer {
    let source = lock(&handle);
    let Record { info, messages, instructions, .. } = &source.record;
    let (kept, boundary) = match (fork.before, messages.last()) {
        (Some(id), _) => (position(&source, &id)?, json!({"type": "before", "messageID": id})),
        (None, Some(last)) => (messages.len(), json!({"type": "through", "messageID": last["id"]})),
        (None, None) => return Err(Refusal::invalid("A session with no messages cannot be forked")),
    };
    let mut record = Record::new(new_id("ses"), info.location.clone(), info.settings.clone());
    record.info.fork = Some(json!({"sessionID": info.id, "boundary": boundary}));
    record.instructions.clone_from(instructions);
    record.messages = messages[..kept].to_vec();
    let copy = server.sessions.open(record);
    let mut copy = lock(&copy);
    copy.emit("forked", json!({"parentID": info.id, "boundary": boundary}));
    copy.save();
    Ok(data(&copy.record.info))
}

fn check_idle(conversation: &Conversation) -> Answer<()> {
    let id = conversation.id();
    let busy = || Refusal::new(StatusCode::CONFLICT, "SessionBusy", format!("Session is busy: {id}"));
    if conversation.is_running() { Err(busy().with("sessionID", id)) } else { Ok(()) }
}

/// Only the history is cut. Files stay as they are.
pub async fn stage(Found(handle): Found, Payload(revert): Payload<Revert>) -> Answer {
    let mut conversation = lock(&handle);
    check_idle(&conversation)?;
    position(&conversation, &revert.message_id)?;
    conversation.emit("revert.staged", json!({"revert": revert}));
    conversation.record.info.revert = Some(revert.clone());
    conversation.save();
    Ok(data(revert))
}

pub async fn commit(Found(handle): Found) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    check_idle(&conversation)?;
    make_staged_cut(&mut conversation);
    conversation.save();
    DONE
}

pub fn make_staged_cut(conversation: &mut Conversation) {
    let record = &mut conversation.record;
    if let Some(Revert { message_id, .. }) = record.info.revert.take() {
        record.messages.truncate(record.position(&message_id).unwrap_or(usize::MAX));
        conversation.emit("revert.committed", json!({"to": message_id}));
    }
}

pub async fn clear(Found(handle): Found) -> Answer<StatusCode> {
    let mut conversation = lock(&handle);
    check_idle(&conversation)?;
    conversation.record.info.revert = None;
    conversation.emit("revert.cleared", json!({}));
    // The real server wakes the session after every clear, and T3 waits for that.
    conversation.drain();
    DONE
}
