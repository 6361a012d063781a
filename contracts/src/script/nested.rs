//! The steps that hold other steps, and which of those each may hold.

use std::num::NonZeroU8;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::Step;
use crate::pattern::Pattern;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subagent {
    /// Its prompt.
    pub task: String,
    /// Its script. The last `say` is its report.
    #[serde(deserialize_with = "delegated")]
    pub steps: Vec<Step>,
    /// Go on at its first pause. It may outlive the turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
}

impl Subagent {
    pub fn report(&self) -> String {
        self.steps
            .iter()
            .rev()
            .find_map(|step| if let Step::Say(text) = step { Some(text.clone()) } else { None })
            .unwrap_or_default()
    }
}

fn delegated<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<Step>, D::Error> {
    #[derive(Deserialize)]
    #[serde(try_from = "Step")]
    struct Checked(Step);

    impl TryFrom<Step> for Checked {
        type Error = String;

        fn try_from(step: Step) -> Result<Self, String> {
            let what = match &step {
                Step::Shell(shell) if shell.background => "a background `shell`".to_owned(),
                Step::Ask(ask) if ask.abandon => "an abandoned `ask`".to_owned(),
                Step::Todo(_)
                | Step::Plan(_)
                | Step::Question(_)
                | Step::Subagent(_)
                | Step::Compact
                | Step::Usage(_)
                | Step::RateLimit(_)
                | Step::Retry
                | Step::EmptyResult
                | Step::NewId
                | Step::Disown
                | Step::Fail(_) => format!("`{}`", step.name()),
                _ => return Ok(Self(step)),
            };
            Err(format!("a subagent cannot play {what}; put it in the script around the subagent"))
        }
    }

    Ok(Vec::<Checked>::deserialize(field)?.into_iter().map(|checked| checked.0).collect())
}

/// Steps for a process that has yet to start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NextProcess {
    /// A regular expression, sought in its arguments. Without it, the next to take up this session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub when: Option<Pattern>,
    /// How many processes play them. The default is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<NonZeroU8>,
    /// What it plays.
    #[serde(deserialize_with = "at_the_start")]
    pub steps: Vec<Step>,
}

pub(crate) fn at_the_start<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<Step>, D::Error> {
    only(field, "at the start of a process", Step::needs_no_session)
}

pub(crate) fn between_turns<'de, D: Deserializer<'de>>(field: D) -> Result<Vec<Step>, D::Error> {
    only(field, "between turns", |step| {
        step.needs_no_session() || matches!(step, Step::Forget | Step::NewId | Step::Disown)
    })
}

fn only<'de, D: Deserializer<'de>>(field: D, when: &str, fits: fn(&Step) -> bool) -> Result<Vec<Step>, D::Error> {
    let steps = Vec::<Step>::deserialize(field)?;
    match steps.iter().find(|step| !fits(step)) {
        Some(step) => Err(D::Error::custom(format!("`{}` cannot be played {when}", step.name()))),
        None => Ok(steps),
    }
}
