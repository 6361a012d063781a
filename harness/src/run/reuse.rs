//! The rows of earlier comparisons, kept for as long as nothing that they depend on has changed.
//!
//! Each side, checkout and row has one file. Its first line is a fingerprint of those things and of the rest of the file,
//! so one check finds an entry that is stale and one that is damaged.

use std::{fs, io::Write, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Plan, Selected};
use crate::{
    results::Row,
    stage::{Fingerprint, Target, cache_folder},
    verdict::Verdict,
};

pub struct Reuse {
    folder: PathBuf,
    /// A fingerprint of the checkout and of the programs around it.
    state: String,
}

/// A scenario's row on each provider.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub version: String,
    pub rows: Vec<Row>,
}

impl Reuse {
    /// `state` is the target's, from before any of its rows ran. With one checkout on both sides, each side still runs.
    pub fn new(plan: &Plan, side: &str, target: &Target, state: &str) -> Option<Self> {
        let place = fs::canonicalize(target.to_string()).ok()?;
        let folder = cache_folder()?.join(side).join(Fingerprint::of([place.as_os_str().as_encoded_bytes()]));
        let mut all = Fingerprint::default();
        all.add(state);
        all.stamp(&plan.binary);
        ["git", "bash"].into_iter().flat_map(which::which).for_each(|program| all.stamp(&program));
        Some(Self { folder, state: all.finish() })
    }

    fn path(&self, selected: &Selected) -> PathBuf {
        self.folder.join(Fingerprint::of([&selected.scenario.id]))
    }

    fn seal(&self, plan: &Plan, selected: &Selected, json: &str) -> String {
        Fingerprint::of([&self.state, &plan.fingerprint([selected]), json])
    }

    pub(super) fn recall(&self, plan: &Plan, selected: &Selected) -> Option<Entry> {
        let text = fs::read_to_string(self.path(selected)).ok()?;
        let (_, json) = text.split_once('\n').filter(|(seal, json)| *seal == self.seal(plan, selected, json))?;
        serde_json::from_str(json).ok()
    }

    /// Keeps rows unless one broke. A cache that cannot be written only costs time.
    pub(super) fn keep(&self, plan: &Plan, selected: &Selected, entry: &Entry) {
        let write = || -> std::io::Result<_> {
            fs::create_dir_all(&self.folder)?;
            let (json, mut file) = (serde_json::to_string(entry)?, tempfile::NamedTempFile::new_in(&self.folder)?);
            write!(file, "{}\n{json}", self.seal(plan, selected, &json))?;
            Ok(file.persist(self.path(selected))?)
        };
        let _ = fs::remove_file(self.path(selected));
        if !entry.rows.is_empty() && entry.rows.iter().all(|row| row.verdict != Verdict::Error) {
            let _ = write();
        }
    }
}
