use std::{fmt::Display, time::Duration};

use contracts::{t3::Refusal, time::Period};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::verdict::Verdict;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did not have its effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Error {
    /// There is positive evidence that the target lacks the feature.
    #[error("{0}")]
    Unsupported(String),
    /// The target understood and said no.
    #[error("the target refused: {code}: {message}")]
    Refused {
        /// The target's own code.
        code: String,
        /// The target's own words.
        message: String,
        /// What the target says of itself that explains the refusal as a missing feature.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lacking: Option<String>,
    },
    /// The target did what no sound one does, such as leaving out a field or losing a run.
    #[error("{0}")]
    Unexpected(String),
    /// A wait reached its deadline.
    #[error("waited {} for {awaited}; saw {saw}", String::from(*.after))]
    Expired {
        /// The fact that never came.
        awaited: String,
        /// How long the wait was.
        after: Period,
        /// What was there instead.
        saw: String,
    },
    /// The operation does not fit the state of things: an unknown name, or a thread that is not in a held turn.
    #[error("{0}")]
    Invalid(String),
    /// A call was made, and its turn ended or its permission was denied before it was answered.
    #[error("{0}")]
    Cut(String),
    /// A script could not be played, so what follows says nothing about the target.
    #[error("{0}")]
    Script(String),
    /// The target did not start, or died.
    #[error("{0}")]
    Target(String),
    /// understudy itself could not do its work.
    #[error("{0}")]
    Harness(String),
    /// Its caller gave up on it.
    #[error("it was cancelled")]
    Cancelled,
}

impl Error {
    /// The code of a refusal in which T3 took a command, and then gave up its work.
    pub const GAVE_UP: &str = "effect_failed";
    /// The code of one in which T3 took a message, and stored no run for it.
    pub const NO_RUN: &str = "no_run";
    /// The code of one in which a new thread's run ended before its provider had it.
    pub const RUN_ENDED: &str = "run_ended";

    pub fn refused(code: &str, message: impl Into<String>) -> Self {
        Self::Refused { code: code.to_owned(), message: message.into(), lacking: None }
    }

    pub fn expired(awaited: impl Into<String>, after: Duration, saw: impl Into<String>) -> Self {
        Self::Expired { awaited: awaited.into(), after: Period(after), saw: saw.into() }
    }

    /// What came of an operation, as a value for an expression.
    pub fn outcome(error: Option<&Self>) -> Value {
        match error {
            None => json!({"outcome": "done", "refusal": null}),
            Some(Self::Refused { code, message, .. }) => {
                json!({"outcome": "refused", "refusal": format!("{code}: {message}")})
            }
            Some(Self::Expired { .. }) => json!({"outcome": "expired", "refusal": null}),
            Some(_) => json!({"outcome": "impossible", "refusal": null}),
        }
    }

    /// What it makes of a row.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Unsupported(_) | Self::Refused { lacking: Some(_), .. } => Verdict::Unsupported,
            Self::Refused { .. } | Self::Unexpected(_) | Self::Expired { .. } => Verdict::Fail,
            Self::Invalid(_) | Self::Cut(_) | Self::Cancelled => Verdict::Fail,
            Self::Script(_) | Self::Target(_) | Self::Harness(_) => Verdict::Error,
        }
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        Self::refused(&code, message)
    }
}

pub(crate) trait Context<T> {
    /// Turns any error into a harness error that says what could not be done.
    fn cannot(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn cannot(self, what: impl Display) -> Result<T> {
        self.map_err(|error| Error::Harness(format!("cannot {what}: {error}")))
    }
}
