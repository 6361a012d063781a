//! Signs that the machine ran out of something. A row then fails in any number of ways, and none is the target's fault.

use std::path::Path;

use nix::sys::statvfs::statvfs;

use super::Stage;
use crate::{Error, driver, process};

/// A write that fails gives back what it had taken, so a disk that was full a moment ago has a little room.
const LEAST_FREE_BYTES: u128 = 4 << 20;

impl Stage {
    /// An error, if there is a sign that we or the server ran out of something since the log was this long.
    pub(crate) fn shortage(&self, log_length: u64) -> Option<Error> {
        let trouble = self.hub.trouble();
        let said = format!("{} {trouble:?}", self.log_since(log_length).unwrap_or_else(|error| error.to_string()));
        let says = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));

        let mut processes = self.keeper.children().into_iter().chain([std::process::id()]);
        let was_full = || driver::is_out_of_space(&said).then(|| no_room(&self.home.root));
        let cause = if let Some(full) = self.full_disk().or_else(was_full) {
            full
        } else if says(&["Too many open files", "EMFILE"]) || processes.any(process::is_short_of_descriptors) {
            "the run ran out of file descriptors; raise `ulimit -n`, or lower --jobs".into()
        } else if says(&["ENOMEM", "Cannot allocate memory", "SQLITE_NOMEM"]) {
            "the machine ran out of memory; lower --jobs".into()
        } else if says(&["EFBIG", "SQLITE_IOERR", "disk I/O error"]) {
            format!("the target could not write in {}; see its log", self.home.root.display())
        } else {
            trouble?
        };
        Some(Error::Harness(cause))
    }

    /// The words for it, if a disk that the server writes to is full. Its log then has no room to say so.
    pub(super) fn full_disk(&self) -> Option<String> {
        [&self.home.root, &self.home.scratch].into_iter().find(|folder| is_full(folder)).map(|folder| no_room(folder))
    }
}

fn no_room(folder: &Path) -> String {
    format!("the disk is full at {}; make room there", folder.display())
}

fn is_full(folder: &Path) -> bool {
    statvfs(folder).is_ok_and(|disk| {
        let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        // A file system that does not count its blocks or its files says that it has none.
        disk.blocks() > 0 && free < LEAST_FREE_BYTES || disk.files() > 0 && disk.files_available() == 0
    })
}
