//! Words that change whenever a set of files does.

use std::{
    collections::HashSet,
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use sha1::{Digest, Sha1};
use walkdir::{DirEntry, WalkDir};

use crate::change::RESULTS_MARKER;

/// Where folders of results are made by default.
pub const RESULTS_PARENT: &str = "understudy-out";
pub(super) const DEPENDENCIES: &str = "node_modules";

#[derive(Default)]
pub struct Fingerprint(Sha1);

impl Fingerprint {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.add(part));
        all.finish()
    }

    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update(part.as_ref().len().to_le_bytes());
        self.0.update(part);
    }

    /// Adds the state of a file, or that it is not there. No program can set its time of change back, so a state that
    /// has passed never returns.
    pub fn stamp(&mut self, path: &Path) {
        let stamp = |file: Metadata| [file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()];
        self.add(path.as_os_str().as_encoded_bytes());
        self.add(fs::metadata(path).map(stamp).unwrap_or_default().map(i64::to_le_bytes).as_flattened());
    }

    /// Adds every file that Node could load for a program in `root`: all below it, what links there lead to, and the
    /// dependencies of the folders above it.
    pub fn stamp_all(&mut self, root: &Path) -> io::Result<()> {
        let above = root.ancestors().skip(1).map(|folder| folder.join(DEPENDENCIES));
        let mut roots: Vec<_> = [root.to_owned()].into_iter().chain(above).flat_map(fs::canonicalize).collect();
        let mut walked = 0;
        while let Some(root) = roots.get(walked).cloned() {
            for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_foreign) {
                let entry = entry?;
                if entry.path_is_symlink() {
                    let end = fs::canonicalize(entry.path()).unwrap_or_default();
                    self.add(entry.path().as_os_str().as_encoded_bytes());
                    self.add(end.as_os_str().as_encoded_bytes());
                    // A package finds its own dependencies beside itself.
                    let beside = end.ancestors().find(|folder| folder.ends_with(DEPENDENCIES)).unwrap_or(&end);
                    let is_new = beside.is_absolute() && !roots.iter().any(|root| end.starts_with(root));
                    roots.extend(is_new.then(|| beside.to_owned()));
                } else if entry.file_type().is_file() {
                    self.stamp(entry.path());
                }
            }
            walked += 1;
        }
        Ok(())
    }

    pub fn finish(self) -> String {
        format!("{:x}", self.0.finalize())
    }
}

/// Whether it is neither git's nor a folder of results.
fn is_foreign(entry: &DirEntry) -> bool {
    let is_results = entry.file_type().is_dir() && entry.depth() > 0 && entry.path().join(RESULTS_MARKER).exists();
    !is_results && ![".git", RESULTS_PARENT].iter().any(|name| entry.file_name() == *name)
}

/// The files in `root` that a person edits, but for those in `except`. Each folder of dependencies stands for all that is
/// in it. Hidden files, an editor's copies, and notes or logs at the top are left out.
pub fn source_files(root: &Path, except: &HashSet<PathBuf>) -> Vec<PathBuf> {
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_loose = entry.depth() == 1 && !entry.path().is_dir();
        let is_code = [".json", ".js", ".mjs", ".ts", ".yaml"].iter().any(|end| name.ends_with(end));
        entry.depth() == 0
            || !name.starts_with(['.', '#']) && !name.ends_with('~') && (is_code || !is_loose) && is_foreign(entry)
    };
    let (mut files, root) = (Vec::new(), fs::canonicalize(root).unwrap_or_default());
    let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_source);
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if entry.file_name() == DEPENDENCIES && entry.file_type().is_dir() => {
                entries.skip_current_dir();
                files.push(entry.into_path());
            }
            Ok(entry) if entry.file_type().is_file() && !except.contains(entry.path()) => files.push(entry.into_path()),
            _ => {}
        }
    }
    files
}
