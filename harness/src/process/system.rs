//! All that systems do in different ways, behind one interface.

use super::{ProcessFacts, ProcessId};

pub(super) trait System: Sync {
    /// Makes this process the parent of its descendants' orphans. Returns whether the system can.
    fn adopt_orphans(&self) -> nix::Result<bool>;

    /// Each living process, with its parent's pid.
    fn processes(&self) -> Vec<(ProcessId, u32)>;

    /// The living processes that were started with this `NAME=value` in their environment.
    fn with_variable(&self, variable: &str) -> Vec<ProcessId>;

    /// When a process started, on the system's own clock.
    fn started(&self, pid: u32) -> Option<u64>;

    /// What tells that clock from its earlier runs.
    fn epoch(&self) -> Option<String>;

    /// When a living process started, and what it is. A zombie has gone.
    fn facts(&self, pid: u32) -> Option<(u64, ProcessFacts)>;

    fn is_short_of_descriptors(&self, pid: u32) -> bool;

    /// Whether a server can bind a port that another socket has bound without listening.
    fn shares_ports(&self) -> bool;
}
