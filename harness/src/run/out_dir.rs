//! The folder that a run leaves. Only what an earlier run wrote is ever removed from it.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use crate::{
    Error, Result,
    error::Context,
    report::FILES,
    stage::{RESULTS_MARKER as MARKER, RESULTS_PARENT as DEFAULT_PARENT},
};

const HOMES: &str = "homes";
/// The folder for the scenarios that `explore` writes.
pub const FINDINGS: &str = "findings";
const FOLDERS: [&str; 2] = [HOMES, FINDINGS];

pub struct OutDir {
    path: PathBuf,
    /// The marker, which is locked while a run uses the folder.
    _lock: File,
}

impl OutDir {
    /// Takes over `path`, which must be missing, empty, or the results of an earlier run. Without one, it makes a
    /// new folder in `understudy-out`.
    pub fn claim(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => path.to_owned(),
            None => fresh_folder().cannot(format_args!("make a folder in {DEFAULT_PARENT}"))?,
        };
        let refuse = |problem: String| Error::Invalid(format!("cannot use {} for results: {problem}", path.display()));
        let io = |error: io::Error| refuse(error.to_string());
        fs::create_dir_all(&path).map_err(io)?;
        let is_ours = path.join(MARKER).is_file();
        let mut ours = Vec::new();
        for entry in fs::read_dir(&path).map_err(io)? {
            let name = entry.map_err(io)?.file_name().to_string_lossy().into_owned();
            match name.as_str() {
                MARKER if is_ours => {}
                known if is_ours && (FOLDERS.contains(&known) || FILES.contains(&known)) => ours.push(name),
                _ => {
                    return Err(refuse(format!("it holds `{name}`, which is not ours. Give an empty or a new folder")));
                }
            }
        }
        let lock = File::options().create(true).append(true).open(path.join(MARKER)).map_err(io)?;
        lock.try_lock().map_err(|_| refuse("another run is using it".into()))?;
        for name in ours {
            if FOLDERS.contains(&name.as_str()) {
                fs::remove_dir_all(path.join(name))
            } else {
                fs::remove_file(path.join(name))
            }
            .map_err(io)?;
        }
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the result and its reports, so that none is taken for that of the run to come.
    pub fn clear_reports(&self) {
        FILES.iter().for_each(|name| drop(fs::remove_file(self.path.join(name))));
    }

    /// The folder for the homes of one side's servers.
    pub fn homes(&self, side: &str) -> PathBuf {
        self.path.join(HOMES).join(side)
    }
}

/// Named for the time, so that a listing sorts by age.
fn fresh_folder() -> io::Result<PathBuf> {
    if fs::create_dir(DEFAULT_PARENT).is_ok() {
        // Results usually land inside somebody's checkout.
        fs::write(Path::new(DEFAULT_PARENT).join(".gitignore"), "*\n")?;
    }
    let now = contracts::time::iso(contracts::time::now_ms());
    let prefix = format!("{}-", now[..19].replace([':', '-'], "").replace('T', "-"));
    let folder = tempfile::Builder::new().prefix(&prefix).rand_bytes(4).tempdir_in(DEFAULT_PARENT)?.keep();
    Ok(Path::new(DEFAULT_PARENT).join(folder.file_name().unwrap_or_default()))
}
