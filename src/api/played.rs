use contracts::hub::StepResult;
use harness::operation;

/// What came of a script played in a held turn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Played {
    /// How far it got.
    pub state: PlayState,
    /// One for each step that came to its end. There are none while it is [`PlayState::Playing`].
    pub outputs: Vec<Output>,
}

/// How far a script got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlayState {
    /// Every step was played, and the turn is held again.
    Done,
    /// It is at a gate, waiting for permission, or hung.
    Playing,
    /// The turn or the process ended, or a steer came, before the last step had ended.
    Cut,
}

/// What came of one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// A shell's output or a tool's text. Other steps have none.
    pub text: String,
    /// Whether a shell exited with a code other than 0, a tool's reply had `isError`, or permission was denied.
    pub failed: bool,
}

impl Played {
    pub(super) fn new(played: operation::Played) -> Self {
        let state = match played.state {
            operation::PlayState::Done => PlayState::Done,
            operation::PlayState::Playing => PlayState::Playing,
            operation::PlayState::Cut => PlayState::Cut,
        };
        Self { state, outputs: played.results.into_iter().map(Output::new).collect() }
    }
}

impl Output {
    fn new(result: StepResult) -> Self {
        let (text, failed) = match result {
            StepResult::Done => (String::new(), false),
            StepResult::Shell { output, exit_code, .. } => (output, exit_code.is_some_and(|code| code != 0)),
            StepResult::Permission { allowed } => (String::new(), !allowed),
            StepResult::Call(reply) => (reply.text(), reply.is_error),
            StepResult::Output { text, is_error } => (text, is_error),
            StepResult::Answer { choice } => (choice.clone().unwrap_or_default(), choice.is_none()),
            StepResult::Unavailable { reason } => (reason, true),
        };
        Self { text, failed }
    }
}
