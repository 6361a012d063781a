//! What travels on the hub's Unix socket, one JSON object a line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::tool_reply::{Missed, ToolReply};
use crate::{
    Provider,
    journal::{Entry, Event},
    script::Step,
};

/// The environment variable that gives a fake provider the hub's socket.
pub const HUB_VAR: &str = "UNDERSTUDY_HUB";

/// A connection's first line. It says who is calling.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hello {
    /// A fake provider. [`Report`]s follow, and it is sent [`Instruction`]s.
    Provider { provider: Provider, pid: u32 },
    /// A command line that wants one [`Answer`], once a script is at the gate.
    Wait { gate: String },
    /// The same, and the gate is then released.
    Release { gate: String },
    /// A command line that wants the entries after this position.
    Journal { after: u64 },
}

/// The hub's answer to a command line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub entries: Vec<Entry>,
}

/// Pairs a message with its answer. A provider numbers its turns and gates; the hub numbers its plays.
pub type Ticket = u64;

/// From a fake provider to the hub.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a report is written or read at once, and never kept")]
pub enum Report {
    /// For the journal. The start of a turn and the arrival at a gate have a ticket, and wait for an instruction.
    Event { session: Option<String>, event: Event, ticket: Option<Ticket> },
    /// The process is for this session, though nothing has been asked of it yet.
    Serves(String),
    /// The steps of [`Instruction::Play`] are over. A step that was cut has no result.
    Played { play: Ticket, results: Vec<StepResult> },
    /// A credential, so that the hub can clear it from a kept home. It is never journalled.
    Secret(String),
}

/// From the hub to a fake provider.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Instruction {
    /// Hold this turn for further instructions.
    Hold { ticket: Ticket },
    /// Go on: play the turn's own script, or pass the gate.
    Proceed { ticket: Ticket },
    /// Play steps in a held turn, then hold again.
    Play { ticket: Ticket, play: Ticket, steps: Vec<Step> },
    /// Nobody waits for that play any more: give up an MCP call that it is making.
    Abandon { play: Ticket },
}

/// What came of a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum StepResult {
    /// A step with nothing to report.
    Done,
    /// A shell ran, or has started in the background.
    Shell { id: String, exit_code: Option<i32>, output: String },
    /// The host's answer to a permission request.
    Permission { allowed: bool },
    /// An MCP call returned.
    Call(ToolReply),
    /// What was read or found, a subagent's report, or why there is none.
    Output { text: String, is_error: bool },
    /// The host's answer to a question, if it gave one.
    Answer { choice: Option<String> },
    /// The session lacks the step's tool, for this reason.
    Unavailable { reason: String },
}

const MARKER_OPEN: &str = "[understudy-thread ";

/// A regular expression for a marker in JSON, with the break after it.
pub const MARKER_IN_JSON: &str = r"\[understudy-thread [0-9a-f]{16}\](\\n| )?";

/// The words in a first prompt by which the hub ties a provider's session to a thread.
pub fn marker(key: &str) -> String {
    format!("{MARKER_OPEN}{key}]")
}

/// The key of the last marker in `prompt`.
pub fn marked_key(prompt: &str) -> Option<&str> {
    Some(prompt.rsplit_once(MARKER_OPEN)?.1.split_once(']')?.0)
}

/// `prompt` without its marker, so that an echo cannot carry it into another thread.
pub fn unmarked(prompt: &str) -> String {
    marked_key(prompt).map_or_else(|| prompt.to_owned(), |key| prompt.replace(&format!("{}\n", marker(key)), ""))
}

/// `text` without any marker, quoted ones too.
pub fn without_markers(mut text: String) -> String {
    while let Some(marker) = marked_key(&text).map(marker) {
        text = text.replace(&format!("{marker}\n"), "").replace(&format!("{marker} "), "").replace(&marker, "");
    }
    text
}
