//! What the two builds do differently, and the rules that a test can break.

use clap::{Args, ValueEnum};

#[derive(Clone, Copy, Args)]
pub struct Rules {
    pub build: Build,
    /// Break one rule, to show that a check can fail.
    #[arg(long = "break", hide = true)]
    broken: Option<Rule>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Build {
    /// Agents' messages reset the clock, and background shells are not tracked.
    Before,
    /// Today's behaviour.
    After,
}

/// The first ten are the reasons for which a run starts. Each either continues the clock or resets it.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Rule {
    Notification,
    Completion,
    RestartContinuation,
    DrainedAgentMessage,
    ChildMessage,
    UserMessage,
    OutsideClient,
    UnrelatedSender,
    ResumedQueue,
    StartedRun,
    /// A run continues from the last run's anchor, not from its start.
    AnchorChain,
    /// A message names the thread that sent it.
    StoredSender,
    /// A steer's text reaches the provider.
    Steer,
    /// A restart supersedes the attempt and makes another.
    Restart,
    /// The shell row shows the active run's anchor.
    ShellRow,
    /// The thread's stream shows each run as it is stored.
    ThreadStream,
    /// The shell row lists background shells.
    BackgroundListing,
    /// The provider is told which background work a restart ended.
    RestartNote,
    /// A child's queued message outlives the child.
    QueuedChildMessage,
}

impl Rules {
    pub fn breaks(self, rule: Rule) -> bool {
        self.broken == Some(rule)
    }

    /// Whether a run that starts for this reason continues the clock.
    pub fn continues_clock(self, reason: Rule) -> bool {
        let continues = match reason {
            Rule::Notification | Rule::Completion | Rule::RestartContinuation => true,
            Rule::DrainedAgentMessage | Rule::ChildMessage => self.build == Build::After,
            _ => false,
        };
        continues != self.breaks(reason)
    }

    pub fn tracks_background_work(self) -> bool {
        self.build == Build::After
    }

    pub fn version(self) -> &'static str {
        match self.build {
            Build::Before => "before",
            Build::After => "after",
        }
    }
}
