use std::{fmt::Display, time::Duration};

use contracts::t3::Refusal;

/// The result of a verb.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a verb did not have its effect.
#[derive(Clone, Debug, thiserror::Error)]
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
    },
    /// A wait reached its deadline.
    #[error("waited {} for {awaited}; saw {saw}", humantime::format_duration(*.after))]
    Expired {
        /// The fact that never came.
        awaited: String,
        /// How long the wait was.
        after: Duration,
        /// What was there instead.
        saw: String,
    },
    /// The verb does not fit the state of things: an unknown name, or a thread that is not in a held turn.
    #[error("{0}")]
    Invalid(String),
    /// The target did not start, or died.
    #[error("{0}")]
    Target(String),
    /// understudy itself could not do its work.
    #[error("{0}")]
    Harness(String),
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        Self::Refused { code, message }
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
