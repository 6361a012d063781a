//! The server's life cycle: start, stop, start again, and its command line.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use contracts::{lock, t3::model::ThreadId};
use nix::sys::signal::Signal;
use tokio::time::timeout;

use super::{Attached, Stage};
use crate::{
    Error, Result,
    driver::{
        self, Client, Credential, Database, Feature,
        command_line::{self, STARTED},
        tools::SendResult,
    },
    error::Context,
    polling::Polling,
    process::{Child, Launch},
};

/// How long a server has between SIGTERM and SIGKILL. Some builds never exit by themselves.
const GRACE: Duration = Duration::from_secs(15);
/// How far back a thread's trouble is sought in a log that all rows share.
const RECENT_LOG_BYTES: u64 = 8 << 20;

/// The server from one start to the next stop.
pub struct Server {
    pub client: Client,
    pub database: Database,
    /// None if the user has started it.
    process: Option<Child>,
}

impl Server {
    /// Whether its table of effects is gone, though it does not say that it lacks one.
    pub fn has_lost_its_outbox(&self) -> bool {
        !self.database.has_outbox() && self.client.has(Feature::Outbox)
    }
}

/// How a person gets into a running server.
pub struct Entrance {
    pub address: SocketAddr,
    /// An address that signs one browser in, or why there is none.
    pub link: Result<String>,
    pub pid: Option<u32>,
    /// T3's home.
    pub home: PathBuf,
}

impl Stage {
    fn launch(&self, args: &[impl AsRef<str>], input: String, log: PathBuf) -> Launch {
        let (program, mut all) = self.home.tenant().target.command(&self.config.binary);
        all.extend(args.iter().map(|arg| arg.as_ref().to_owned()));
        Launch { program, args: all, env: self.home.environment(), cwd: self.home.project(), input, log }
    }

    pub(super) async fn start_server(&self) -> Result<()> {
        let token = driver::new_id();
        self.hub.keep_secret(&token);
        let input = command_line::bootstrap(&self.home.tenant().names, self.address.port(), self.home.t3(), &token)?;
        let log = File::options().create(true).append(true).read(true).open(self.home.log());
        let log = log.and_then(|mut log| log.seek(SeekFrom::End(0)).map(|_| log)).cannot("open the server's log")?;
        let mut launch = self.launch(&command_line::START, input, self.home.log());
        launch.env.extend(self.install_probe()?);
        let process = self.keeper.start(launch).await?;

        let patience = self.config.timeout.saturating_mul(2);
        let target = &self.home.tenant().target;
        let who = if target.is_a_revision() { format!("the base {target}") } else { "the target".to_owned() };
        tokio::select! {
            ended = process.ended() => return Err(self.with_log(&format!("{who} {} before it was up", ended.how))),
            started = timeout(patience, has_started(log)) => if started.is_err() {
                return Err(self.with_log(&format!("{who} was not up after {}", humantime::format_duration(patience))));
            },
        }

        self.sign_in(self.address, Credential::Bootstrap(&token), Some(process)).await?;
        self.meet_probe().await;
        Ok(())
    }

    /// Signs in to the user's server with a session that the target's own command line issues.
    pub(super) async fn attach(&self, attached: &Attached) -> Result<()> {
        let words = command_line::issue_session(&attached.home);
        let (success, output) = self.call("a session", self.run_command(&words)).await?;
        let token = command_line::issued(&output).filter(|_| success).ok_or_else(|| {
            Error::Target(format!("the target issued no session for {}: {output:.500}", attached.home.display()))
        })?;
        self.sign_in(attached.address, Credential::Bearer(token), None).await
    }

    fn t3_home(&self) -> PathBuf {
        self.config.target.attached.as_ref().map_or(self.home.t3(), |attached| attached.home.clone())
    }

    pub async fn entrance(&self) -> Result<Entrance> {
        let server = self.server()?;
        let link = match self.config.target.is_builtin() {
            true => Err(Error::Unsupported("the reference has no interface".into())),
            false => {
                self.call("a pairing link", server.client.pairing_link(|secret| self.hub.keep_secret(secret))).await
            }
        };
        let pid = server.process.as_ref().and_then(Child::pid);
        Ok(Entrance { address: server.client.address(), link, pid, home: self.t3_home() })
    }

    async fn sign_in(&self, address: SocketAddr, credential: Credential<'_>, process: Option<Child>) -> Result<()> {
        let connecting =
            Client::connect(address, &self.home.tenant().names, credential, |secret| self.hub.keep_secret(secret));
        let client = self.call("the sign-in", connecting).await?;
        let state_folders = self.home.tenant().names.state_folders.iter().map(|folder| self.t3_home().join(folder));
        let database = Database::open(state_folders, &client.version)?;
        client.watch_shell(self.streams.clone());
        let server = Arc::new(Server { client, database, process });
        let asked = Arc::downgrade(&server);
        self.hub.ask_with(move |session| asked.upgrade()?.database.thread_of_session(session).ok()?);
        *lock(&self.server) = Some(server);
        Ok(())
    }

    /// Stops the server alone, and starts it on the same port and home. Returns whether SIGTERM had to be escalated.
    pub(crate) async fn restart(&self, signal: Signal) -> Result<bool> {
        let escalated = self.stop_server(signal).await?;
        self.start_server().await.map(|()| escalated)
    }

    pub(super) async fn stop_server(&self, signal: Signal) -> Result<bool> {
        let server =
            lock(&self.server).take().ok_or_else(|| Error::Invalid("the server is already restarting".into()))?;
        server.client.closed().cancel();
        let process = server.process.clone().ok_or("it has no process").cannot("restart the server")?;
        drop(server);
        self.note_lines().await;
        self.keeper.signal(&process, signal).await?;
        let escalated = timeout(GRACE, process.ended()).await.is_err();
        if escalated {
            self.keeper.signal(&process, Signal::SIGKILL).await?;
            process.ended().await;
        }
        self.note_lines().await;
        Ok(escalated)
    }

    /// Sends with the target's own command line, as a client that is no thread.
    pub(crate) async fn send_from_outside(&self, thread: &ThreadId, message: &str) -> Result<SendResult> {
        let (success, output) = self.run_command(&command_line::send(&self.t3_home(), thread, message)).await?;
        if !success {
            let (success, help) = self.run_command(&command_line::SEND_HELP).await?;
            if command_line::lacks_send(success, &help) {
                return Err(Error::Unsupported("this build has no `thread send` command".into()));
            }
        }
        command_line::sent(success, &output)
    }

    /// Returns whether it succeeded, and all that it printed.
    async fn run_command(&self, args: &[impl AsRef<str>]) -> Result<(bool, String)> {
        let log = self.home.scratch.join(driver::new_id());
        let ended = self.keeper.start(self.launch(args, String::new(), log.clone())).await?.ended().await;
        Ok((ended.success, String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()))
    }

    /// What the end of the server's log says went wrong for a thread.
    pub(crate) fn logged_trouble(&self, thread: &ThreadId) -> Option<String> {
        let log = self.log_since(self.log_length().saturating_sub(RECENT_LOG_BYTES)).ok()?;
        driver::log::trouble_of(&log, thread).map(|trouble| self.hub.mask(trouble))
    }

    /// How long the server's log is now.
    pub(crate) fn log_length(&self) -> u64 {
        fs::metadata(self.home.log()).map_or(0, |log| log.len())
    }

    pub(super) fn log_since(&self, length: u64) -> io::Result<String> {
        let (mut file, mut log) = (File::open(self.home.log())?, Vec::new());
        file.seek(SeekFrom::Start(length))?;
        file.read_to_end(&mut log)?;
        Ok(String::from_utf8_lossy(&log).into_owned())
    }

    /// A target error with the end of the server's log.
    pub(crate) fn with_log(&self, problem: &str) -> Error {
        if let Some(Attached { address, home, .. }) = &self.config.target.attached {
            return Error::Target(format!("{problem}. It should be at {address}, on the home {}", home.display()));
        }
        let full = self.full_disk().map(|cause| format!(", and {cause}"));
        let problem = problem.to_owned() + &full.unwrap_or_default();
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

async fn has_started(mut log: File) {
    let (mut text, mut polling) = (Vec::new(), Polling::every(25));
    loop {
        let _ = log.read_to_end(&mut text);
        if memchr::memmem::find(&text, STARTED).is_some() {
            return;
        }
        text.drain(..text.len().saturating_sub(STARTED.len()));
        polling.pause().await;
    }
}
