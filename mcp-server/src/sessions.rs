//! MCP sessions over HTTP, which exist only so that a client can cancel its own call.
//!
//! Each request is served on its own, so that a call ends when its connection does. But a client may also cancel by
//! a notification that gives the request's id, and two clients with one token use the same ids.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use axum::{
    Extension,
    body::to_bytes,
    extract::{Request, State},
    http::{HeaderValue, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use contracts::lock;
use rmcp::model::RequestId;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::{
    keys::{Holder, random},
    thread_tools::MAX_BODY,
};

const SESSION_HEADER: &str = "mcp-session-id";

/// The calls in progress, by session and request. An entry lapses with its request.
#[derive(Default)]
pub struct Calls(Mutex<HashMap<(HeaderValue, RequestId), Weak<CancellationToken>>>);

/// Cancelled when the client withdraws the request that carries it.
pub type Withdrawn = Arc<CancellationToken>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Option<RequestId>,
    method: String,
    params: Params,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    request_id: Option<RequestId>,
}

pub async fn track(
    State(calls): State<Arc<Calls>>,
    Extension(holder): Extension<Holder>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let session = parts.headers.get(SESSION_HEADER).cloned();
    if session.as_ref().is_some_and(|id| !id.as_bytes().starts_with(holder.session_prefix.as_bytes())) {
        return (StatusCode::NOT_FOUND, "This token has no such session.").into_response();
    }
    let Ok(body) = to_bytes(body, MAX_BODY).await else {
        let problem = format!("The request is larger than the limit of {} MiB.", MAX_BODY >> 20);
        return (StatusCode::PAYLOAD_TOO_LARGE, problem).into_response();
    };
    // What is wrong with a message is for the MCP layer to say.
    let Message { id, method, params } = serde_json::from_slice(&body).unwrap_or_default();
    if let Some(call) = session.clone().zip(id) {
        let (withdrawn, mut calls) = (Withdrawn::default(), lock(&calls.0));
        calls.retain(|_, other| other.strong_count() > 0);
        calls.insert(call, Arc::downgrade(&withdrawn));
        parts.extensions.insert(withdrawn);
    }

    let mut response = next.run(Request::from_parts(parts, body.into())).await;
    // Only now has the request passed the checks of its host and origin.
    if response.status().is_success() {
        if method == "initialize"
            && let Ok(id) = HeaderValue::try_from(holder.session_prefix + &random())
        {
            response.headers_mut().insert(SESSION_HEADER, id);
        } else if method == "notifications/cancelled"
            && let Some(call) = session.zip(params.request_id)
            && let Some(withdrawn) = lock(&calls.0).get(&call).and_then(Weak::upgrade)
        {
            withdrawn.cancel();
        }
    }
    response
}
