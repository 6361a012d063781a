//! The projects of a row: the usual one, which is made once a thread needs it, and those that steps add.

use std::path::{Path, PathBuf};

use contracts::lock;

use super::{Awaiting, Director, done};
use crate::{
    Error, Result,
    driver::settings,
    history::{Fact, Project, StepId},
    operation::{Done, NewProject},
    stage::{ProjectLayout, Repository},
};

impl Director {
    /// The id of the project with this name, or else of the usual one.
    pub(super) async fn project_id(&self, name: Option<&String>) -> Result<String> {
        let Some(name) = name else {
            let usual = async || self.add_project(&self.folder, ProjectLayout::default()).await.map(|(id, _)| id);
            return self.project.get_or_try_init(usual).await.cloned();
        };
        let recorder = lock(&self.recorder);
        let own = recorder.projects.iter().find(|id| recorder.history.value(name).is_ok_and(|value| value == *id));
        own.cloned().ok_or_else(|| Error::Invalid(format!("`{name}` is no project")))
    }

    pub(super) async fn new_project<'a>(&'a self, step: StepId, new: &'a NewProject) -> Result<Awaiting<'a, Done>> {
        let repository = match (new.git, new.commit) {
            (Some(false), _) => Repository::None,
            (_, Some(false)) => Repository::Empty,
            _ => Repository::Committed,
        };
        let subfolder = new.folder.as_ref().map_or("", |folder| folder.as_str());
        let root = PathBuf::from(format!("{}-{step}", self.folder.display()));
        let (id, folder) =
            self.add_project(&root, ProjectLayout { repository, subfolder, files: new.files.as_ref() }).await?;
        self.name(Some(&new.name), id.into())?;
        self.name(Some(&NewProject::folder_of(&new.name)), folder.display().to_string().into())?;
        done(Done {})
    }

    async fn add_project(&self, root: &Path, layout: ProjectLayout<'_>) -> Result<(String, PathBuf)> {
        let server = self.stage.server()?;
        if lock(&self.recorder).projects.is_empty() {
            lock(&self.recorder).cursor = server.database.last_sequence()?;
            self.log(Fact::Project(Project {
                home: self.stage.home().display().to_string(),
                folder: self.folder.file_name().unwrap_or_default().display().to_string(),
                lane: settings::lane_suffix(self.lane),
                lacks: server.client.lacks().fields.clone(),
                has_lost_its_outbox: server.has_lost_its_outbox(),
                local: self.stage.local_words(),
            }));
        }
        let added = self.stage.add_project(root, layout).await?;
        lock(&self.recorder).projects.push(added.0.clone());
        lock(&self.recorder).folders.extend([added.clone()]);
        Ok(added)
    }
}
