//! The probe in a stage's server, across its restarts.

use std::path::PathBuf;

use contracts::lock;
use serde::de::DeserializeOwned;

use super::Stage;
use crate::{
    Error, Result,
    error::Context,
    probe::{Commit, Probe, Reading, Request, Seen},
};

#[derive(Default)]
pub struct Probing {
    probe: tokio::sync::Mutex<Option<Probe>>,
    /// Its `in_steps` are those that nobody has taken yet.
    seen: std::sync::Mutex<Seen>,
}

impl Stage {
    fn probe_folder(&self) -> PathBuf {
        self.home.scratch.join("probe")
    }

    /// The variable that loads the probe, if the target has lines to watch or is to be controlled.
    pub(super) fn install_probe(&self) -> Result<Option<(String, String)>> {
        let (watch, clock) = (&self.home.tenant().target.watch, self.home.clock.as_deref());
        let install = || Probe::install(&self.probe_folder(), watch, clock);
        (clock.is_some() || !watch.files.is_empty()).then(install).transpose().cannot("write the probe")
    }

    /// Has the probe do something for the step with this name.
    pub(crate) async fn control<T: DeserializeOwned>(&self, step: &str, request: Request) -> Result<T> {
        let mut probe = self.probing.probe.lock().await;
        let lacking =
            || Error::Unsupported(format!("`{step}` needs the probe, which only a checkout's server can load"));
        let probe = probe.as_mut().filter(|_| self.home.clock.is_some()).ok_or_else(lacking)?;
        let answer = async {
            probe.ask(request).await.ok_or_else(|| Error::Target(format!("the target went away during `{step}`")))
        };
        self.call("the probe", answer).await
    }

    /// Those that the probe has counted, since the server's start. The server need not be alive.
    pub(crate) fn commits(&self) -> Vec<Commit> {
        Commit::all_in(&self.probe_folder())
    }

    pub(crate) fn has_crashed(&self) -> bool {
        self.commits().iter().any(|commit| commit.is_fatal)
    }

    /// Call it once the server is up. What only a later start runs, such as recovery, is a step's doing.
    pub(super) async fn meet_probe(&self) {
        *self.probing.probe.lock().await = Probe::connect(&self.probe_folder()).await;
        let Some(Reading { points, files }) = self.read_probe().await else { return };
        let mut seen = lock(&self.probing.seen);
        let (at_start, in_steps) = if seen.is_measured {
            (Default::default(), &points - &seen.at_start)
        } else {
            (points, Default::default())
        };
        seen.add(Seen { is_measured: true, has_pages: false, files, at_start, in_steps });
    }

    async fn read_probe(&self) -> Option<Reading> {
        let mut probe = self.probing.probe.lock().await;
        let probe = probe.as_mut().filter(|_| !self.home.tenant().target.watch.files.is_empty())?;
        tokio::time::timeout(self.config.timeout, probe.read()).await.ok()
    }

    /// Keeps what has run, before the server is ended and after.
    pub(super) async fn note_lines(&self) {
        let Reading { points, files } = self.read_probe().await.unwrap_or_default();
        lock(&self.probing.seen).add(Seen { files, in_steps: points, ..Seen::default() });
    }

    /// Takes in what a page has run.
    pub(crate) fn note_page(&self, Reading { points, files }: Reading) {
        lock(&self.probing.seen).add(Seen { has_pages: true, files, in_steps: points, ..Seen::default() });
    }

    /// What ran at its start, and what has run since this was last called, for whichever row.
    pub async fn take_lines(&self) -> Seen {
        self.note_lines().await;
        let mut seen = lock(&self.probing.seen);
        Seen { in_steps: std::mem::take(&mut seen.in_steps), ..seen.clone() }
    }
}
