//! Where things are kept between runs.

use std::path::PathBuf;

/// The folder for what makes the next run quicker. It can be deleted at any time.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("understudy"))
}
