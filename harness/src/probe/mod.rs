//! The script that Node preloads into a server, and the client of it. It changes no file of the server's.
//!
//! It is told *points*, which are places in the server's files, and says which of them have run. Where a row needs that,
//! it also *controls* the server: it moves the clock, counts work, and dies at a chosen commit.

mod controls;
mod watch;

use std::{fs, io, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

pub use self::{
    controls::{Commit, Counts, Doom, Request},
    watch::{Points, Reading, Seen, Watch, WatchedFile},
};

const SCRIPTS: [(&str, &str); 7] = [
    ("probe.cjs", include_str!("probe.cjs")),
    ("clock.cjs", include_str!("clock.cjs")),
    ("commits.cjs", include_str!("commits.cjs")),
    ("controls.cjs", include_str!("controls.cjs")),
    ("lines.cjs", include_str!("lines.cjs")),
    ("work.cjs", include_str!("work.cjs")),
    ("workers.cjs", include_str!("workers.cjs")),
];
const SOCKET: &str = "socket";

pub struct Probe {
    socket: BufReader<UnixStream>,
    last_id: u64,
    /// As much of an answer as had come when a wait was given up.
    line: Vec<u8>,
    /// The lines in the answers that nobody waited for, as that of a server which exits.
    unclaimed: Reading,
}

#[derive(Deserialize)]
struct Answer {
    id: u64,
    value: Value,
}

impl Probe {
    /// Lays the probe out in `folder`, and returns the variable that has Node load it. With a `clock`, which is the file
    /// for its shift, it controls the server.
    pub fn install(folder: &Path, watch: &Watch, clock: Option<&Path>) -> io::Result<(String, String)> {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)?;
        SCRIPTS.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        fs::write(folder.join("orders.json"), json!({"files": watch.files, "clock": clock}).to_string())?;
        // Unlike `--import`, this reaches a worker that is made from inline CommonJS.
        Ok(("NODE_OPTIONS".to_owned(), format!("--require {}", json!(folder.join(SCRIPTS[0].0)))))
    }

    /// None if the server has not loaded it, as when its `node` is a wrapper that starts something else.
    pub async fn connect(folder: &Path) -> Option<Self> {
        let socket = BufReader::new(UnixStream::connect(folder.join(SOCKET)).await.ok()?);
        Some(Self { socket, last_id: 0, line: Vec::new(), unclaimed: Reading::default() })
    }

    /// None if the server has gone.
    pub async fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Option<T> {
        self.last_id += 1;
        let mut line = json!(request);
        line["id"] = self.last_id.into();
        let _ = self.socket.get_mut().write_all(format!("{line}\n").as_bytes()).await;
        while self.socket.read_until(b'\n', &mut self.line).await.ok()? > 0 {
            let Answer { id, value } = serde_json::from_slice(&std::mem::take(&mut self.line)).ok()?;
            if id == self.last_id {
                return serde_json::from_value(value).ok();
            }
            self.unclaimed.add(serde_json::from_value(value).unwrap_or_default());
        }
        None
    }

    /// What has run since the last reading. Of a server that has exited, it is what that ran last. One that was killed has
    /// said nothing.
    pub async fn read(&mut self) -> Reading {
        let reading = self.ask(Request::Lines).await.unwrap_or_default();
        self.unclaimed.add(reading);
        std::mem::take(&mut self.unclaimed)
    }
}
