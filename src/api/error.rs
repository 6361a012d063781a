use std::fmt;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did not have its effect.
pub struct Error(pub(super) harness::Error);

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call does not fit: an unknown name, a bad script, a thread that is not held, or the wrong binary.
    Invalid,
    /// There is positive evidence that the target lacks the feature.
    Unsupported,
    /// The target understood and said no.
    Refused,
    /// A wait reached its deadline. The message says what was seen instead.
    Expired,
    /// The target did not start, or died.
    Target,
    /// understudy itself could not do its work.
    Harness,
    /// A check saw another value, or the target left out what was to be read.
    Mismatch,
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            harness::Error::Invalid(_) | harness::Error::Cut(_) | harness::Error::Script(_) => ErrorKind::Invalid,
            harness::Error::Unexpected(_) => ErrorKind::Mismatch,
            harness::Error::Unsupported(_) => ErrorKind::Unsupported,
            harness::Error::Refused { .. } => ErrorKind::Refused,
            harness::Error::Expired { .. } => ErrorKind::Expired,
            harness::Error::Target(_) => ErrorKind::Target,
            _ => ErrorKind::Harness,
        }
    }

    /// The code of a refusal, such as `thread_not_sendable`.
    pub fn code(&self) -> Option<&str> {
        if let harness::Error::Refused { code, .. } = &self.0 { Some(code) } else { None }
    }

    pub(super) fn invalid(message: String) -> Self {
        Self(harness::Error::Invalid(message))
    }

    pub(super) fn cannot(what: &str, cause: impl fmt::Display) -> Self {
        Self(harness::Error::Harness(format!("cannot {what}: {cause}")))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

// A failed test prints this form, and the end of a server's log is of no use with its line breaks escaped.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
