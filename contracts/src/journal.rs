//! The journal: what the fake providers did, in the order in which the hub heard of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Provider, tool_reply::ToolReply};

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Its position, from 1.
    pub seq: u64,
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    pub provider: Provider,
    /// The provider's process.
    pub pid: u32,
    /// The provider's own id for the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The thread's name, where the session is tied to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(flatten)]
    pub event: Event,
}

/// Something that a provider did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schemars(rename = "JournalEvent")]
pub enum Event {
    /// A turn began, with the exact text received. A wake has none.
    TurnStarted { prompt: Option<String> },
    /// A steer's text joined the running turn.
    Steered { prompt: String },
    /// The turn ended.
    TurnEnded { outcome: TurnEnd, error: Option<String> },
    /// The script, or a reply, is waiting at a gate.
    GateReached { gate: String },
    /// It has left the gate: released, steered or interrupted.
    GateLeft { gate: String },
    /// A shell started.
    ShellStarted { id: String, shell_pid: u32, command: String, background: bool },
    /// A shell ended. It has no exit code if a signal ended it.
    ShellEnded { id: String, exit_code: Option<i32> },
    /// An MCP call returned.
    Called {
        tool: String,
        args: Map<String, Value>,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reply: Option<ToolReply>,
    },
    /// The host was asked for permission, a question's answer or a plan's approval.
    Asked { command: String },
    /// The host answered.
    Answered {
        allowed: bool,
        /// Its answer to a question.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        choice: Option<String>,
    },
    /// The host answered a request that the script had abandoned.
    AnsweredLate,
    /// The host has set the session up without the tool that a step needs. The script goes on, as a model would.
    Unavailable { step: String, reason: String },
    /// The host added text to the history without starting a turn.
    Injected { text: String },
    /// The host started the process, which has the method `spawn`, or asked something of it. With no session, it
    /// concerns every session that the process serves.
    Requested { method: String, params: Value },
    /// A script has played a fault. Some, such as a `patch`, wait for their moment.
    FaultSet { fault: String },
    /// The fault has taken effect.
    FaultFired { fault: String },
    /// A frame came from the host, cut to its first 2 KiB.
    FrameIn { frame: String },
    /// A frame went to the host, cut to its first 2 KiB.
    FrameOut { frame: String },
    /// The host sent a request that the fake does not know.
    UnknownRequest { request: String },
    /// A script does not parse, or one of its steps cannot be played. The turn then fails.
    Unplayable { cause: String },
    /// A scripted fault leaves one of the host's requests unanswered for good.
    Withheld { request: String },
    /// The process played `hang`.
    Hung,
    /// The stored session was deleted.
    Forgot,
    /// The process has gone.
    Gone,
}

/// The method of the request that stands for a process's start.
pub const SPAWN: &str = "spawn";

impl Event {
    /// Whether it only tells what went over the wire, and not what the provider did.
    pub fn is_traffic(&self) -> bool {
        self.is_frame() || matches!(self, Self::Requested { .. })
    }

    /// Whether it only copies a frame from the wire.
    pub fn is_frame(&self) -> bool {
        matches!(self, Self::FrameIn { .. } | Self::FrameOut { .. })
    }
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    Completed,
    Steered,
    Interrupted,
    Failed,
}
