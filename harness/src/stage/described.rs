//! Asking a target what it is, once for each state of its source.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};
use walkdir::{DirEntry, WalkDir};

use super::{cache::cache_folder, fingerprint::Fingerprint, target::Target};
use crate::{
    Error, Result,
    build::{self, Build, Contracts, Spellings},
};

/// Where a checkout spells out its names.
const SOURCES: [&str; 3] = ["apps/server/src", "packages/contracts/src", "packages/shared/src"];

impl Target {
    /// None for the reference and for an executable, which cannot be asked. A build that cannot be isolated is an error.
    pub fn described(&self) -> Result<Option<Build>> {
        let (Some(root), Some(node)) = (self.root(), self.root().and_then(|_| self.node())) else { return Ok(None) };
        let refuse = |problem: String| Error::Target(format!("the target {self} {problem}"));
        let sources = files(&root, &SOURCES);
        let spelt =
            cached(&root, "spellings", &sources, || Spellings::of(&root, &sources).map_err(|it| it.to_string()));
        let spelt = spelt.map_err(|why| refuse(format!("has source that cannot be read: {why}")))?;
        // A wrapper that only starts another program has nothing to read, and is as good as an executable.
        if !root.join(Contracts::SOURCES[0]).exists() && spelt.senders.is_empty() {
            return Ok(None);
        }
        let read = || Contracts::read(&root, &node, cache_folder().map(|cache| cache.join("node")));
        let contracts = cached(&root, "contracts", &files(&root, &Contracts::SOURCES), read).map_err(|why| {
            refuse(format!(
                "has contracts that cannot be read: {why}. See that it is installed, that its server starts by itself, \
                 and that it has the orchestrator with runs"
            ))
        })?;
        let names = build::names(&spelt, &contracts.layout)
            .map_err(|why| refuse(format!("is not started, since it cannot be shown to be isolated: {why}")))?;
        Ok(Some(Build { contracts: contracts.with_tools(spelt.tools.iter(), &names.tools), names }))
    }
}

fn files(root: &Path, places: &[&str]) -> Vec<PathBuf> {
    let skipped = HashSet::from(["node_modules", "dist"].map(std::ffi::OsStr::new));
    let below = |place: &&str| {
        let all = WalkDir::new(root.join(place)).follow_links(true).sort_by_file_name().into_iter();
        all.filter_entry(|entry| !skipped.contains(entry.file_name())).flatten()
    };
    places.iter().flat_map(below).filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path).collect()
}

/// What `read` gave while `files` and this program were as they are now. A cache that cannot be written only costs time.
fn cached<T: Serialize + DeserializeOwned>(
    root: &Path,
    name: &str,
    files: &[PathBuf],
    read: impl FnOnce() -> Result<T, String>,
) -> Result<T, String> {
    let mut state = Fingerprint::default();
    files.iter().chain(&std::env::current_exe()).for_each(|file| state.stamp(file));
    let state = state.finish();
    let folder =
        cache_folder().map(|cache| cache.join("builds").join(Fingerprint::of([root.as_os_str().as_encoded_bytes()])));
    let kept = folder.as_ref().and_then(|folder| fs::read_to_string(folder.join(name)).ok()).unwrap_or_default();
    if let Some(Ok(value)) = kept.strip_prefix(&state).map(serde_json::from_str) {
        return Ok(value);
    }
    let value = read()?;
    let keep = |folder: PathBuf| -> std::io::Result<_> {
        fs::create_dir_all(&folder)?;
        let file = tempfile::NamedTempFile::new_in(&folder)?;
        fs::write(&file, format!("{state}\n{}", serde_json::to_string(&value)?))?;
        Ok(file.persist(folder.join(name))?)
    };
    let _ = folder.map(keep);
    Ok(value)
}
