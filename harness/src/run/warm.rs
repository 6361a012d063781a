//! A shared server that outlives a run, for the next one to use.

use std::{collections::BTreeSet, sync::Arc};

use contracts::Provider;

use crate::{
    Result,
    stage::{Stage, Target},
};

#[derive(Default)]
pub struct Warm(std::sync::Mutex<Option<Arc<Stage>>>);

impl Warm {
    /// The server, if it is up, has these fakes and watches the same lines. Any other is shut down.
    pub(super) async fn take(&self, providers: &BTreeSet<Provider>, target: &Target) -> Result<Option<Arc<Stage>>> {
        let fits = |stage: &mut Arc<Stage>| {
            stage.is_up()
                && stage.config.target.watch == target.watch
                && providers.iter().all(|one| stage.config.providers.contains(one))
        };
        let fitting = contracts::lock(&self.0).take_if(fits);
        self.close().await.map(|()| fitting)
    }

    pub(super) fn put(&self, stage: Arc<Stage>) {
        *contracts::lock(&self.0) = Some(stage);
    }

    pub(super) fn home(&self) -> Option<std::path::PathBuf> {
        contracts::lock(&self.0).as_ref().map(|stage| stage.home().to_owned())
    }

    /// Returns once no process of it is left.
    pub async fn close(&self) -> Result<()> {
        let Some(stage) = contracts::lock(&self.0).take() else { return Ok(()) };
        stage.shut_down().await
    }
}
