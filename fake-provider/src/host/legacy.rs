//! The steps that `next_process` leaves on disk. Each is played once, by the process that removes its file.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use contracts::{fault::NextProcess, lock, script::Step};

use super::store::file_name;

pub struct Legacy {
    by_session: PathBuf,
    by_arguments: PathBuf,
    /// The sessions that this process has taken up. What is left for one of them now is for a later process.
    known: Mutex<BTreeSet<String>>,
}

fn read(path: &Path) -> Option<NextProcess> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn claim(path: &Path, wanted: impl Fn(&NextProcess) -> bool) -> Vec<Step> {
    read(path).filter(|next| wanted(next) && fs::remove_file(path).is_ok()).map(|next| next.steps).unwrap_or_default()
}

impl Legacy {
    pub fn new(store: &Path) -> Self {
        Self { by_session: store.join("at-resume"), by_arguments: store.join("at-start"), known: Mutex::default() }
    }

    pub fn leave(&self, session: Option<&str>, mut next: NextProcess) -> io::Result<()> {
        let (folder, name) = match (&next.when, session) {
            (Some(_), _) => (&self.by_arguments, format!("{}-{}", contracts::time::now_ms(), crate::hex_id())),
            (None, Some(session)) => {
                lock(&self.known).insert(session.to_owned());
                (&self.by_session, file_name(session))
            }
            (None, None) => return Err(io::Error::other("with no session it needs `when`")),
        };
        let path = folder.join(name);
        next.steps.splice(..0, read(&path).into_iter().flat_map(|earlier| earlier.steps));
        fs::create_dir_all(folder)?;
        fs::write(path, serde_json::to_vec(&next)?)
    }

    pub fn for_session(&self, session: &str) -> Vec<Step> {
        let is_new = lock(&self.known).insert(session.to_owned());
        if is_new { claim(&self.by_session.join(file_name(session)), |_| true) } else { Vec::new() }
    }

    pub fn for_arguments(&self, arguments: &str) -> Vec<Step> {
        let files = fs::read_dir(&self.by_arguments).into_iter().flatten().flatten();
        let oldest_first: BTreeSet<_> = files.map(|file| file.path()).collect();
        let matches = |next: &NextProcess| next.when.as_ref().is_some_and(|when| when.0.is_match(arguments));
        oldest_first.iter().flat_map(|path| claim(path, matches)).collect()
    }
}
