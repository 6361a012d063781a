//! The steps that `next_process` leaves on disk. Each file is played once, by the process that removes it.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
    time::UNIX_EPOCH,
};

use contracts::{lock, script::NextProcess};
use serde::{Deserialize, Serialize};

use super::store::file_name;

/// What one file holds.
#[derive(Serialize, Deserialize)]
pub struct Left {
    #[serde(flatten)]
    pub next: NextProcess,
    /// The session whose script left it.
    #[serde(default)]
    pub by: Option<String>,
}

pub struct Handover {
    by_session: PathBuf,
    by_arguments: PathBuf,
    /// The sessions that this process has taken up. What is left for one of them now is for a later process.
    known: Mutex<BTreeSet<String>>,
}

/// The oldest file in `folder` that is wanted.
fn claim(folder: &Path, wanted: impl Fn(&NextProcess) -> bool) -> Option<Left> {
    let files: BTreeSet<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
    let take = |path: &PathBuf| {
        let left = serde_json::from_slice::<Left>(&fs::read(path).ok()?).ok();
        left.filter(|left| wanted(&left.next) && fs::remove_file(path).is_ok())
    };
    files.iter().find_map(take)
}

impl Handover {
    pub fn new(store: &Path) -> Self {
        Self { by_session: store.join("at-resume"), by_arguments: store.join("at-start"), known: Mutex::default() }
    }

    pub fn leave(&self, session: Option<&str>, next: &NextProcess) -> io::Result<()> {
        let folder = match (&next.when, session) {
            (Some(_), _) => self.by_arguments.clone(),
            (None, Some(session)) => {
                lock(&self.known).insert(session.to_owned());
                self.by_session.join(file_name(session))
            }
            (None, None) => return Err(io::Error::other("with no session it needs `when`")),
        };
        fs::create_dir_all(&folder)?;
        let left = serde_json::to_vec(&Left { next: next.clone(), by: session.map(str::to_owned) })?;
        for _ in 0..next.times.map_or(1, u8::from) {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
            fs::write(folder.join(format!("{now}-{}", crate::hex_id())), &left)?;
        }
        Ok(())
    }

    pub fn for_session(&self, session: &str) -> Option<Left> {
        let is_new = lock(&self.known).insert(session.to_owned());
        if is_new { claim(&self.by_session.join(file_name(session)), |_| true) } else { None }
    }

    pub fn for_arguments(&self, arguments: &str) -> Option<Left> {
        claim(&self.by_arguments, |next| next.when.as_ref().is_some_and(|when| when.0.is_match(arguments)))
    }
}
