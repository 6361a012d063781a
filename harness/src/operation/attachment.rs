//! A file that goes with a message.

use std::{fmt, fs, io, path::Path, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Past any that T3 takes, so that a row can show its refusal.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Attachment {
    pub path: String,
    /// A scenario's are read with it, before any server starts.
    #[serde(skip)]
    pub bytes: Option<Arc<[u8]>>,
}

impl Attachment {
    pub fn read(path: &Path) -> io::Result<Vec<u8>> {
        match fs::metadata(path)? {
            file if !file.is_file() => Err(io::Error::other("it is no plain file")),
            file if file.len() > MOST_BYTES => Err(io::Error::other("it is larger than the limit of 64 MiB")),
            _ => fs::read(path),
        }
    }

    /// Reads it with `read`, unless that has been done.
    pub fn load(&mut self, read: impl Fn(&Path) -> io::Result<Vec<u8>>) -> Result<Arc<[u8]>, String> {
        let read = || read(Path::new(&self.path)).map(Arc::from);
        let bytes = self.bytes.clone().map_or_else(read, Ok);
        let bytes = bytes.map_err(|error| format!("cannot read the attachment {}: {error}", self.path))?;
        Ok(self.bytes.insert(bytes).clone())
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}
