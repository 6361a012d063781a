//! Starting and ending processes.
//!
//! ```text
//! runner ── pipe ──► keeper ──► server ──► fake providers ──► shells
//! ```
//!
//! The fakes orphan their shells as the real programs do, and a row may be about a process that survives. So nothing
//! is swept until the keeper's pipe closes, which it also does when the runner is killed.

mod handle;
mod id;
mod keeper;
#[cfg(target_os = "linux")]
mod linux;
mod living;
mod native;
mod portable;
mod strays;
mod system;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use self::{
    handle::{Child, Keeper},
    native::{is_short_of_descriptors, shares_ports},
};
pub use self::{
    id::{ProcessFacts, ProcessId},
    keeper::keep,
};

/// The hidden subcommand by which the binary calls [`keep`].
pub const KEEPER_COMMAND: &str = "__keep";

/// A program to start, with nothing inherited.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    /// All of its standard input. It must fit in a pipe.
    pub input: String,
    /// The file to which both of its output streams are appended.
    pub log: PathBuf,
}

/// What the keeper says of a child.
#[derive(Serialize, Deserialize)]
enum Notice {
    Started(u64, u32),
    Ended(Ended),
}

#[derive(Serialize, Deserialize)]
enum Request {
    Start(u64, Launch),
    Signal(u64, i32),
}

/// The keeper's word that a child has ended, or never started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ended {
    child: u64,
    pub success: bool,
    pub how: String,
}
