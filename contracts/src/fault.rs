//! The arguments of the script steps that make a provider misbehave.

use std::num::NonZeroU8;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// An exit code, or a signal's name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`exit` takes a code from 0 to 255, or SIGKILL, SIGTERM, SIGINT, SIGHUP or SIGABRT")]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

/// A signal that ends a process.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Signal {
    Sigkill,
    Sigterm,
    Sigint,
    Sighup,
    Sigabrt,
}

/// A failure that the model's API reports.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    /// The key is refused (401).
    Auth,
    /// The quota is used up (429).
    UsageLimit,
    /// The service is down (500).
    Server,
    /// The conversation is too long (400), in each turn until a compaction.
    TooLong,
}

impl Failure {
    /// The API's HTTP status.
    pub fn status(self) -> u16 {
        match self {
            Self::Auth => 401,
            Self::UsageLimit => 429,
            Self::Server => 500,
            Self::TooLong => 400,
        }
    }
}

/// A change to one outgoing frame of this session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// Pass over frames until one has these top-level values.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub when: Map<String, Value>,
    /// Alter the reply to the next request with this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
    /// A JSON merge patch: it sets these fields, and null removes one.
    pub set: Map<String, Value>,
}

/// How the whole process behaves from now on. A field left out stays as it was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    /// How a steer is taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steer: Option<SteerPolicy>,
    /// Whether an interrupt is answered and acted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interrupt: Option<Heed>,
    /// Whether the end of the input ends the process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eof: Option<Heed>,
    /// Whether SIGTERM ends the process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sigterm: Option<Heed>,
}

impl Policy {
    /// Whether it asks for anything that the real program would not do.
    pub fn is_fault(self) -> bool {
        self.awaits_a_request() || [self.eof, self.sigterm].contains(&Some(Heed::Ignore))
    }

    /// Whether it does nothing until a steer or an interrupt comes. A process that is hard to end is so from the
    /// start, since a host may rightly kill it without asking first.
    pub fn awaits_a_request(self) -> bool {
        self.steer.is_some_and(|steer| steer != SteerPolicy::Obey) || self.interrupt == Some(Heed::Ignore)
    }
}

/// Whether to act on something as the real program does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Heed {
    Obey,
    Ignore,
}

/// How a steer is taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SteerPolicy {
    /// As the real program does.
    Obey,
    /// It is never answered or acted on.
    Ignore,
    /// It comes just too late: the turn completes without it.
    Late,
}

/// What becomes of a request. With neither `gate` nor `error` it is never answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    /// `prompt`, `steer`, `interrupt` or, on Codex, `rollback`. Or the protocol's own name for a request, such as
    /// `set_model`.
    pub to: String,
    /// Hold the request and its reply until this gate is released.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<String>,
    /// Refuse the request with this message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// How many requests. The default is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<NonZeroU8>,
}

/// What happens to the event streams that are open now. One opened later is sound.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StreamFault {
    /// They close.
    Drop,
    /// They stay open and carry nothing more, not even heartbeats.
    Stall,
}
