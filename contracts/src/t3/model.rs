//! The parts of T3's records that the rows need.

use std::fmt;

use schemars::JsonSchema;
use serde::{
    Deserialize, Serialize,
    de::value::{self, StrDeserializer},
};

macro_rules! id {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[schemars(inline)]
        pub struct $name(pub String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

id!(
    /// T3's id for a thread.
    ThreadId,
    /// T3's id for a run.
    RunId,
    /// T3's id for a message.
    MessageId
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Preparing,
    #[default]
    Queued,
    Starting,
    Running,
    Waiting,
    Completed,
    Interrupted,
    Failed,
    Cancelled,
    RolledBack,
    /// A status newer than this release.
    Unknown,
}

impl RunStatus {
    /// The status that T3 means by `word`. Only T3's words may be new to us: a user's are refused.
    pub fn of(word: &str) -> Self {
        Self::deserialize(StrDeserializer::<value::Error>::new(word)).unwrap_or(Self::Unknown)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Interrupted | Self::Failed | Self::Cancelled | Self::RolledBack)
    }

    /// Whether the run has left the queue and not yet ended.
    pub fn is_active(self) -> bool {
        self != Self::Queued && !self.has_ended()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: RunId,
    pub thread_id: ThreadId,
    pub ordinal: u32,
    pub status: RunStatus,
    pub user_message_id: MessageId,
    pub active_attempt_id: Option<String>,
    pub requested_at: String,
    pub started_at: Option<String>,
    pub completed_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_started_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_held: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_continuation_of_run_id: Option<RunId>,
}

impl Run {
    /// The time from which T3 shows the thread as working.
    pub fn anchor(&self) -> &str {
        self.work_started_at.as_deref().or(self.started_at.as_deref()).unwrap_or(&self.requested_at)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: MessageId,
    pub run_id: Option<RunId>,
    pub role: String,
    pub text: String,
    pub created_by: String,
    pub creation_source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender_thread_id: Option<ThreadId>,
}

/// How a message reached its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    Started,
    Queued,
    Steered,
    Restarted,
}

/// How to deliver a message to a thread that may be busy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum SendMode {
    #[default]
    Auto,
    Queue,
    Steer,
    Restart,
}
