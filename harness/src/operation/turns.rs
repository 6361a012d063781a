//! The operations on a thread's turn and its queue.

use std::collections::BTreeMap;

use contracts::{Provider, hub::StepResult, script, t3::model::RunStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Arguments, Kind, Name, Problem, Traits, from_text, is_default};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Play {
    /// A thread in a held turn.
    pub thread: String,
    /// Script steps. Any text in a `call`'s arguments may be a `$name`: `$T` is the id of the thread T, `$K.task` the
    /// task id of the child K, and `$second.run` the id of the run named second.
    pub steps: Vec<script::Step>,
    /// Other steps for a thread that runs on one of these providers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub instead: BTreeMap<Provider, Vec<script::Step>>,
    /// Return at once, and let the steps play on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detach: bool,
}

impl Arguments for Play {
    fn names(&mut self) -> Vec<Name<'_>> {
        let calls = self.steps.iter_mut().chain(self.instead.values_mut().flatten()).flat_map(script::Step::calls);
        let arguments = calls.flat_map(|call| Name::in_fields(&mut call.args));
        [Name::Thread(&mut self.thread)].into_iter().chain(arguments).collect()
    }

    fn traits(&self) -> Traits<'_> {
        let steps = self.steps.iter().chain(self.instead.values().flatten()).collect();
        Traits { steps, is_detached: self.detach, ..Traits::default() }
    }
}

/// What came of steps played in a held turn.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Played {
    pub state: PlayState,
    /// One for each step that came to its end, unless the state is `playing`.
    pub results: Vec<StepResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlayState {
    /// Every step was played, and the turn is held again.
    Done,
    /// The steps play on: detached, at a gate, waiting for the user, or hung.
    Playing,
    /// The turn or the process ended, or a steer came, before the last step had.
    Cut,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interrupt {
    /// The thread's name or id.
    pub thread: String,
    /// Return once the target has accepted it, without waiting for the run to end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detach: bool,
    /// If the run does not end, force a stop, where the build can.
    #[serde(default, skip_serializing_if = "is_default")]
    pub or_force: bool,
}

from_text!(Interrupt.thread);

impl Arguments for Interrupt {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Thread(&mut self.thread)]
    }

    fn traits(&self) -> Traits<'_> {
        Traits { is_detached: self.detach, ..Traits::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnRun {
    /// The name that the run's message was given with `as`, or the run's id.
    pub run: String,
}

from_text!(OnRun.run);

impl Arguments for OnRun {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Run(&mut self.run)]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnGate {
    /// The name in the script's `gate` step.
    pub gate: String,
}

from_text!(OnGate.gate);

impl Arguments for OnGate {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The thread that asks.
    pub thread: String,
    /// Allow a permission request, or deny it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow: Option<bool>,
    /// With `allow`: for the rest of the session.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: bool,
    /// Or give this answer to a question.
    #[serde(default, skip_serializing_if = "is_default")]
    pub choose: Option<String>,
    /// Or leave plan mode, and start a run that implements the proposed plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub implement: bool,
    /// A new name for that run.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

impl Arguments for Answer {
    fn names(&mut self) -> Vec<Name<'_>> {
        let given = self.implement.then_some(Name::MayGive(&mut self.name, Kind::Run));
        [Name::Thread(&mut self.thread)].into_iter().chain(given).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        let answers = [self.allow.is_some(), self.choose.is_some(), self.implement].into_iter().filter(|is| *is);
        match answers.count() {
            1 if self.session && self.allow != Some(true) => Err(Problem::new("", "`session` goes with `allow: true`")),
            1 if self.name.is_some() && !self.implement => Err(Problem::new("", "`as` goes with `implement`")),
            1 => Ok(()),
            _ => Err(Problem::new("", "`answer` takes one of `allow`, `choose` and `implement`")),
        }
    }
}

/// A thread once nothing more is about to happen to it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Settled {
    /// The status of each of its runs, oldest first.
    pub statuses: Vec<RunStatus>,
    /// Whether a turn is now held.
    pub held: bool,
}

/// The effect has been seen.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Done {}
