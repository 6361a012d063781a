//! Reading all that can be seen of a thread, for a comparison.

use std::{path::PathBuf, time::Duration};

use contracts::t3::model::ThreadId;

use super::Director;
use crate::{
    Error, Result,
    driver::records::{Projection, Run, ShellRow},
    polling::Polling,
};

/// T3 holds the sidebar's updates back for a moment, to merge them. After this long the row is asked for.
const SIDEBAR_PATIENCE: Duration = Duration::from_secs(2);

pub struct ThreadSight {
    /// Or T3's refusal to give it, as for a deleted thread.
    pub projection: Result<Projection, String>,
    /// The row that a connected client's sidebar has.
    pub shell: Option<ShellRow>,
    /// Its runs as its stream gave them, oldest first. Only a named thread has a stream.
    pub streamed_runs: Vec<Option<Run>>,
    pub folder: Option<PathBuf>,
}

impl Director {
    /// It logs nothing.
    pub async fn sight(&self, id: &ThreadId) -> Result<ThreadSight> {
        let (server, streams) = (self.stage.server()?, &self.stage.streams);
        let (last_event, last_shown, runs) = self.history(|history| {
            let thread = history.state(id);
            let runs =
                thread.filter(|thread| thread.name.is_some()).into_iter().flat_map(|thread| thread.runs().keys());
            let last_event = thread.and_then(|thread| thread.events.last()).map_or(0, |event| event.sequence);
            (last_event, thread.map_or(0, |thread| thread.sequence), Vec::from_iter(runs.cloned()))
        });
        let projection = match self.stage.call("the projection", server.client.projection(id)).await {
            Err(Error::Refused { code, .. }) => Err(code),
            projection => Ok(projection?),
        };
        let mut polling = Polling::every(5);
        let shell = loop {
            match streams.sidebar(id, last_event).filter(|_| streams.has_delivered(id, last_shown)) {
                Some(row) => break row,
                None if polling.again_within(SIDEBAR_PATIENCE).await => {}
                None => break self.stage.call("the shell row", server.client.fresh_shell_row(id)).await?,
            }
        };
        let folder = projection.as_ref().ok().and_then(|projection| self.thread_folder(projection).ok());
        let streamed_runs = runs.iter().map(|run| streams.run(id, run).run).collect();
        Ok(ThreadSight { projection, shell, streamed_runs, folder })
    }
}
