//! The steps of a scenario.

use contracts::Short;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::Expect;
use crate::director::verbs::{
    Answer, Delegate, Interrupt, OnGate, OnRun, OnThread, Play, Restart, SendMessage, Start, Wake,
};

/// One step of a scenario. It returns when its effect has been seen.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ScenarioStep")]
pub enum Step {
    /// Start a thread as the user, and hold its first turn.
    Start(Short<Start>),
    /// Send a message as the user, as another thread, or from outside.
    Send(SendMessage),
    /// Have a thread call `delegate_task`. The child is held.
    Delegate(Delegate),
    /// Play script steps in a held turn. It returns when they are over, or wait at a gate or for permission, or hang.
    Play(Play),
    /// Let the held turn play its prompt's script and end. A queued run that follows is held.
    Finish(Short<OnThread>),
    /// Finish every turn, those of queued runs too, until the thread is idle.
    Drain(Short<OnThread>),
    /// `thread.stop`: end the active run and hold the queue.
    Stop(Short<OnThread>),
    /// `run.interrupt`: end the active run and let the queue drain.
    Interrupt(Short<Interrupt>),
    /// `queue.resume`: lift the hold on the queue.
    Resume(Short<OnThread>),
    /// `queued-run.start`: start one queued run of a stopped thread.
    StartQueued(Short<OnRun>),
    /// Wait until a script is at the gate, and release it.
    Release(Short<OnGate>),
    /// Answer a permission request as the user.
    Answer(Answer),
    /// Send SIGTERM to the thread's newest living shell.
    EndShell(Short<OnThread>),
    /// Wait for a run that no step sent, such as a wake, and hold it. The row observes it as `arrived` or `never`.
    Wake(Short<Wake>),
    /// Wait until the thread has no active run.
    Idle(Short<OnThread>),
    /// Stop the server, and start it on the same port and home. It needs `needs: server`.
    Restart(Restart),
    /// Observe, then judge. The steps go on after a mismatch.
    Expect(Box<Expect>),
    /// Try these steps in every order, each time with fresh threads. A scenario has at most one such group.
    AnyOrder(#[schemars(with = "Vec<Step>")] Vec<Line>),
    /// Inside `any_order`: steps that keep their own order while the others fall between them.
    InOrder(#[schemars(with = "Vec<Step>")] Vec<Line>),
}

/// A step and where it stands in its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Spanned<Step>", into = "Step")]
pub struct Line {
    pub number: usize,
    pub step: Step,
}

impl From<Spanned<Step>> for Line {
    fn from(spanned: Spanned<Step>) -> Self {
        Self { number: spanned.referenced.line() as usize, step: spanned.value }
    }
}

impl From<Step> for Line {
    fn from(step: Step) -> Self {
        Self { number: 0, step }
    }
}

impl From<Line> for Step {
    fn from(line: Line) -> Self {
        line.step
    }
}

impl Line {
    /// This step, and then those inside it.
    pub fn with_inner(&self) -> Vec<&Self> {
        let inner = match &self.step {
            Step::AnyOrder(lines) | Step::InOrder(lines) => lines.as_slice(),
            _ => &[],
        };
        std::iter::once(self).chain(inner.iter().flat_map(Self::with_inner)).collect()
    }
}

impl Step {
    /// The step in a line, for people.
    pub fn summary(&self) -> String {
        fn brief(value: &Value) -> String {
            match value {
                Value::String(text) => text.clone(),
                Value::Array(items) => format!("[{}]", items.iter().map(brief).collect::<Vec<_>>().join(", ")),
                Value::Object(fields) => {
                    fields.iter().map(|(name, value)| format!("{name} {}", brief(value))).collect::<Vec<_>>().join(", ")
                }
                other => other.to_string(),
            }
        }
        let tree = serde_json::to_value(self).unwrap_or_default();
        let Some((verb, arguments)) = tree.as_object().and_then(|step| step.iter().next()) else { return brief(&tree) };
        let only = arguments.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        format!("{verb}: {:.200}", brief(only.unwrap_or(arguments)))
    }
}
