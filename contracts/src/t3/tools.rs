//! The inputs of T3's thread tools, with T3's names, types and limits.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::model::{RunId, SendMode, ThreadId};

/// Declares an input object. `field?` is optional, and left out when it is absent.
macro_rules! input {
    ($($name:ident {
        $($(#[$required_meta:meta])* $required:ident: $required_type:ty,)*
        ;
        $($(#[$meta:meta])* $field:ident?: $type:ty,)*
    })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[schemars(inline)]
        pub struct $name {
            $($(#[$required_meta])* pub $required: $required_type,)*
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }
    )*};
}

macro_rules! choice {
    ($($name:ident $case:literal { $($variant:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = $case)]
        #[schemars(inline)]
        pub enum $name { $($variant),* }
    )*};
}

input! {
    ThreadSend {
        /// The thread that receives the message.
        thread_id: ThreadId,
        /// The whole text for that thread's agent.
        message: String,
        ;
        /// What to do if the thread is busy. `auto`, the default, steers if it can and queues if it cannot.
        mode?: SendMode,
        /// Give the same value on a retry, and the message is sent once.
        client_request_id?: String,
    }
    DelegateTask {
        /// The child's prompt. The child sees nothing else of this thread.
        task: String,
        ;
        /// The child's provider and model, if not this thread's.
        target?: Target,
        /// The title of the child's thread.
        title?: String,
        /// The kind of work, told to the child before the task.
        role?: Role,
        /// `async`, the default, returns at once. `wait` returns when the child has finished.
        mode?: DelegateMode,
        /// How long mode `wait` waits. Ten minutes by default, an hour at most.
        timeout_ms?: Millis,
        /// Give the same value on a retry, and one child results.
        client_request_id?: String,
        /// What the child may do without asking.
        runtime_mode?: RuntimeMode,
        /// Whether the child acts or only plans.
        interaction_mode?: InteractionMode,
    }
    Target {
        ;
        /// The provider instance, by its id.
        provider_instance_id?: String,
        /// Any instance of this driver.
        driver_kind?: String,
        /// A model that the provider lists.
        model?: String,
        /// The model's options, such as its reasoning effort.
        options?: ModelOptions,
    }
    TaskStatus {
        /// The id that `delegate_task` returned.
        task_id: String,
        ;
    }
    TaskCancel {
        /// The id that `delegate_task` returned.
        task_id: String,
        ;
        /// Why the task is cancelled.
        #[schemars(length(max = 2000))]
        reason?: String,
        /// Give the same value on a retry, and the task is cancelled once.
        client_request_id?: String,
    }
    ThreadList {
        ;
        /// Only threads with one of these statuses.
        #[schemars(length(max = 10))]
        statuses?: Vec<ThreadStatus>,
        /// Only threads with this text in their title, in any case.
        title_contains?: String,
        /// Whether to list delegated children too. They are listed by default.
        include_subagents?: bool,
        /// The `nextCursor` of the page before.
        cursor?: usize,
        /// Threads per page, 50 by default.
        #[schemars(range(min = 1, max = 100))]
        limit?: usize,
    }
    ThreadRead {
        /// The thread to read.
        thread_id: ThreadId,
        ;
        /// `messages`, the default, is the conversation. `activity` adds what the agent did.
        view?: View,
        /// The `nextPosition` of the page before.
        after_position?: usize,
        /// Items per page, 50 by default.
        #[schemars(range(min = 1, max = 100))]
        limit?: usize,
        /// How many recent runs to return, 10 by default.
        #[schemars(range(min = 1, max = 50))]
        run_limit?: usize,
        /// Where to cut each item's text, 20,000 by default.
        #[schemars(range(min = 1, max = 50000))]
        max_chars_per_item?: usize,
    }
    ThreadWait {
        /// The thread to wait for.
        thread_id: ThreadId,
        ;
        /// The run to wait for, if not the latest.
        run_id?: RunId,
        /// How long to wait. Ten minutes by default, an hour at most.
        timeout_ms?: Millis,
    }
    ThreadInterrupt {
        /// The thread to interrupt.
        thread_id: ThreadId,
        ;
        /// The run to interrupt, if not the active one.
        run_id?: RunId,
        /// Why the run is interrupted.
        #[schemars(length(max = 2000))]
        reason?: String,
        /// Give the same value on a retry, and no later run is interrupted.
        client_request_id?: String,
    }
}

choice! {
    Role "lowercase" { Implementation, Research, Review, Design, Test, General }
    DelegateMode "lowercase" { Async, Wait }
    RuntimeMode "kebab-case" { Inherit, ApprovalRequired, AutoAcceptEdits, Auto, FullAccess }
    InteractionMode "lowercase" { Inherit, Default, Plan }
    View "lowercase" { Messages, Activity }
    ThreadStatus "snake_case" {
        Idle, Preparing, Queued, Starting, Running, Waiting, Completed, Interrupted, Failed, Cancelled, RolledBack
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list of {id, value}, or an object")]
#[schemars(inline)]
pub enum ModelOptions {
    List(Vec<ModelOption>),
    Map(BTreeMap<String, OptionValue>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct ModelOption {
    pub id: String,
    pub value: OptionValue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OptionValue {
    Text(String),
    Flag(bool),
}

/// A JavaScript number of milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of milliseconds")]
#[schemars(inline)]
pub enum Millis {
    Finite(f64),
    Other(NotFinite),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum NotFinite {
    Infinity,
    #[serde(rename = "-Infinity")]
    MinusInfinity,
    NaN,
}

/// How long T3 waits when a call gives this `timeoutMs`.
pub fn wait_limit(timeout_ms: Option<Millis>) -> Duration {
    const HOUR: u64 = 3_600_000;
    Duration::from_millis(match timeout_ms {
        None => 600_000,
        Some(Millis::Finite(ms)) => (ms as u64).clamp(1, HOUR),
        Some(Millis::Other(NotFinite::Infinity)) => HOUR,
        Some(Millis::Other(_)) => 1,
    })
}

/// One call of a thread tool. It serializes as the call's arguments.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ThreadCall {
    Send(ThreadSend),
    Delegate(DelegateTask),
    TaskStatus(TaskStatus),
    TaskCancel(TaskCancel),
    List(ThreadList),
    Read(ThreadRead),
    Wait(ThreadWait),
    Interrupt(ThreadInterrupt),
}

#[derive(Debug, thiserror::Error)]
pub enum BadCall {
    #[error("Tool '{0}' not found")]
    UnknownTool(String),
    #[error("Invalid arguments: {0}")]
    Shape(#[from] serde_json::Error),
    #[error("Invalid arguments: {what} must be from 1 to {max}")]
    Limit { what: &'static str, max: usize },
}

impl ThreadCall {
    pub fn parse(tool: &str, arguments: Value) -> Result<Self, BadCall> {
        use serde_json::from_value;
        let call = match tool {
            "t3_thread_send" => Self::Send(from_value(arguments)?),
            "delegate_task" => Self::Delegate(from_value(arguments)?),
            "task_status" => Self::TaskStatus(from_value(arguments)?),
            "task_cancel" => Self::TaskCancel(from_value(arguments)?),
            "t3_thread_list" => Self::List(from_value(arguments)?),
            "t3_thread_read" => Self::Read(from_value(arguments)?),
            "t3_thread_wait" => Self::Wait(from_value(arguments)?),
            "t3_thread_interrupt" => Self::Interrupt(from_value(arguments)?),
            _ => return Err(BadCall::UnknownTool(tool.to_owned())),
        };
        call.check_limits()?;
        Ok(call)
    }

    /// The tool's name.
    pub fn tool(&self) -> &'static str {
        match self {
            Self::Send(_) => "t3_thread_send",
            Self::Delegate(_) => "delegate_task",
            Self::TaskStatus(_) => "task_status",
            Self::TaskCancel(_) => "task_cancel",
            Self::List(_) => "t3_thread_list",
            Self::Read(_) => "t3_thread_read",
            Self::Wait(_) => "t3_thread_wait",
            Self::Interrupt(_) => "t3_thread_interrupt",
        }
    }

    pub fn client_request_id(&self) -> Option<&str> {
        match self {
            Self::Send(ThreadSend { client_request_id, .. })
            | Self::Delegate(DelegateTask { client_request_id, .. })
            | Self::TaskCancel(TaskCancel { client_request_id, .. })
            | Self::Interrupt(ThreadInterrupt { client_request_id, .. }) => client_request_id.as_deref(),
            _ => None,
        }
    }

    fn check_limits(&self) -> Result<(), BadCall> {
        let within = |what, value: Option<usize>, max| match value {
            Some(value) if value == 0 || value > max => Err(BadCall::Limit { what, max }),
            _ => Ok(()),
        };
        let length = |text: &str| text.trim().encode_utf16().count();
        within("the length of `clientRequestId`", self.client_request_id().map(length), 256)?;
        match self {
            Self::Send(send) => within("the length of `message`", Some(length(&send.message)), 120_000),
            Self::Delegate(delegate) => {
                within("the length of `title`", delegate.title.as_deref().map(length), 512)?;
                within("the length of `task`", Some(length(&delegate.task)), 120_000)
            }
            Self::TaskCancel(TaskCancel { reason, .. }) | Self::Interrupt(ThreadInterrupt { reason, .. }) => {
                within("the length of `reason`", reason.as_deref().map(length).filter(|&length| length > 0), 2000)
            }
            Self::List(list) => {
                let statuses = list.statuses.as_ref().map(Vec::len).filter(|&length| length > 0);
                within("the length of `statuses`", statuses, 10)?;
                within("`limit`", list.limit, 100)
            }
            Self::Read(read) => {
                within("`limit`", read.limit, 100)?;
                within("`runLimit`", read.run_limit, 50)?;
                within("`maxCharsPerItem`", read.max_chars_per_item, 50_000)
            }
            Self::TaskStatus(_) | Self::Wait(_) => Ok(()),
        }
    }
}
