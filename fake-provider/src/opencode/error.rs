//! Refusals, with the tags and fields that OpenCode's client decodes.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

pub struct Refusal {
    status: StatusCode,
    tag: String,
    message: String,
    fields: Vec<(&'static str, String)>,
}

pub type Answer<T = Json<serde_json::Value>> = Result<T, Refusal>;

/// The answer of a request that returns nothing.
pub const DONE: Answer<StatusCode> = Ok(StatusCode::NO_CONTENT);

impl Refusal {
    pub fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        Self { status, tag: format!("{kind}Error"), message: message.into(), fields: Vec::new() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "InvalidRequest", message)
    }

    /// `kind` is the start of the tag, and `noun` that of the message. The id goes in `field`.
    pub fn missing(kind: &str, noun: &str, field: &'static str, id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, &format!("{kind}NotFound"), format!("{noun} not found: {id}")).with(field, id)
    }

    pub fn with(mut self, field: &'static str, value: &str) -> Self {
        self.fields.push((field, value.to_owned()));
        self
    }
}

/// Refuses an id of the host's choosing that is not of its kind.
pub fn check_prefix(id: &str, prefix: &str) -> Answer<()> {
    let refusal = || Refusal::invalid(format!("Expected an id starting with \"{prefix}\"")).with("kind", "Payload");
    id.starts_with(prefix).then_some(()).ok_or_else(refusal)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut body = json!({"_tag": self.tag, "message": self.message});
        for (field, value) in self.fields {
            body[field] = value.into();
        }
        (self.status, Json(body)).into_response()
    }
}
