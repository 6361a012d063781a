//! The frames that every ACP agent sends, in the words of its dialect.

use agent_client_protocol_schema::v1::{
    ContentChunk, Error, MessageId, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionResponse, SessionUpdate, StopReason,
};
use contracts::{Provider, fault::Failure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::TurnOutcome;

/// The size of the context, in tokens.
pub const CONTEXT: u64 = 200_000;

/// All in which one agent's frames differ from another's, its tools aside.
pub struct Dialect {
    pub provider: Provider,
    pub name: &'static str,
    pub version: &'static str,
    /// What `initialize` gives as `agentCapabilities`, and as the one of its `authMethods`.
    pub capabilities: fn() -> Value,
    pub sign_in: fn() -> Value,
    /// Whether `initialize` must come first, and `authenticate` name that method.
    pub is_strict: bool,
    /// The id and the label of the option for each [`Choice`].
    pub options: [(&'static str, &'static str); 3],
    pub bad_key: fn() -> Error,
    /// The exit code after SIGTERM.
    pub terminated: u8,
}

/// What a client may answer a request for permission with.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Once,
    Always,
    Reject,
}

/// An error with its cause as the message, which is the part that every client shows.
pub fn because(mut error: Error, cause: impl Into<String>) -> Error {
    error.message = cause.into();
    error
}

pub fn invalid(cause: impl Into<String>) -> Error {
    because(Error::invalid_params(), format!("Invalid params: {}", cause.into()))
}

pub fn parse<'a, T: Deserialize<'a>>(params: &'a Value) -> Result<T, Error> {
    T::deserialize(params).map_err(|error| invalid(error.to_string()))
}

pub fn reply(id: &Value, outcome: Result<impl Serialize, Error>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn update(session: &str, update: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": session, "update": update}})
}

pub fn chunk(kind: fn(ContentChunk) -> SessionUpdate, message: &str, text: &str) -> SessionUpdate {
    kind(ContentChunk::new(text.into()).message_id(MessageId::new(message)))
}

impl Dialect {
    /// A client that wants another version is told of ours, and decides whether to go on.
    pub fn initialized(&self) -> Value {
        json!({"protocolVersion": 1, "agentCapabilities": (self.capabilities)(), "authMethods": [(self.sign_in)()],
               "agentInfo": {"name": self.name, "version": self.version}})
    }

    pub fn ask_permission(&self, id: u64, session: &str, call: impl Serialize) -> Value {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
        let options = self.options.into_iter().zip([AllowOnce, AllowAlways, RejectOnce]);
        let options = Vec::from_iter(options.map(|((id, label), kind)| PermissionOption::new(id, label, kind)));
        request(id, "session/request_permission", json!({"sessionId": session, "toolCall": call, "options": options}))
    }

    /// A request that is cancelled, or answered with an error, is rejected. An option that was not offered is a mistake.
    pub fn choice(&self, result: &Value) -> Result<Choice, String> {
        let outcome = parse::<RequestPermissionResponse>(result).map(|response| response.outcome);
        let Ok(RequestPermissionOutcome::Selected(chosen)) = outcome else { return Ok(Choice::Reject) };
        let (chosen, ids) = (&*chosen.option_id.0, self.options.map(|(id, _)| id));
        let mut choices = ids.into_iter().zip([Choice::Once, Choice::Always, Choice::Reject]);
        choices.find(|(id, _)| *id == chosen).map(|(_, choice)| choice).ok_or_else(|| {
            format!(
                "the client chose the option `{chosen:.80}`, which was never offered; there were: {}",
                ids.join(", ")
            )
        })
    }

    /// The answer to a prompt.
    pub fn ended(&self, ending: &TurnOutcome) -> Result<Value, Error> {
        let cause = match ending {
            TurnOutcome::Completed | TurnOutcome::Steered => return Ok(json!({"stopReason": StopReason::EndTurn})),
            TurnOutcome::Interrupted => return Ok(json!({"stopReason": StopReason::Cancelled})),
            TurnOutcome::Failed(Failure::Auth) => return Err((self.bad_key)()),
            TurnOutcome::Failed(Failure::UsageLimit) => {
                "The model's API answered 429: the usage limit has been reached"
            }
            TurnOutcome::Failed(Failure::Server) => "The model's API answered 500: internal server error",
            TurnOutcome::Failed(Failure::TooLong) => "The model's API answered 400: the prompt is too long",
            TurnOutcome::Error(message) => message,
        };
        Err(because(Error::internal_error(), cause))
    }
}
