//! The files in a server's state folder.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::context;

const RUNTIME: &str = "server-runtime.json";
const SECRET: &str = "secrets/outside-client";

pub struct Home(PathBuf);

#[derive(Serialize, Deserialize)]
struct Runtime {
    origin: String,
}

impl Home {
    pub fn new(base: &Path) -> Self {
        Self(base.join("userdata"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Keeps other servers out for as long as the result lives. A second one would end this one's providers.
    pub fn claim(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.path("secrets"))?;
        let lock = File::create(self.path("server.lock"))?;
        lock.try_lock().map_err(context(format!("another server owns {}", self.0.display())))?;
        Ok(lock)
    }

    /// Leaves word of where the server listens, and of the token that an outside client may use.
    pub fn announce(&self, origin: &str, token: &str) -> io::Result<()> {
        let mut secret =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(self.path(SECRET))?;
        secret.write_all(token.as_bytes())?;
        fs::write(self.path(RUNTIME), serde_json::to_vec(&Runtime { origin: origin.to_owned() })?)
    }

    pub fn withdraw(&self) -> io::Result<()> {
        fs::remove_file(self.path(RUNTIME))
    }

    /// The origin and the token that the running server announced.
    pub fn announcement(&self) -> io::Result<(String, String)> {
        let read = |name| {
            fs::read_to_string(self.path(name)).map_err(context(format!("no server runs in {}", self.0.display())))
        };
        Ok((serde_json::from_str::<Runtime>(&read(RUNTIME)?)?.origin, read(SECRET)?))
    }
}
