//! The probe in a stage's server, across its restarts.

use std::path::PathBuf;

use contracts::lock;

use super::Stage;
use crate::{
    Result,
    error::Context,
    probe::{Probe, Reading, Seen},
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

    /// The variable that loads the probe, if the target has lines to watch.
    pub(super) fn install_probe(&self) -> Result<Option<(String, String)>> {
        let watch = Some(&self.config.target.watch).filter(|watch| !watch.files.is_empty());
        watch.map(|watch| Probe::install(&self.probe_folder(), watch)).transpose().cannot("write the probe")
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
        seen.add(Seen { is_measured: true, files, at_start, in_steps });
    }

    async fn read_probe(&self) -> Option<Reading> {
        let mut probe = self.probing.probe.lock().await;
        tokio::time::timeout(self.config.timeout, probe.as_mut()?.read()).await.ok()
    }

    /// Keeps what has run, before the server is ended and after.
    pub(super) async fn note_lines(&self) {
        let Reading { points, files } = self.read_probe().await.unwrap_or_default();
        lock(&self.probing.seen).add(Seen { files, in_steps: points, ..Seen::default() });
    }

    /// What ran at its start, and what has run since this was last called, for whichever row.
    pub async fn take_lines(&self) -> Seen {
        self.note_lines().await;
        let mut seen = lock(&self.probing.seen);
        Seen { in_steps: std::mem::take(&mut seen.in_steps), ..seen.clone() }
    }
}
