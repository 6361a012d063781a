//! The rows of earlier comparisons, kept for as long as nothing that they depend on has changed.
//!
//! Each side, checkout and row has one file. Its first line is a fingerprint of those things and of the rest of the file,
//! so one check finds an entry that is stale and one that is damaged.

use std::{fs, io::Write, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Plan, Selected};
use crate::{
    results::{Recordings, Results, Row},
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
    /// Those of each row, which a result does not have.
    recordings: Vec<Recordings>,
}

impl Reuse {
    /// `state` is the target's, from before any of its rows ran. With one checkout on both sides, each side still runs.
    pub fn new(plan: &Plan, side: &str, target: &Target, state: &str) -> Option<Self> {
        let place = fs::canonicalize(target.word()).ok()?;
        let folder = cache_folder()?.join(side).join(Fingerprint::of([place.as_os_str().as_encoded_bytes()]));
        let mut all = Fingerprint::default();
        all.add(state);
        all.add(format!("{:?}", target.watch));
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
        let mut entry: Entry = serde_json::from_str(json).ok()?;
        entry.rows.iter_mut().zip(entry.recordings.drain(..)).for_each(|(row, recordings)| row.recordings = recordings);
        Some(entry)
    }

    /// Keeps a scenario's rows, unless one broke, varied, or failed at no check: a wait may have expired only since the
    /// machine was busy. A cache that cannot be written only costs time.
    pub(super) fn keep(&self, plan: &Plan, selected: &Selected, results: &Results) {
        let rows: Vec<_> = results.rows.iter().filter(|row| row.id == selected.scenario.id).cloned().collect();
        let recordings = rows.iter().map(|row| row.recordings.clone()).collect();
        let entry = &Entry { version: results.target.version.clone(), rows, recordings };
        let is_settled = |row: &Row| {
            let has_varied = row.reason.iter().chain(&row.remarks).any(|words| words.starts_with(Row::VARIES));
            !has_varied && (row.verdict < Verdict::Fail || row.has_failed_at_check())
        };
        let write = || -> std::io::Result<_> {
            fs::create_dir_all(&self.folder)?;
            let (json, mut file) = (serde_json::to_string(entry)?, tempfile::NamedTempFile::new_in(&self.folder)?);
            write!(file, "{}\n{json}", self.seal(plan, selected, &json))?;
            Ok(file.persist(self.path(selected))?)
        };
        let _ = fs::remove_file(self.path(selected));
        if !entry.rows.is_empty() && entry.rows.iter().all(is_settled) {
            let _ = write();
        }
    }
}
