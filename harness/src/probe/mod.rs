//! The script that Node preloads into a server, and the client of it.
//!
//! It is told *points*, which are places in the server's files, and says which of them have run. It changes no file.

mod watch;

use std::{fs, io, path::Path};

use serde::Deserialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

pub use self::watch::{Points, Seen, Watch, WatchedFile};

const SCRIPTS: [(&str, &str); 2] = [("probe.cjs", include_str!("probe.cjs")), ("lines.cjs", include_str!("lines.cjs"))];
const SOCKET: &str = "socket";

/// What has run since the last reading.
#[derive(Default, Deserialize)]
pub struct Reading {
    pub points: Points,
    /// The numbers of the files that any code of has run.
    pub files: Points,
}

pub struct Probe {
    socket: BufReader<UnixStream>,
    /// How many answers have been asked for and not read, as after a wait that was given up.
    owed: usize,
    line: Vec<u8>,
}

impl Probe {
    /// Lays the probe out in `folder`, and returns the variable that has Node load it.
    pub fn install(folder: &Path, watch: &Watch) -> io::Result<(String, String)> {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
        SCRIPTS.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        fs::write(folder.join("orders.json"), serde_json::to_string(watch)?)?;
        // Unlike `--import`, this reaches a worker that is made from inline CommonJS.
        Ok(("NODE_OPTIONS".to_owned(), format!("--require {}", serde_json::json!(folder.join(SCRIPTS[0].0)))))
    }

    /// None if the server has not loaded it, as when its `node` is a wrapper that starts something else.
    pub async fn connect(folder: &Path) -> Option<Self> {
        let socket = BufReader::new(UnixStream::connect(folder.join(SOCKET)).await.ok()?);
        Some(Self { socket, owed: 0, line: Vec::new() })
    }

    /// Of a server that has exited, it is what that ran last. One that was killed has said nothing.
    pub async fn read(&mut self) -> Reading {
        let _ = self.socket.get_mut().write_all(b"\n").await;
        self.owed += 1;
        let mut all = Reading::default();
        while self.owed > 0 && self.socket.read_until(b'\n', &mut self.line).await.is_ok_and(|bytes| bytes > 0) {
            let Reading { points, files } = serde_json::from_slice(&std::mem::take(&mut self.line)).unwrap_or_default();
            all.points.extend(points);
            all.files.extend(files);
            self.owed -= 1;
        }
        all
    }
}
