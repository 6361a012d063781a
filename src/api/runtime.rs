//! The runtime on which the harness works.
//!
//! It is not the test's. `drop` has to wait until every process has gone, and a test's single thread cannot both
//! wait and run the sweep.

use std::sync::{Arc, OnceLock};

use harness::stage::{Stage, StageConfig};
use tokio::runtime::{self, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

use super::error::{Error, Result};

pub struct HarnessRuntime {
    handle: Handle,
    runtime: Option<Runtime>,
    stage: OnceLock<Arc<Stage>>,
}

impl HarnessRuntime {
    pub fn new() -> Result<Self> {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| Error::cannot("start a runtime", error))?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime), stage: OnceLock::new() })
    }

    /// Prepares the stage that `drop` will shut down.
    pub fn set_stage(&self, config: StageConfig) -> Result<Arc<Stage>> {
        let _context = self.handle.enter();
        let stage = Stage::new(config).map_err(Error)?;
        Ok(self.stage.get_or_init(|| stage).clone())
    }

    /// Does `work` on this runtime. A caller that gives up cancels it.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = harness::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let done = AbortOnDropHandle::new(self.handle.spawn(work)).await;
        done.map_err(|error| Error::cannot("finish the operation", error))?.map_err(Error)
    }
}

impl Drop for HarnessRuntime {
    fn drop(&mut self) {
        let (runtime, stage) = (self.runtime.take(), self.stage.take());
        // Tokio lets no async context block on a runtime or drop one, so a plain thread does both.
        let sweep = std::thread::spawn(move || Some(runtime?.block_on(stage?.shut_down())));
        // Shutting down fails only at clearing credentials from the home, which has gone with the processes.
        let _ = sweep.join();
    }
}
