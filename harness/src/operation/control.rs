//! The operations that control the server itself, and those that hold other operations.

use std::{num::NonZeroUsize, time::Duration};

use contracts::time::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Arguments, Effect, Kind, Name, Needs, Operation, Problem, Traits, from_text, is_default};
use crate::probe::{Commit, Counts};

/// A schema that held every step would be as long as all the others together.
type AnyStep = Map<String, Value>;

fn controlling() -> Traits<'static> {
    Traits { needs: Needs::Server, controls: true, ..Traits::default() }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Advance {
    /// How far. A row moves its clock by at most 28 days in all.
    pub by: String,
}

impl Advance {
    /// T3 ends a client's sign-in after 30 days.
    pub const MOST: Duration = Duration::from_secs(28 * 86_400);
    pub const TOO_FAR: &str = "a row moves its clock by at most 28 days in all";

    pub fn time(&self) -> Result<Duration, Problem> {
        let refuse = |why: String| Problem::new(&self.by, why);
        match Period::try_from(self.by.clone()).map_err(refuse)?.0 {
            time if time.as_millis() == 0 => Err(refuse("`advance` needs at least 1ms".into())),
            time if time > Self::MOST => Err(refuse(Self::TOO_FAR.into())),
            time => Ok(time),
        }
    }
}

from_text!(Advance.by);

impl Arguments for Advance {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }

    fn check(&self) -> Result<(), Problem> {
        self.time().map(drop)
    }

    fn traits(&self) -> Traits<'_> {
        controlling()
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Advanced {
    /// What the server's clock shows.
    pub now: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crash {
    /// One plain step. No later step can use a name that it gives.
    #[schemars(with = "AnyStep")]
    pub during: Box<Operation>,
    /// Die only at its nth commit. Without this a scenario tries each, and a session dies after the last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<NonZeroUsize>,
    /// Die just after the commit, and not just before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: bool,
    /// A new name for whether T3 had acknowledged the step.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

impl Arguments for Crash {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.name.iter().map(|name| Name::Gives(name, Kind::Value)).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        let is_plain = self.during.effect() != Effect::Looks && self.during.inner().is_empty();
        if !is_plain || matches!(*self.during, Operation::Restart(_)) || self.during.traits().is_detached {
            return Err(Problem::new(
                "during",
                "`during` takes one step that has T3 store something, and waits for it",
            ));
        }
        self.during.check()
    }

    fn traits(&self) -> Traits<'_> {
        controlling()
    }
}

/// The server has died, and is up again.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Crashed {
    pub acknowledged: bool,
    /// Those that the step came to.
    #[schemars(with = "Vec<AnyStep>")]
    pub commits: Vec<Commit>,
    /// The invariants that are now broken.
    pub broken: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repeat {
    /// It may come to 10,000 steps in all.
    pub times: NonZeroUsize,
    /// Plain steps that give no name.
    #[schemars(with = "Vec<AnyStep>")]
    pub steps: Vec<Operation>,
}

/// What holds of the steps in a `repeat` or a `measure`.
fn check_inner(word: &str, steps: &[Operation], is_barred: fn(&Operation) -> bool) -> Result<(), Problem> {
    if steps.is_empty() {
        return Err(Problem::new("", format!("`{word}` needs at least one step")));
    }
    if let Some(step) = steps.iter().flat_map(Operation::with_inner).find(|step| is_barred(step)) {
        return Err(Problem::new("", format!("`{}` cannot stand inside `{word}`", step.summary())));
    }
    steps.iter().try_for_each(Operation::check)
}

impl Arguments for Repeat {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }

    fn check(&self) -> Result<(), Problem> {
        check_inner("repeat", &self.steps, |step| matches!(step, Operation::Crash(_)) || step.is_an_upgrade())?;
        for mut step in self.steps.iter().flat_map(Operation::with_inner).cloned() {
            if let Some((name, _)) = step.names().iter().find_map(Name::given) {
                return Err(Problem::new(name, format!("`repeat` would give the name `{name}` more than once")));
            }
        }
        let count = Operation::Repeat(self.clone()).count(&|_| 1);
        match count > contracts::limits::STEPS as u128 {
            true => Err(Problem::new("", format!("this `repeat` comes to {count} steps, past the limit of 10,000"))),
            false => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    /// A new name for the counts.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Plain steps.
    #[schemars(with = "Vec<AnyStep>")]
    pub steps: Vec<Operation>,
}

impl Arguments for Measure {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.name.iter().map(|name| Name::Gives(name, Kind::Value)).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        use Operation::{Crash, Measure, Restart};
        check_inner("measure", &self.steps, |step| matches!(step, Crash(_) | Measure(_) | Restart(_)))
    }

    fn traits(&self) -> Traits<'_> {
        controlling()
    }
}

/// What one `measure` came to.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Measured {
    /// Its steps in a line.
    pub of: String,
    /// How many runs the longest thread had before them.
    pub runs: usize,
    #[serde(flatten)]
    pub counts: Counts,
}

impl Operation {
    /// The operations that it holds.
    pub fn inner(&self) -> &[Self] {
        match self {
            Self::Crash(crash) => std::slice::from_ref(&crash.during),
            Self::Repeat(Repeat { steps, .. }) | Self::Measure(Measure { steps, .. }) => steps,
            _ => &[],
        }
    }

    /// Itself, and those that it holds at any depth.
    pub fn with_inner(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.inner().iter().flat_map(Self::with_inner)).collect()
    }

    /// Itself, or else the innermost that it holds.
    pub fn innermost_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Crash(crash) => crash.during.innermost_mut(),
            Self::Repeat(Repeat { steps, .. }) | Self::Measure(Measure { steps, .. }) => {
                steps.iter_mut().flat_map(Self::innermost_mut).collect()
            }
            plain => vec![plain],
        }
    }

    /// The sum of `each` over the plain steps that it comes to.
    pub fn count(&self, each: &dyn Fn(&Self) -> u128) -> u128 {
        let once = self.inner().iter().map(|step| step.count(each)).reduce(u128::saturating_add);
        let times = if let Self::Repeat(repeat) = self { repeat.times.get() } else { 1 };
        once.map_or_else(|| each(self), |once| once.saturating_mul(times as u128))
    }

    pub fn is_an_upgrade(&self) -> bool {
        matches!(self, Self::Restart(restart) if restart.upgrade)
    }
}
