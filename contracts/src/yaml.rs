//! The one reader of scripts, rules and scenarios. It enforces the limits and words the errors.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter, budget::BudgetBreach};

use crate::limits;

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Mistake {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

impl Mistake {
    pub fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line: line.max(1), message: message.into() }
    }
}

/// The version of the rules and scenario formats. A file from a later release is refused as such.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u32", into = "u32")]
#[schemars(inline, extend("enum" = [1]))]
pub struct Format;

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == 1 {
            Ok(Self)
        } else {
            Err(format!("this file has format {version}; this release reads format 1"))
        }
    }
}

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        1
    }
}

/// Refuses more steps than the limit.
pub fn check_steps(count: usize) -> Result<(), Mistake> {
    if count > limits::STEPS {
        return Err(Mistake::new(1, format!("{count} steps are more than the limit of 10,000 steps")));
    }
    Ok(())
}

const TOO_DEEP: &str = "nested deeper than the limit of 32 levels";
const TOO_LARGE: &str = "larger than the limit of 1 MiB";

/// Reads a file as text, without reading far past the size limit.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(io::Error::other(TOO_LARGE));
    }
    io::read_to_string(bytes.as_slice())
}

/// Parses one YAML document.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    if text.len() > limits::FILE_BYTES {
        return Err(Mistake::new(1, TOO_LARGE));
    }
    let options = serde_saphyr::options! {
        // A thread may well be called N or Y.
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: limits::DEPTH,
            max_nodes: 50 * limits::STEPS,
            max_total_scalar_bytes: 16 * limits::FILE_BYTES,
            // Many aliases of one anchor are fine as long as their expansion is within the budget.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        Mistake::new(error.location().map_or(1, |location| location.line() as usize), describe(&error))
    })
}

fn describe(error: &Error) -> String {
    match error {
        Error::AliasError { error, .. } => describe(error),
        Error::SerdeUnknownVariant { variant, expected, .. } => unknown("name", variant, expected.iter().copied()),
        Error::SerdeUnknownField { field, expected, .. } => unknown("field", field, expected.iter().copied()),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => TOO_DEEP.into(),
        // The scanner reads ahead through brackets, so there it meets its own limit first.
        Error::ExternalMessage { .. } if error.to_string().contains("recursion limit") => TOO_DEEP.into(),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } | Error::AliasExpansionLimitExceeded { .. } => {
            "once its aliases are expanded, this holds more than the limit of 10,000 steps has room for".into()
        }
        other => UserMessageFormatter.format_message(other).into_owned(),
    }
}

/// The one of the `known` names that is most like `name`.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = format!("{name:.80}").to_lowercase();
    known.into_iter().min_by_key(|other| strsim::damerau_levenshtein(&name, &other.to_lowercase()))
}

/// The message for a name that is not among the `known` ones, with the nearest of them.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let name: String = name.chars().take(80).collect();
    match nearest(&name, known.iter().copied()) {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`? (valid: {})", known.join(", ")),
        None => format!("unknown {what} `{name}`; there is none yet"),
    }
}
