//! The operations that send, delegate and call.

use contracts::{Provider, t3::model::SendMode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Arguments, Attachment, Kind, Name, Problem, Traits, is_default};
use crate::driver::tools::{DelegateResult, SendResult};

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
    /// Files to attach, relative to the scenario's folder or else the working one. Only the user attaches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attach: Vec<Attachment>,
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

impl Arguments for SendMessage {
    fn names(&mut self) -> Vec<Name<'_>> {
        let threads = self.from.iter_mut().chain([&mut self.to]).map(Name::Thread);
        threads.chain([Name::MayGive(&mut self.name, Kind::Run)]).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        if self.outside && (self.from.is_some() || matches!(self.mode, SendMode::Steer | SendMode::Restart)) {
            return Err(Problem::new("outside", "a message from `outside` has no `from`, and always queues"));
        }
        if !self.attach.is_empty() && (self.outside || self.from.is_some()) {
            return Err(Problem::new("attach", "only a message of the user's can have an attachment"));
        }
        Ok(())
    }

    fn traits(&self) -> Traits<'_> {
        Traits { prompts: self.message.as_deref().into_iter().collect(), is_detached: self.detach, ..Traits::default() }
    }
}

/// A message that the target has accepted.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Sent {
    /// The name by which other operations know the message and its run.
    pub name: String,
    #[serde(flatten)]
    pub result: SendResult,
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
    /// More arguments of `delegate_task`, under T3's names. Any text may be a `$name`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Map<String, Value>,
}

impl Arguments for Delegate {
    fn names(&mut self) -> Vec<Name<'_>> {
        let used = [Name::Thread(&mut self.from)].into_iter().chain(Name::in_fields(&mut self.options));
        used.chain([Name::MayGive(&mut self.name, Kind::Thread)]).collect()
    }

    fn traits(&self) -> Traits<'_> {
        Traits {
            prompts: self.task.as_deref().into_iter().collect(),
            providers: Vec::from_iter(self.provider),
            ..Traits::default()
        }
    }
}

/// A child thread. It is held, unless the call waited for its end.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Delegated {
    /// The name by which other operations know the child.
    pub name: String,
    #[serde(flatten)]
    pub result: DelegateResult,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallTool {
    /// The thread that calls, with its own credential.
    pub from: String,
    /// The tool's name.
    pub tool: String,
    /// Its arguments. Any text may be a `$name`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Map<String, Value>,
    /// A new name for the result.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

impl Arguments for CallTool {
    fn names(&mut self) -> Vec<Name<'_>> {
        let used = [Name::Thread(&mut self.from)].into_iter().chain(Name::in_fields(&mut self.args));
        used.chain(self.name.iter().map(|name| Name::Gives(name, Kind::Value))).collect()
    }

    fn traits(&self) -> Traits<'_> {
        Traits { prompts: self.args.values().filter_map(Value::as_str).collect(), ..Traits::default() }
    }
}

/// The target's own answer.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Answered(pub Map<String, Value>);
