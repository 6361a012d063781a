//! The operation that adds a project.

use std::collections::BTreeMap;

use contracts::work::InnerPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Arguments, Kind, Name, Problem, is_default};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProject {
    /// A new name. `$P` is then its id, and `$P.folder` its folder.
    pub name: String,
    /// The text of each file, by its path. The default is a README.md.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Option<BTreeMap<String, String>>,
    /// With false, it is in no repository.
    #[serde(default, skip_serializing_if = "is_default")]
    pub git: Option<bool>,
    /// With false, its repository has no commit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit: Option<bool>,
    /// Put it in this subfolder of its repository.
    #[serde(default, skip_serializing_if = "is_default")]
    pub folder: Option<InnerPath>,
}

impl NewProject {
    /// The name of the value that holds the folder of the project with this name.
    pub fn folder_of(name: &str) -> String {
        format!("{name}.folder")
    }
}

impl Arguments for NewProject {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Gives(&self.name, Kind::Project)]
    }

    fn check(&self) -> Result<(), Problem> {
        let files = self.files.iter().flat_map(BTreeMap::keys).map(String::as_str);
        for path in files.chain(self.folder.as_ref().map(InnerPath::as_str)) {
            InnerPath::try_from(path.to_owned()).map_err(|why| Problem::new(path, why))?;
            if path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
                return Err(Problem::new(path, format!("`{path}` is git's own, and no part of a project")));
            }
        }
        if self.git == Some(false) && (self.commit == Some(true) || self.folder.is_some()) {
            return Err(Problem::new("git", "a project without git has no `commit`, and no `folder` in a repository"));
        }
        Ok(())
    }
}
