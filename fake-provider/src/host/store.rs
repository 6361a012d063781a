//! Sessions on disk, so that a new process can resume them.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use contracts::Provider;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The folder with a mark for each session that is too long.
const FULL: &str = "full";

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    session: T,
}

pub struct Store {
    folder: PathBuf,
}

/// An id comes from the host, so it is escaped and can never name another folder.
pub(super) fn file_name(id: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    id.bytes().map(escape).collect::<String>() + ".json"
}

impl Store {
    pub fn new(provider: Provider) -> Self {
        let state = env::var_os("XDG_STATE_HOME")
            .map_or_else(|| env::home_dir().unwrap_or_default().join(".local/state"), PathBuf::from);
        Self { folder: state.join("understudy").join(provider.name()) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the session is too long for the model. That outlasts its process.
    pub fn is_full(&self, id: &str) -> bool {
        self.folder().join(FULL).join(file_name(id)).exists()
    }

    pub fn set_full(&self, id: &str, is_full: bool) {
        let folder = self.folder().join(FULL);
        let mark = folder.join(file_name(id));
        let _ =
            if is_full { fs::create_dir_all(folder).and_then(|()| fs::write(mark, "")) } else { fs::remove_file(mark) };
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(file_name(id))
    }

    /// Stores what the protocol needs to resume a session. It must hold no credential.
    /// The turn can go on without it, so a failure is only reported.
    pub fn save(&self, id: &str, session: &impl Serialize) {
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(&Stored { format: FORMAT, session })?)?;
            file.persist(self.path(id))?;
            Ok(())
        };
        if let Err(error) = write() {
            eprintln!("understudy: cannot store the session in {}: {error}", self.folder.display());
        }
    }

    /// Stores a session again, unless it has been forgotten.
    pub fn update(&self, id: &str, session: &impl Serialize) {
        if self.path(id).exists() {
            self.save(id, session);
        }
    }

    /// Stores a session for the first time, or else again. `was_stored` remembers which.
    pub fn keep(&self, id: &str, session: &impl Serialize, was_stored: &mut bool) {
        if std::mem::replace(was_stored, true) { self.update(id, session) } else { self.save(id, session) }
    }

    /// The stored session. One that cannot be read is reported, left as it is, and taken as missing.
    pub fn load<T: DeserializeOwned>(&self, id: &str) -> Option<T> {
        let path = self.path(id);
        let problem = match serde_json::from_slice::<Stored<T>>(&fs::read(&path).ok()?) {
            Ok(Stored { format: FORMAT, session }) => return Some(session),
            Ok(Stored { format, .. }) => format!("it has format {format}; this release reads format {FORMAT}"),
            Err(error) => error.to_string(),
        };
        eprintln!("understudy: cannot read {}: {problem}", path.display());
        None
    }

    /// The ids of the stored sessions, but for those that had to be escaped.
    pub fn ids(&self) -> impl Iterator<Item = String> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
    }

    pub fn forget(&self, id: &str) {
        let _ = fs::remove_file(self.path(id));
    }
}
