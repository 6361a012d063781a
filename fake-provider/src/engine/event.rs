//! What the engine tells a protocol module.

use contracts::{fault::Failure, script::Step, work::Usage};
use futures::future::BoxFuture;
use tokio::sync::oneshot;

use super::{Action, Answer, Prompt, Tool, ToolEnd};
use crate::host::{ShellEnd, Started};

/// Turns a session's events into a protocol's frames.
pub trait Voice: Send + 'static {
    fn tell(&mut self, event: Event<'_>);

    /// Tells of an event at which a host may step in, as Claude's does with hooks. The engine waits for the ruling, and
    /// takes no input meanwhile, so the wait must end when an interrupt comes.
    fn submit<'a>(&'a mut self, event: Event<'a>) -> BoxFuture<'a, Ruling> {
        self.tell(event);
        Box::pin(std::future::ready(Ruling::Proceed))
    }

    /// Whether this is still worth a turn, in a program that wakes.
    fn wakes_for(&self, _news: &News) -> bool {
        true
    }

    /// The step for a prompt that the program acts on by itself.
    fn command(&self, _prompt: &str) -> Option<Step> {
        None
    }

    /// What stands in the way of a step, if anything does.
    fn lacks(&self, _step: &Step) -> Option<Lack> {
        None
    }
}

/// What comes of an event that was submitted.
#[derive(Default)]
pub enum Ruling {
    #[default]
    Proceed,
    /// The model is told this as well: with its prompt, or as a reason to go on when it has finished.
    Add(String),
    /// The tool that has started does what this step says instead.
    Replace(Step),
    /// The tool that has started may not run.
    Deny,
    /// The session lacks the tool that has started, for this reason.
    Unavailable(String),
    /// The program ends the turn here.
    Halt,
    /// The host wants what the fake cannot do, so the turn fails with this message.
    Fail(String),
}

impl Ruling {
    /// The first of the two that is not to proceed.
    pub fn or(self, other: Self) -> Self {
        if matches!(self, Self::Proceed) { other } else { self }
    }
}

pub enum Lack {
    /// The protocol cannot say it, for this reason. The turn fails.
    Protocol(String),
    /// The host has not said that it can take it. The turn fails too, and the journal has it as unavailable.
    Host(String),
    /// The real program has the tool, but not as the host has set it up. The model is told this, and goes on.
    Tool(String),
}

pub enum Event<'a> {
    /// A prompt has been taken in. It will start a turn or join one.
    Accepted(&'a Prompt),
    /// A prompt that may only join a turn found none.
    Refused(&'a Prompt),
    TurnStarted(&'a Trigger),
    /// A steer has joined the running turn.
    Joined(&'a Prompt),
    Said(&'a str),
    Thought(&'a str),
    /// The model wants a tool. [`Event::ToolEnded`] follows, unless the script abandons a permission request.
    ToolStarted(&'a Tool),
    /// The host must allow the tool first. Dropping `answer` denies it.
    Asked {
        tool: &'a Tool,
        answer: oneshot::Sender<Answer>,
    },
    /// The tool's question goes to the user. Dropping `answer` dismisses it.
    Questioned {
        tool: &'a Tool,
        answer: oneshot::Sender<Answer>,
    },
    /// What follows is the subagent's doing, until this tool ends.
    SubagentStarted(&'a Tool),
    /// A subagent in the background steps aside, and comes back. It ends while it is the one at work.
    SubagentPaused(&'a Tool),
    SubagentResumed(&'a Tool),
    SubagentEnded {
        tool: &'a Tool,
        end: &'a ToolEnd,
    },
    Compacted,
    /// The model's API was overloaded, and is tried again.
    Retrying,
    /// The host is to get a result with nothing in it, though the turn goes on.
    EmptyResult,
    /// The tokens of the reply that the model is writing, or is about to.
    Used(Usage),
    /// This percentage of the rate limit is used.
    NearLimit(u8),
    /// The stored session was deleted.
    Forgot,
    /// The session is to have another id from now on.
    NewId,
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
    /// The script has no more steps.
    Finished,
    TurnEnded(&'a TurnOutcome),
    /// A shell that was left running has ended, in a turn or between two.
    BackgroundEnded(&'a Finished),
    /// No turn runs, and none is about to.
    Idle,
}

impl Event<'_> {
    /// Whether it is the subagent's doing, if one is at work. The rest concern the session that started it.
    pub fn is_subagents(&self) -> bool {
        match self {
            Self::ToolEnded { tool, .. } => !matches!(tool.action, Action::Subagent { .. }),
            Self::Accepted(_) | Self::Refused(_) | Self::BackgroundEnded(_) | Self::TurnEnded(_) => false,
            Self::SubagentPaused(_) | Self::SubagentResumed(_) | Self::SubagentEnded { .. } => false,
            _ => true,
        }
    }
}

/// Why a turn started.
pub enum Trigger {
    Prompt(Prompt),
    /// Work in the background ended, and nobody sent anything.
    Wake(Vec<News>),
}

/// The end of a shell or of a subagent in the background, by the ids of its tool and of its shell.
pub struct News {
    pub tool: String,
    pub shell: Option<String>,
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

pub enum TurnOutcome {
    Completed,
    /// A cutting steer ended the turn, and starts the next.
    Steered,
    Interrupted,
    /// The script played `fail`.
    Failed(Failure),
    /// The script does not parse, or a step cannot be played.
    Error(String),
}

impl TurnOutcome {
    /// How a subagent's turn ended, given the end of the tool that started it.
    pub fn of_subagent(end: &ToolEnd) -> Self {
        match end {
            ToolEnd::Text(_) => Self::Completed,
            ToolEnd::Broken(cause) => Self::Error(cause.clone()),
            _ => Self::Interrupted,
        }
    }
}
