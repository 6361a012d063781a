//! What the engine tells a protocol module.

use contracts::{
    fault::Failure,
    hub::ToolReply,
    script::{Call, Shell},
};
use tokio::sync::oneshot;

use super::Prompt;
use crate::host::{ShellEnd, Started};

/// Turns a session's events into a protocol's frames.
pub trait Voice: Send + 'static {
    fn tell(&mut self, event: Event<'_>);

    /// Whether the end of this background shell is still worth a turn, in a program that wakes.
    fn wakes_for(&self, _finished: &Finished) -> bool {
        true
    }
}

pub enum Event<'a> {
    /// A prompt has been taken in. It will start a turn or join one.
    Accepted(&'a Prompt),
    /// A prompt that may only join a turn found none.
    Refused(&'a Prompt),
    TurnStarted(&'a Cause),
    /// A steer has joined the running turn.
    Joined(&'a Prompt),
    Said(&'a str),
    Thought(&'a str),
    /// The model wants a tool. [`Event::ToolEnded`] follows, unless the script abandons a permission request.
    ToolStarted(&'a Tool),
    /// The host must allow the tool first. Dropping `answer` denies it.
    Asked {
        tool: &'a Tool,
        answer: oneshot::Sender<bool>,
    },
    ShellStarted {
        tool: &'a Tool,
        shell: &'a Started,
    },
    /// A foreground shell has run for three seconds.
    ShellIsSlow {
        tool: &'a Tool,
        shell: &'a Started,
    },
    ToolEnded {
        tool: &'a Tool,
        end: &'a ToolEnd,
    },
    TurnEnded(&'a Ending),
    /// A shell that was left running has ended, in a turn or between two.
    BackgroundEnded(&'a Finished),
    /// No turn runs, and none is about to.
    Idle,
}

/// Why a turn started.
pub enum Cause {
    Prompt(Prompt),
    /// Background shells ended, and nobody sent anything.
    Wake(Vec<Finished>),
}

/// One use of a tool.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Hexadecimal and unique, for the protocol to build its own id from.
    pub id: String,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Shell(Shell),
    Call { server: String, call: Call },
}

impl Action {
    /// The shell's command, or the tool's name.
    pub fn command(&self) -> &str {
        match self {
            Self::Shell(shell) => &shell.run,
            Self::Call { call, .. } => &call.tool,
        }
    }
}

pub enum ToolEnd {
    Exited {
        shell: Started,
        end: ShellEnd,
    },
    /// The shell runs on in the background.
    Detached(Started),
    Replied(ToolReply),
    Denied,
    /// The turn was interrupted while the tool ran or waited for permission. If it had a shell, and interrupts
    /// spare shells, [`Event::BackgroundEnded`] follows some time.
    Interrupted,
    /// The shell could not be started.
    Broken(String),
}

/// A shell that was left running.
#[derive(Clone, Debug)]
pub struct Job {
    pub tool: Tool,
    pub shell: Started,
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub job: Job,
    pub end: ShellEnd,
}

pub enum Ending {
    Completed,
    /// A cutting steer ended the turn, and starts the next.
    Steered,
    Interrupted,
    /// The script played `fail`.
    Failed(Failure),
    /// The script does not parse, or a step cannot be played.
    Error(String),
}
