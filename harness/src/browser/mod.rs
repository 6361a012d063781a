//! The user's Chrome or Chromium, driven by Playwright from a script that ships in the binary.
//!
//! ```text
//! a row's `Tabs` ── Unix socket ──► driver.cjs ── playwright-core ──► browser ──► the row's server
//! ```

mod programs;
mod tabs;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::json;
use tokio::net::UnixStream;

pub use self::tabs::{Bundled, Look, Picture, Setting, Tabs, Traffic};
use crate::{
    Error, Result,
    error::Context,
    polling::Polling,
    process::{Child, Keeper, Launch},
};

const SCRIPTS: [(&str, &str); 5] = [
    ("driver.cjs", include_str!("driver.cjs")),
    ("coverage.cjs", include_str!("coverage.cjs")),
    ("names.cjs", include_str!("names.cjs")),
    ("steady.cjs", include_str!("steady.cjs")),
    ("tab.cjs", include_str!("tab.cjs")),
];
const LOG: &str = "driver.log";

/// Dropping it ends the browser, and removes its profile.
pub struct Browser {
    folder: PathBuf,
    driver: Child,
    keeper: Keeper,
}

impl Browser {
    /// It returns at once, with the browser starting. `binary` is the `understudy` executable.
    pub async fn start(binary: &Path, node: &Path) -> Result<Self> {
        let orders = json!({"executable": programs::chromium()?, "library": programs::playwright(binary, node)?});
        // Chromium makes sockets there, whose paths must be short.
        let parent = Some(std::env::temp_dir()).filter(|folder| folder.as_os_str().len() < 32).unwrap_or("/tmp".into());
        let folder =
            tempfile::Builder::new().prefix("understudy-").tempdir_in(parent).cannot("make the browser's folder")?;
        let (keeper, folder) = (Keeper::new(binary, &[folder.path().to_owned()])?, folder.keep());
        for (name, text) in SCRIPTS.into_iter().chain([("orders.json", &*orders.to_string())]) {
            fs::write(folder.join(name), text).cannot("write the browser's driver")?;
        }
        let own = folder.display().to_string();
        let env = [("PATH", "/usr/bin:/bin"), ("HOME", &own), ("TMPDIR", &own), ("LANG", "C.UTF-8")];
        let launch = Launch {
            program: node.to_owned(),
            args: vec![format!("{own}/{}", SCRIPTS[0].0)],
            env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            cwd: folder.clone(),
            input: String::new(),
            log: folder.join(LOG),
        };
        Ok(Self { driver: keeper.start(launch).await?, folder, keeper })
    }

    /// The tabs of one row. Dropping them closes them.
    pub async fn tabs(&self, timeout: Duration) -> Result<Tabs> {
        let connected = async {
            let mut polling = Polling::every(25);
            loop {
                match UnixStream::connect(self.folder.join("socket")).await {
                    Err(_) if polling.again_within(timeout).await => {}
                    connected => return connected.map_err(|_| "did not start in time".to_owned()),
                }
            }
        };
        let connected = tokio::select! {
            biased;
            ended = self.driver.ended() => Err(ended.how),
            connected = connected => connected,
        };
        connected.map(|socket| Tabs::new(socket, timeout)).map_err(|how| {
            let log = fs::read_to_string(self.folder.join(LOG)).unwrap_or_default();
            let end =
                Vec::from_iter(log.lines().rev().take(20)).into_iter().rev().map(|line| format!("\n  {line:.200}"));
            Error::Harness(format!("the browser {how}:{}", String::from_iter(end)))
        })
    }

    /// Returns once no process of it is left.
    pub async fn close(&self) {
        self.keeper.sweep().await;
    }
}
