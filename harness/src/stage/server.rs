//! The server's life cycle: start, stop, start again, and its command line.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use contracts::{lock, t3::Bootstrap};
use nix::sys::signal::Signal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Stage;
use crate::{
    Error, Result,
    error::Context,
    process::{Child, Launch},
    t3::{self, Client, Database},
};

const STARTED: &[u8] = b"startup phase: complete";

/// How long a server has between SIGTERM and SIGKILL. Some builds never exit by themselves.
const GRACE: Duration = Duration::from_secs(15);

/// The server from one start to the next stop.
pub struct Life {
    pub client: Client,
    pub database: Database,
    process: Child,
}

/// How to stop the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Stopping {
    /// An orderly stop, as for an update.
    #[default]
    Sigterm,
    /// A crash.
    Sigkill,
}

impl Stage {
    fn launch(&self, args: &[&str], input: String, log: PathBuf) -> Launch {
        let (program, mut all) = self.config.target.command(&self.config.binary);
        all.extend(args.iter().map(|&arg| arg.to_owned()));
        Launch { program, args: all, env: self.home.environment(), cwd: self.home.project(), input, log }
    }

    pub(super) async fn start_server(&self) -> Result<Arc<Life>> {
        let token = t3::new_id();
        self.hub.keep_secret(&token);
        let port = self.port.local_addr().cannot("read the reserved port")?.port();
        let bootstrap = Bootstrap {
            mode: "desktop".into(),
            no_browser: true,
            port,
            t3_home: self.home.t3(),
            host: "127.0.0.1".into(),
            desktop_bootstrap_token: token.clone(),
            tailscale_serve_enabled: false,
            tailscale_serve_port: 443,
        };
        let input = serde_json::to_string(&bootstrap).cannot("write the bootstrap line")? + "\n";
        let log = File::options().create(true).append(true).read(true).open(self.home.log());
        let log = log.and_then(|mut log| log.seek(SeekFrom::End(0)).map(|_| log)).cannot("open the server's log")?;
        let args = ["start", "--bootstrap-fd", "0", "--log-level", "debug"];
        let process = self.keeper.start(self.launch(&args, input, self.home.log())).await?;

        let patience = self.config.timeout.saturating_mul(2);
        tokio::select! {
            ended = process.ended() => return Err(self.with_log(&format!("the target {} before it was up", ended.how))),
            started = timeout(patience, has_started(log)) => if started.is_err() {
                return Err(self.with_log(&format!("the target was not up after {}", humantime::format_duration(patience))));
            },
        }

        let client = self.call("the sign-in", Client::connect(port, &token, &self.hub)).await?;
        let database = Database::open(self.home.state_folders())?;
        if !database.has_runs()? {
            return Err(Error::Target(format!(
                "T3 {} has the older orchestrator, without runs or t3_thread_send, so it cannot be driven; give a later \
                 build. To use the fake in this one by hand, see `understudy register`",
                client.version
            )));
        }
        client.watch_shell(self.views.clone());
        let life = Arc::new(Life { client, database, process });
        *lock(&self.life) = Some(life.clone());
        Ok(life)
    }

    /// Stops the server alone, and starts it on the same port and home. Returns whether SIGTERM had to be escalated.
    pub(crate) async fn restart(&self, how: Stopping) -> Result<bool> {
        let life = lock(&self.life).take().ok_or_else(|| Error::Invalid("the server is already restarting".into()))?;
        life.client.rpc.closed.cancel();
        let process = life.process.clone();
        drop(life);
        self.keeper.signal(&process, if how == Stopping::Sigterm { Signal::SIGTERM } else { Signal::SIGKILL }).await?;
        let escalated = timeout(GRACE, process.ended()).await.is_err();
        if escalated {
            self.keeper.signal(&process, Signal::SIGKILL).await?;
            process.ended().await;
        }
        self.start_server().await?;
        Ok(escalated)
    }

    /// Runs the target's `thread send` against this home. Returns whether it succeeded, and all that it printed.
    pub(crate) async fn thread_send(&self, thread: &str, message: &str) -> Result<(bool, String)> {
        let log = self.home.scratch.join(t3::new_id());
        let home = self.home.t3().display().to_string();
        let mut args = vec!["thread", "send", "--base-dir", &home, "--json", thread];
        // T3's parser has not always passed what follows `--` on to a subcommand, so it is used only where needed.
        args.extend(message.starts_with('-').then_some("--"));
        args.push(message);
        let ended = self.keeper.start(self.launch(&args, String::new(), log.clone())).await?.ended().await;
        Ok((ended.success, String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()))
    }

    /// A target error with the end of the server's log.
    pub(crate) fn with_log(&self, problem: &str) -> Error {
        let log = fs::read(self.home.log()).unwrap_or_default();
        let log = self.hub.secrets().mask(String::from_utf8_lossy(&log).into_owned());
        let mut tail: Vec<_> = log.lines().rev().take(20).map(|line| format!("\n  {line:.200}")).collect();
        tail.reverse();
        let path = self.home.log();
        Error::Target(match tail.is_empty() {
            true => format!("{problem}. Its log, {}, is empty", path.display()),
            false => format!("{problem}. The end of {}:{}", path.display(), tail.concat()),
        })
    }
}

/// The port opens before recovery has run, so only the log tells when the server is really up.
async fn has_started(mut log: File) {
    let mut text = Vec::new();
    let mut pause = Duration::from_millis(1);
    loop {
        let _ = log.read_to_end(&mut text);
        if memchr::memmem::find(&text, STARTED).is_some() {
            return;
        }
        text.drain(..text.len().saturating_sub(STARTED.len()));
        tokio::time::sleep(pause).await;
        pause = (pause + Duration::from_millis(1)).min(Duration::from_millis(25));
    }
}
