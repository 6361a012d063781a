//! Waiting for T3 to store what a fake has done. A store that batches its writes answers reads while it still holds them,
//! so there only the record itself shows it. A store keeps their order, so the last one stands for all before it.

use std::{collections::HashSet, time::Duration};

use contracts::script::Step;

use super::{Director, names::Thread};
use crate::{Result, driver::Feature, polling::Polling};

/// A build need not store all that a fake does, and a fault may keep it from that. Then a check is to say so.
const PATIENCE: Duration = Duration::from_secs(2);

/// What T3 is to have of some steps.
pub struct Traces {
    /// How many events the thread had before them.
    since: usize,
    tools: usize,
    said: Option<String>,
}

impl Director {
    /// Call it before the steps are played.
    pub(super) fn traces_of(&self, thread: &Thread, steps: &[Step]) -> Result<Traces> {
        let is_a_tool = |step: &&Step| match step {
            Step::Shell(shell) => !shell.background,
            step => matches!(step, Step::Edit(_) | Step::Read(_) | Step::Search(_) | Step::Call(_)),
        };
        let tools = steps.iter().filter(is_a_tool).count();
        let said = steps
            .iter()
            .rev()
            .find_map(|step| if let Step::Say(text) = step { Some(text.trim().to_owned()) } else { None });
        Ok(Traces { since: self.now(thread, |now| now.thread.events.len())?, tools, said })
    }

    /// Call it once they have all been played.
    pub(super) async fn await_traces(&self, thread: &Thread, Traces { since, tools, said }: Traces) -> Result<()> {
        let are_stored = || {
            self.now(thread, |now| {
                let events = || now.thread.events.iter().skip(since);
                let ended = events()
                    .filter_map(|event| event.item().ok()?)
                    .filter(|item| !item.is_open && item.class() == "tool");
                HashSet::<String>::from_iter(ended.map(|item| item.id)).len() >= tools
                    && said.as_ref().is_none_or(|said| events().any(|event| event.has_text(said)))
            })
        };
        let (has_items, mut polling) = (self.require(Feature::TurnItems).is_ok(), Polling::every(20));
        while has_items && !are_stored()? && polling.again_within(PATIENCE).await {}
        Ok(())
    }
}
