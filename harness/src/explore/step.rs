//! A step of a walk.

use super::kind::Move;
use crate::{
    operation::{Kind, Name, Needs, Operation},
    scenario::{Line, Scenario, Step},
};

/// An operation, and the move that it came from.
#[derive(Clone, Debug)]
pub struct Action {
    pub kind: Move,
    pub operation: Operation,
    /// The threads that it is about, and then one that it makes.
    pub threads: Vec<String>,
    /// No other action of its walk has this number.
    pub serial: usize,
}

impl Action {
    pub fn new(kind: Move, mut operation: Operation, serial: usize) -> Self {
        let thread = |name: Name| match (&name, name.given()) {
            (Name::Thread(thread), _) => Some(thread.to_string()),
            (_, Some((given, Kind::Thread | Kind::Fork))) => Some(given.to_owned()),
            _ => None,
        };
        let threads = operation.innermost_mut().into_iter().flat_map(Operation::names).filter_map(thread).collect();
        let kind = match &operation {
            Operation::Start(start) if start.plan => Move::StartInPlan,
            Operation::Start(start) if start.worktree => Move::StartInWorktree,
            Operation::Start(_) => Move::Start,
            _ => kind,
        };
        // A raw call names its threads in its arguments.
        let mut threads: Vec<String> = threads;
        if matches!(kind, Move::Declared(_)) {
            let mentioned = |name: Name| {
                if let Name::Json(text) = name { Some(text.as_str()?.strip_prefix('$')?.to_owned()) } else { None }
            };
            threads.extend(
                operation
                    .names()
                    .into_iter()
                    .filter_map(mentioned)
                    .filter(|name| name.starts_with(['T', 'K', 'F']) && !name.contains('.')),
            );
        }
        Self { kind, operation, threads, serial }
    }

    /// Two orders to one agent would race in understudy, and not in T3.
    pub fn can_race(&self, other: &Self) -> bool {
        let is_plain = |kind: Move| {
            !kind.needs_a_server()
                && !matches!(
                    kind,
                    Move::Turns | Move::Adopt | Move::Disconnect | Move::Reconnect | Move::Drain | Move::Declared(_)
                )
        };
        is_plain(self.kind) && is_plain(other.kind) && (self.agent().is_none() || self.agent() != other.agent())
    }

    /// The thread whose agent it gives an order to.
    fn agent(&self) -> Option<&String> {
        match &self.operation {
            Operation::Send(send) => send.from.as_ref(),
            Operation::Play(_)
            | Operation::Finish(_)
            | Operation::Drain(_)
            | Operation::Delegate(_)
            | Operation::Call(_) => self.threads.first(),
            _ => None,
        }
    }
}

/// One action, or several in flight together.
#[derive(Clone, Debug)]
pub struct WalkStep {
    pub actions: Vec<Action>,
}

impl From<Action> for WalkStep {
    fn from(action: Action) -> Self {
        Self { actions: vec![action] }
    }
}

impl WalkStep {
    pub fn threads(&self) -> impl Iterator<Item = &String> {
        self.actions.iter().flat_map(|action| &action.threads)
    }

    pub fn has(&self, is_such: impl Fn(Move) -> bool) -> bool {
        self.actions.iter().any(|action| is_such(action.kind))
    }

    pub fn summary(&self) -> String {
        Vec::from_iter(self.actions.iter().map(|action| action.operation.summary())).join(", ")
    }
}

pub fn actions(steps: &[WalkStep]) -> impl DoubleEndedIterator<Item = &Action> + Clone {
    steps.iter().flat_map(|step| &step.actions)
}

/// The steps of a row without its checks, if a walk can take them as they are and go on.
pub fn of_row(scenario: &Scenario) -> Option<Vec<WalkStep>> {
    let action = |(line, serial): (&Line, usize)| {
        let Step::Do(operation) = &line.step else { return Some(None) };
        let kind = match operation {
            _ if operation.traits().is_detached => return Some(None),
            Operation::Expect(_) | Operation::Observe(_) | Operation::Show(_) => return None,
            Operation::Send(_) => Move::Send,
            Operation::Finish(_) => Move::Finish,
            Operation::Let(_) => Move::Reading,
            _ => Move::Written,
        };
        Some(Some(Action::new(kind, operation.clone(), serial).into()))
    };
    let steps = scenario.steps.iter().zip(1..).filter_map(action).collect::<Option<Vec<_>>>()?;
    (scenario.all_needs(None) < Needs::Server && scenario.attachments().next().is_none() && is_valid(&steps))
        .then_some(steps)
}

/// Whether each name in a walk is given before it is used.
pub fn is_valid(steps: &[WalkStep]) -> bool {
    Scenario::of("walk", actions(steps).map(|action| Step::Do(action.operation.clone()).into()).collect()).is_valid()
}
