//! What a request passes on its way to a route: the password, the size limit, the journal and the scripted faults.

use std::sync::Arc;

use axum::{
    body::{self, Body},
    extract::{FromRequestParts, Path, Query, Request, State},
    http::{StatusCode, header::AUTHORIZATION, request::Parts},
    middleware::Next,
    response::Response,
};
use contracts::limits::LINE_BYTES;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::{
    conversation::Handle,
    error::{Answer, Refusal},
    requests::Call,
    server::Server,
};
use crate::host::{self, RequestKind};

/// A request's body, or an empty object if it had none.
#[derive(Clone)]
struct Sent(Arc<Value>);

pub async fn admit(State(server): State<Arc<Server>>, request: Request, next: Next) -> Answer<Response> {
    // A hung server still takes a request as far as the journal and the faults, which hold it.
    let is_hung = server.host.faults.is_hung();
    let response = pass(&server, request, next).await;
    if is_hung { std::future::pending().await } else { response }
}

async fn pass(server: &Server, request: Request, next: Next) -> Answer<Response> {
    let (mut parts, body) = request.into_parts();
    let given = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let is_right = |(scheme, credentials): (&str, &str)| {
        scheme.eq_ignore_ascii_case("basic") && credentials.as_bytes().ct_eq(server.credentials.as_bytes()).into()
    };
    if !given.is_some_and(is_right) {
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "Unauthorized", "Authentication required"));
    }
    let bytes = body::to_bytes(body, LINE_BYTES).await;
    let bytes = bytes.map_err(|error| Refusal::invalid(format!("The body must come whole, within 64 MiB: {error}")))?;
    let body = if bytes.is_empty() { Ok(json!({})) } else { serde_json::from_slice(&bytes) };
    let body =
        body.map_err(|error| Refusal::invalid(format!("The body is not JSON: {error}")).with("kind", "Payload"))?;
    let mut frame = json!({"method": parts.method.as_str(), "path": parts.uri.to_string()});
    frame["body"] = body;
    server.host.note_frame_in(&frame);
    parts.extensions.insert(Sent(Arc::new(frame["body"].take())));
    Ok(next.run(Request::from_parts(parts, Body::empty())).await)
}

/// The parameters of a route's path.
#[derive(Deserialize)]
pub struct Params {
    session: Option<String>,
    #[serde(default)]
    pub id: String,
}

/// Lets a script's faults catch the operation of this name.
pub async fn intercept(
    State((server, name)): State<(Arc<Server>, &'static str)>,
    Path(Params { session, id }): Path<Params>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    let is_running = || session.as_ref().is_some_and(|id| server.common.state().active.contains(id));
    let is_queued = request.extensions().get::<Sent>().is_some_and(|sent| sent.0["delivery"] == "queue");
    let kind = match name {
        "session.prompt" if is_running() && !is_queued => RequestKind::Steer,
        "session.prompt" => RequestKind::Prompt,
        "session.interrupt" => RequestKind::Interrupt,
        _ => RequestKind::Other,
    };
    let opening = note(&server, name, session.clone(), id, &request);
    let (asked, key) = (host::Request { name: name.to_owned(), kind, session }, crate::uuid().into());
    let is_patched = server.host.faults.aim(&asked, &key);
    if let Some(verdict) = server.host.intercept(asked) {
        verdict.await.map_err(Refusal::invalid)?;
    }
    let mut response = next.run(request).await;
    if is_patched {
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
        let mut reply = serde_json::from_slice(&body).unwrap_or_default();
        server.host.faults.patch_reply(&key, &mut reply);
        response = axum::response::IntoResponse::into_response(axum::Json(reply));
    }
    Ok(match opening {
        Some(call) => call.note_with(&server, response).await,
        None => response,
    })
}

/// Adds a request to the journal, or returns it if only its response can name its session.
pub fn note(server: &Arc<Server>, name: &str, session: Option<String>, id: String, request: &Request) -> Option<Call> {
    let sent = request.extensions().get::<Sent>().filter(|_| server.host.link.is_wanted())?;
    Call::new(name, session, id, request, &sent.0).note(server)
}

/// The body, as a route wants it.
pub struct Payload<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<Server>> for Payload<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<Server>) -> Answer<Self> {
        let body = parts.extensions.get::<Sent>().map_or(&Value::Null, |sent| &sent.0);
        T::deserialize(body).map(Self).map_err(|error| Refusal::invalid(error.to_string()).with("kind", "Payload"))
    }
}

/// The query, as a route wants it.
pub struct Options<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<Server>> for Options<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<Server>) -> Answer<Self> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| Refusal::invalid(error.body_text()).with("kind", "Query"))
    }
}

/// The session that the path names.
pub struct Found(pub Handle);

impl FromRequestParts<Arc<Server>> for Found {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Answer<Self> {
        let params = Path::<Params>::from_request_parts(parts, server).await;
        let params = params.map_err(|error| Refusal::invalid(error.body_text()).with("kind", "Params"))?;
        server.sessions.find(params.session.as_deref().unwrap_or_default()).map(Self)
    }
}

/// The folder that the query names, or else the server's own.
pub struct Directory(pub String);

impl FromRequestParts<Arc<Server>> for Directory {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Answer<Self> {
        #[derive(Deserialize)]
        struct Located {
            #[serde(rename = "location[directory]")]
            directory: Option<String>,
        }
        let Options(Located { directory }) = Options::from_request_parts(parts, server).await?;
        let directory = directory.unwrap_or_else(|| server.cwd.clone());
        server.common.state().folder(&directory);
        Ok(Self(directory))
    }
}
