//! Making a row's projects.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use contracts::lock;
use tokio::process::Command;

use super::Stage;
use crate::{Error, Result, error::Context};

/// How much of git a project has.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Repository {
    None,
    Empty,
    /// On `main`, with all its files in one commit.
    #[default]
    Committed,
}

#[derive(Default)]
pub struct ProjectLayout<'a> {
    pub repository: Repository,
    /// Where the project is in its repository.
    pub subfolder: &'a str,
    pub files: Option<&'a BTreeMap<String, String>>,
}

impl Stage {
    /// The folder for the project of a row with this id, or without one for that of a session.
    pub fn project_folder(&self, row: Option<&str>) -> PathBuf {
        let numbered = |id| format!("{}-{id:.60}", self.projects.fetch_add(1, Ordering::Relaxed) + 1);
        row.map_or_else(|| self.home.project(), |id| self.home.root.join("projects").join(numbered(id)))
    }

    /// Makes a project, and adds it to the server. Returns its id there, and its folder.
    pub(crate) async fn add_project(&self, root: &Path, layout: ProjectLayout<'_>) -> Result<(String, PathBuf)> {
        // A home may lie in the user's repository, and T3 would take that for the project's.
        let aside = || self.home.scratch.join("projects").join(root.file_name().unwrap_or_default());
        let root = if layout.repository == Repository::None { aside() } else { root.to_owned() };
        let folder = PathBuf::from_iter(root.join(layout.subfolder).components());
        let usual = BTreeMap::from([("README.md".to_owned(), "# Project\n".to_owned())]);
        fs::create_dir_all(&folder).cannot(format_args!("make {}", folder.display()))?;
        for (name, text) in layout.files.unwrap_or(&usual) {
            let path = folder.join(name);
            let written = fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| fs::write(&path, text));
            written.cannot(format_args!("write {name}"))?;
        }
        if layout.repository != Repository::None {
            self.git(&root, &["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        } else if let Some(outer) = root.ancestors().find(|folder| folder.join(".git").exists()) {
            let why = format!("a project without git needs a TMPDIR in no repository, and {} is one", outer.display());
            return Err(Error::Harness(why));
        }
        if layout.repository == Repository::Committed {
            self.git(&root, &["add", "--all"]).await?;
            self.git(&root, &["commit", "--quiet", "--allow-empty", "--message=Start"]).await?;
        }
        let id = self.call("the project", self.server()?.client.create_project("understudy", &folder)).await?;
        lock(&self.added).extend(self.config.target.attached.as_ref().map(|_| id.clone()));
        Ok((id, folder))
    }

    async fn git(&self, folder: &Path, args: &[&str]) -> Result<()> {
        let mut git = Command::new("git");
        git.args(args).current_dir(folder).env_clear().envs(self.home.environment()).env("GIT_CONFIG_NOSYSTEM", "1");
        // Ctrl-C is for us alone.
        let output = git.process_group(0).output().await.cannot("run git, which T3 needs")?;
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr)).cannot("make the project")
        }
    }
}
