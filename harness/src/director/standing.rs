//! Where each thread stands, for someone who chooses the next step.

use contracts::{Provider, t3::model::RunStatus};

use super::{Director, wait::Now};
use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub name: String,
    pub provider: Provider,
    /// Whether it is in a held turn, and waits for nothing else.
    pub can_act: bool,
    pub is_active: bool,
    pub is_shelved: bool,
    /// The thread that delegated to it.
    pub parent: Option<String>,
    pub has_request: bool,
    pub has_shell: bool,
    /// Whether T3 has made a thread beside it that has no name.
    pub has_stranger: bool,
    /// The name and the status of each of its runs that has a name.
    pub runs: Vec<(String, RunStatus)>,
}

impl Director {
    /// Oldest first.
    pub fn standings(&self) -> Result<Vec<Standing>> {
        let standing = |thread: super::names::Thread| {
            self.now(&thread, |now: Now| {
                let named = now.thread.names.iter().filter_map(|name| now.history.run(name).ok());
                let own = named.filter(|named| named.joined.is_none());
                Standing {
                    name: thread.name.clone(),
                    provider: thread.provider,
                    can_act: now.held_run().is_some() && now.agent.held.is_some() && now.agent.stuck.is_none(),
                    is_active: now.thread.active().is_some(),
                    is_shelved: now.thread.is_shelved,
                    parent: now.history.run(&thread.name).ok().and_then(|first| first.from.clone()),
                    has_request: !now.thread.open_requests.is_empty()
                        && now.agent.is_asking
                        && now.agent.stuck.is_some(),
                    has_stranger: now.history.strangers().next().is_some(),
                    has_shell: now.agent.shells.iter().any(|shell| !shell.ended && shell.process.facts().is_some()),
                    runs: own.filter_map(|named| Some((named.name.clone(), now.thread.status(&named.run)?))).collect(),
                }
            })
        };
        self.threads().into_iter().map(standing).collect()
    }
}
