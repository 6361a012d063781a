//! The steps of a scenario: the operations, and the steps that hold others.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use crate::{history::Place, operation::*};

/// A step and where it stands in its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Spanned<Written>", into = "Written")]
pub struct Line {
    pub number: usize,
    pub step: Step,
}

#[derive(Clone, Debug)]
pub enum Step {
    Do(Operation),
    Try(Box<Try>),
    Together(Vec<Line>),
    AnyOrder(Vec<Line>),
    InOrder(Vec<Line>),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Try {
    /// The step.
    #[schemars(with = "Written")]
    pub step: Line,
    /// The target must refuse it, with these words in its reason: its message, or a code such as `thread_not_found`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    /// Whatever the target makes of it will do, as for the loser of a race. So will a script's call that is refused
    /// meanwhile, or its shell that fails. The row remarks on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tolerate: bool,
    /// A new name for what came of it: `outcome` is `done`, `refused`, `expired` or `impossible`, and `refusal` has
    /// the target's words.
    #[serde(default, rename = "as", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

macro_rules! written {
    ($($(#[doc = $doc:literal])* $variant:ident($arguments:ty) as $step:literal = $method:ident -> $reply:ty, $tool:literal, $effect:ident;)*) => {
        /// One step of a scenario. It returns when its effect has been seen.
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[schemars(rename = "ScenarioStep")]
        pub enum Written {
            $($(#[doc = $doc])* #[serde(rename = $step)] $variant($arguments),)*
            /// The steps so far ran on the older build, and the target now takes over its home. It is short for
            /// `restart: {upgrade: true}`.
            Upgrade,
            /// Take a step, and go on whatever comes of it. A failure still fails the row, unless it is `refused` as wanted
            /// or tolerated.
            Try(Box<Try>),
            /// Have these steps in flight at once, and go on when all have ended.
            Together(#[schemars(with = "Vec<Written>")] Vec<Line>),
            /// Try these steps in every order, each time with fresh threads. A scenario has at most one such group.
            AnyOrder(#[schemars(with = "Vec<Written>")] Vec<Line>),
            /// Inside `any_order`: steps that keep their own order while the others fall between them.
            InOrder(#[schemars(with = "Vec<Written>")] Vec<Line>),
        }

        impl From<Spanned<Written>> for Line {
            fn from(spanned: Spanned<Written>) -> Self {
                let step = match spanned.value {
                    $(Written::$variant(arguments) => Step::Do(Operation::$variant(arguments)),)*
                    Written::Upgrade => Step::Do(Operation::Restart(Restart { upgrade: true, ..Restart::default() })),
                    Written::Try(attempt) => Step::Try(attempt),
                    Written::Together(lines) => Step::Together(lines),
                    Written::AnyOrder(lines) => Step::AnyOrder(lines),
                    Written::InOrder(lines) => Step::InOrder(lines),
                };
                Self { number: spanned.referenced.line() as usize, step }
            }
        }

        impl From<Line> for Written {
            fn from(line: Line) -> Self {
                match line.step {
                    $(Step::Do(Operation::$variant(arguments)) => Self::$variant(arguments),)*
                    Step::Try(attempt) => Self::Try(attempt),
                    Step::Together(lines) => Self::Together(lines),
                    Step::AnyOrder(lines) => Self::AnyOrder(lines),
                    Step::InOrder(lines) => Self::InOrder(lines),
                }
            }
        }
    };
}

crate::operations!(written);

impl From<Step> for Line {
    fn from(step: Step) -> Self {
        Self { number: 0, step }
    }
}

impl Line {
    /// The operation that it is, or those inside it.
    pub fn operations(&self) -> Vec<&Operation> {
        match &self.step {
            Step::Do(operation) => vec![operation],
            Step::Try(attempt) => attempt.step.operations(),
            Step::Together(lines) | Step::AnyOrder(lines) | Step::InOrder(lines) => {
                lines.iter().flat_map(Self::operations).collect()
            }
        }
    }

    /// The plain ones to change, each after its line's number.
    pub fn operations_mut(&mut self) -> Vec<(usize, &mut Operation)> {
        match &mut self.step {
            Step::Do(operation) => operation.innermost_mut().into_iter().map(|one| (self.number, one)).collect(),
            Step::Try(attempt) => attempt.step.operations_mut(),
            Step::Together(lines) | Step::AnyOrder(lines) | Step::InOrder(lines) => {
                lines.iter_mut().flat_map(Self::operations_mut).collect()
            }
        }
    }

    /// The operations that it has in flight at once, each with what is wanted of it.
    pub fn placed(&self) -> Vec<(Operation, Place)> {
        let (refused, is_tolerated, name) = match &self.step {
            Step::Together(lines) => return lines.iter().flat_map(Self::placed).collect(),
            Step::Try(attempt) => (attempt.refused.clone(), attempt.tolerate, attempt.name.clone()),
            _ => (None, false, None),
        };
        let place = Place { line: Some(self.number), refused, is_tolerated, name, ..Place::default() };
        self.operations().into_iter().map(|operation| (operation.clone(), place.clone())).collect()
    }

    /// For each of those, whether the row goes on if it fails.
    pub fn goes_on(&self) -> Vec<bool> {
        match &self.step {
            Step::Together(lines) => lines.iter().flat_map(Self::goes_on).collect(),
            step => vec![matches!(step, Step::Try(_))],
        }
    }

    /// The step in a line, for people.
    pub fn summary(&self) -> String {
        self.operations().into_iter().map(Operation::summary).collect::<Vec<_>>().join(", ")
    }
}
