//! The verbs' arguments. Each type is a scenario step's YAML, an MCP tool's input and an entry in the manual.

use std::collections::BTreeMap;

use contracts::{Provider, script, t3::model::SendMode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::stage::Stopping;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// A new name for the thread. It also names the thread's first run.
    pub name: String,
    /// The fake to run it on. The default is the one chosen with `--provider`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<Provider>,
    /// The fakes that will do, best first. It runs on the `--provider` if that is one of them, else on the first that
    /// the target hosts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub providers: Vec<Provider>,
    /// The user's first message. A script in it is played when the turn is finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    /// Make the thread ask before it runs a command. The default is full access.
    #[serde(default, skip_serializing_if = "is_default")]
    pub supervised: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendMessage {
    /// The thread that sends, with `t3_thread_send` and its own credential. It must be in a held turn. Without it,
    /// the user sends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// Send with the target's own `thread send` command, an outside client with no sender. It always queues.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outside: bool,
    /// The thread that receives.
    pub to: String,
    /// What to do if that thread is busy. In `auto`, the default, T3 chooses for a thread, and the user queues.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: SendMode,
    /// The text. The default is a line that no other message has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Option<String>,
    /// A new name for the message and its run.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// T3's `clientRequestId`, by which a repeated call from a thread counts once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub request_id: Option<String>,
    /// Return once the target has accepted it, without waiting for the provider to receive it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detach: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    /// The parent, which calls `delegate_task`. It must be in a held turn.
    pub from: String,
    /// A new name for the child and its first run.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The child's first prompt. A script in it is played when the child's turn is finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<String>,
    /// The fake to run the child on. The default is the parent's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<Provider>,
    /// More arguments of `delegate_task`, under T3's names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Play {
    /// A thread in a held turn.
    pub thread: String,
    /// Script steps. As the value of a `call`'s `…Id` argument, `$T` is the id of the thread T, `$K.task` the task id
    /// of the child K, and `$second.run` the id of the run named second.
    pub steps: Vec<script::Step>,
    /// Other steps for a thread that runs on one of these providers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instead: BTreeMap<Provider, Vec<script::Step>>,
    /// Return at once, and let the steps play on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detach: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnThread {
    /// The thread's name or id.
    pub thread: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interrupt {
    /// The thread's name or id.
    pub thread: String,
    /// Return once the target has accepted it, without waiting for the run to end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detach: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnRun {
    /// The name that the run's message was given with `as`, or the run's id.
    pub run: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnGate {
    /// The name in the script's `gate` step.
    pub gate: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// A thread with an open permission request.
    pub thread: String,
    /// Allow it, or deny it.
    pub allow: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wake {
    /// The thread that is to be woken.
    pub thread: String,
    /// A new name for the run.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    /// How to stop the server. The default is SIGTERM, which becomes SIGKILL after 15 s.
    #[serde(default)]
    pub signal: Stopping,
}

impl Play {
    /// How many script steps it holds, for every provider together.
    pub fn step_count(&self) -> usize {
        self.steps.len() + self.instead.values().map(Vec::len).sum::<usize>()
    }
}

impl From<String> for Start {
    fn from(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

impl From<String> for OnThread {
    fn from(thread: String) -> Self {
        Self { thread }
    }
}

impl From<String> for Interrupt {
    fn from(thread: String) -> Self {
        Self { thread, detach: false }
    }
}

impl From<String> for OnRun {
    fn from(run: String) -> Self {
        Self { run }
    }
}

impl From<String> for OnGate {
    fn from(gate: String) -> Self {
        Self { gate }
    }
}

impl From<String> for Wake {
    fn from(thread: String) -> Self {
        Self { thread, name: None }
    }
}
