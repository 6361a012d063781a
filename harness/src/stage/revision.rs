//! Which commit of a checkout's repository a user means.

use std::path::{Path, PathBuf};

use crate::{
    Error, Result,
    change::git::{git, said},
};

/// What a main branch is called. The nearest merge base with any of them is taken.
const MAIN_BRANCHES: [&str; 8] = [
    "refs/remotes/upstream/HEAD",
    "refs/remotes/upstream/main",
    "refs/remotes/upstream/master",
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

pub struct Revision {
    pub git_folder: PathBuf,
    pub commit: String,
    /// Where the checkout is in its repository. It is empty, or ends in a slash.
    pub prefix: String,
}

impl Revision {
    /// Without a `word` it is the merge base with the main branch.
    pub fn find(root: &Path, word: Option<&str>) -> Result<Self> {
        let ask = |words: &[&str]| said(git(root).args(words));
        let not_git =
            |why| Error::Invalid(format!("{} is in no git repository, so it has no base: {why}", root.display()));
        let git_folder = PathBuf::from(ask(&["rev-parse", "--absolute-git-dir"]).map_err(not_git)?);
        if git_folder.join("MERGE_HEAD").exists()
            || ask(&["ls-files", "--unmerged"]).is_ok_and(|files| !files.is_empty())
        {
            return Err(Error::Invalid(format!(
                "a merge is in progress in {}. Finish or abort it first",
                root.display()
            )));
        }
        let refuse = |problem: String| {
            let is_shallow = ask(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true");
            let advice =
                ". This is a shallow clone: `git fetch --unshallow` gets its history, as `fetch-depth: 0` does in CI";
            Error::Invalid(problem + if is_shallow { advice } else { "" })
        };
        let commit_of =
            |word: &str| ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{word}^{{commit}}")]);
        let commit = match word {
            Some(word) => commit_of(word).map_err(|_| refuse(format!("the repository has no revision `{word}`")))?,
            None => {
                let mut mains = Vec::from_iter(MAIN_BRANCHES.into_iter().filter(|name| commit_of(name).is_ok()));
                // On the main branch itself, the commits that are not yet pushed are the change.
                let own = ask(&["symbolic-ref", "--quiet", "HEAD"]).unwrap_or_default();
                if mains.len() > 1 {
                    mains.retain(|name| *name != own);
                }
                let none =
                    |_| refuse("HEAD has no commit in common with a main branch. Name the base with --base".into());
                ask(&[&["merge-base", "HEAD"], &mains[..]].concat()).map_err(none)?
            }
        };
        Ok(Self { git_folder, commit, prefix: ask(&["rev-parse", "--show-prefix"]).map_err(not_git)? })
    }
}

/// The commit that a checkout is at, with `+` after it if tracked files have changed.
pub fn head(root: &Path) -> Option<String> {
    // Without this, git would answer for a repository further up.
    root.join(".git").exists().then_some(())?;
    let changes = said(git(root).args(["status", "--porcelain", "--untracked-files=no"])).ok()?;
    Some(said(git(root).args(["rev-parse", "--verify", "HEAD"])).ok()? + if changes.is_empty() { "" } else { "+" })
}
