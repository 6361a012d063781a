//! Asking git, so that it writes nothing in a repository and runs no program of the repository's.

use std::{
    path::Path,
    process::{Command, Stdio},
};

/// Each of these would write beside the user's index, or run their code, or leave files out.
const SETTINGS: [&str; 6] = [
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];

pub fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).stdin(Stdio::null()).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    // A hook that runs us has these set for its own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_LFS_SKIP_SMUDGE", "1")]);
    git
}

/// What it printed, without the line's end, or else its complaint.
pub fn said(git: &mut Command) -> Result<String, String> {
    let output = git.output().map_err(|error| format!("git does not run: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
