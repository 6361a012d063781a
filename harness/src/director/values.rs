//! Showing and naming the value of an expression, and reading a thread's files.

use std::{fs, io, path::PathBuf, sync::Arc};

use contracts::{lock, work::InnerPath};
use serde_json::{Map, Value};

use super::{Awaiting, Director, done};
use crate::{
    Error, Result,
    check::Scope,
    driver::{Feature, records::Projection},
    expression::Expression,
    history::{Fact, StepId},
    operation::{About, Let, Name, Problem, Show, Valued},
    verdict::Judgement,
};

const MOST_FILE_BYTES: u64 = 4 << 20;

impl Director {
    pub(super) async fn show<'a>(&'a self, step: StepId, show: &'a Show) -> Result<Awaiting<'a, Valued>> {
        let mut value = self.evaluate(show.about(), show.value.as_ref()).await?;
        let mut recorder = lock(&self.recorder);
        for name in Name::in_json(&mut value) {
            if let Name::Json(text) = name {
                text.as_str().and_then(|id| recorder.history.placeholder(id)).inspect(|&name| *text = name.into());
            }
        }
        let recorded = Map::from_iter([(Show::RECORDED.to_owned(), value.clone())]);
        recorder.log(Fact::Judged { step, judgement: Judgement { recorded, ..Judgement::default() } });
        done(Valued { value })
    }

    pub(super) async fn name_value<'a>(&'a self, _: StepId, named: &'a Let) -> Result<Awaiting<'a, Valued>> {
        let value = self.evaluate(named.about(), Some(&named.value)).await?;
        self.name(Some(&named.name), value.clone())?;
        done(Valued { value })
    }

    pub(super) fn name(&self, name: Option<&String>, value: Value) -> Result<()> {
        if let Some(name) = name {
            self.log(Fact::Value { name: self.reserve(Some(name), "")?.clone(), value: Arc::new(value) });
        }
        Ok(())
    }

    async fn evaluate(&self, about: Result<About<'_>, Problem>, expression: Option<&Expression>) -> Result<Value> {
        let about = about.map_err(|problem| Error::Invalid(problem.message))?;
        self.come_to_rest().await?;
        self.read_about(about, &Scope::parts(expression), &[]).await?;
        let history = &lock(&self.recorder).history;
        let scope = Scope::of(history, about, None)?;
        expression.map_or_else(|| Ok(scope.all()), |expression| scope.value(expression))
    }

    /// Where the thread with this projection works: its worktree, or else its project's folder, which may have moved.
    pub fn thread_folder(&self, projection: &Projection) -> Result<PathBuf> {
        let server = self.stage.server()?;
        if server.client.has(Feature::Worktrees)
            && let Some(worktree) = projection.worktree()?
        {
            return Ok(worktree);
        }
        let made_in = || lock(&self.recorder).folders.get(&projection.project().ok()?).cloned();
        Ok(server.database.project_folder(projection)?.or_else(made_in).unwrap_or_else(|| self.folder.clone()))
    }

    /// The text of a file in the folder of the thread with this projection, or none if it is not there.
    pub(super) fn read_file(&self, projection: &Projection, path: &InnerPath) -> Result<Option<String>> {
        let folder = self.thread_folder(projection)?;
        let mistake = |why: String| Error::Script(format!("cannot read the file {}: {why}", path.as_str()));
        let folder =
            folder.canonicalize().map_err(|error| Error::Unexpected(format!("the thread's folder: {error}")))?;
        let file = match folder.join(path.as_str()).canonicalize() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            file => file.map_err(|error| mistake(error.to_string()))?,
        };
        if !file.starts_with(&folder) {
            return Err(mistake("a link leads outside the project".into()));
        }
        if !fs::metadata(&file).is_ok_and(|file| file.is_file() && file.len() <= MOST_FILE_BYTES) {
            return Err(mistake("it is no plain file of at most 4 MiB".into()));
        }
        let bytes = fs::read(file).map_err(|error| mistake(error.to_string()))?;
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }
}
