//! The way back to a provider process.

use contracts::{Provider, hub::Instruction};
use tokio::sync::mpsc;

use crate::process::ProcessId;

/// A connected provider process.
#[derive(Clone, Debug)]
pub struct Peer {
    pub provider: Provider,
    pub process: ProcessId,
    pub(super) outbox: mpsc::UnboundedSender<String>,
}

impl PartialEq for Peer {
    fn eq(&self, other: &Self) -> bool {
        self.outbox.same_channel(&other.outbox)
    }
}

impl Peer {
    /// If the process has gone, its agent hears of that by itself.
    pub fn send(&self, instruction: &Instruction) {
        if let Ok(line) = serde_json::to_string(instruction) {
            let _ = self.outbox.send(line);
        }
    }
}
