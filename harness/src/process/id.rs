//! One process, for as long as it lives.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A process, told apart from a later one with the same pid by when it started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessId {
    pub pid: u32,
    pub(super) started: Option<u64>,
}

/// What the system says of a living process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessFacts {
    pub pid: u32,
    pub ppid: u32,
    pub state: char,
    pub cwd: String,
    pub command: String,
}
