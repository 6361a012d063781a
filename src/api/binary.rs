//! Finds the `understudy` executable, which under a test is not the running program.

use std::{
    env,
    path::{self, PathBuf},
    process::{Command, Stdio},
};

use super::error::{Error, Result};

const BIN_VAR: &str = "UNDERSTUDY_BIN";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The path given, else the variable's, else the one on PATH. A wrong one is refused, never passed over.
pub fn find(given: Option<PathBuf>) -> Result<PathBuf> {
    let install = format!("`cargo install --locked --path .` in the source of understudy {VERSION}");
    let (path, origin) = match (given, env::var_os(BIN_VAR).filter(|path| !path.is_empty())) {
        (Some(path), _) => (path, "Builder::binary"),
        (None, Some(path)) => (path.into(), BIN_VAR),
        (None, None) => {
            let missing =
                |_| Error::invalid(format!("there is no understudy on PATH: run {install}, or set {BIN_VAR}"));
            (which::which("understudy").map_err(missing)?, "PATH")
        }
    };
    let refuse = |problem: String| Error::invalid(format!("{} (from {origin}) {problem}", path.display()));
    let cannot_run = |error| refuse(format!("cannot be run: {error}"));
    // Links in the temporary home will point at it.
    let whole = path::absolute(&path).map_err(cannot_run)?;
    let output = Command::new(&whole).arg("--version").stdin(Stdio::null()).output().map_err(cannot_run)?;
    // The hub's messages and the hidden subcommands may change with any release.
    match String::from_utf8_lossy(&output.stdout).trim() {
        answer if answer.strip_prefix("understudy ") == Some(VERSION) => Ok(whole),
        answer => Err(refuse(format!("is `{answer:.80}`, but this crate needs understudy {VERSION}: run {install}"))),
    }
}
