//! The server's life cycle: start, stop, start again, and its command line.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use contracts::{lock, t3::model::ThreadId};
use nix::sys::signal::Signal;
use tokio::time::timeout;

use super::Stage;
use crate::{
    Error, Result,
    driver::{
        self, Client, Database,
        command_line::{self, STARTED},
        tools::SendResult,
    },
    error::Context,
    process::{self, Child, Launch},
};

/// How long a server has between SIGTERM and SIGKILL. Some builds never exit by themselves.
const GRACE: Duration = Duration::from_secs(15);

/// The server from one start to the next stop.
pub struct Server {
    pub client: Client,
    pub database: Database,
    process: Child,
}

impl Stage {
    fn launch(&self, args: &[impl AsRef<str>], input: String, log: PathBuf) -> Launch {
        let (program, mut all) = self.config.target.command(&self.config.binary);
        all.extend(args.iter().map(|arg| arg.as_ref().to_owned()));
        Launch { program, args: all, env: self.home.environment(), cwd: self.home.project(), input, log }
    }

    pub(super) async fn start_server(&self) -> Result<()> {
        let token = driver::new_id();
        self.hub.keep_secret(&token);
        let port = self.port.local_addr().cannot("read the reserved port")?.port();
        let input = command_line::bootstrap(port, self.home.t3(), &token)?;
        let log = File::options().create(true).append(true).read(true).open(self.home.log());
        let log = log.and_then(|mut log| log.seek(SeekFrom::End(0)).map(|_| log)).cannot("open the server's log")?;
        let process = self.keeper.start(self.launch(&command_line::START, input, self.home.log())).await?;

        let patience = self.config.timeout.saturating_mul(2);
        tokio::select! {
            ended = process.ended() => return Err(self.with_log(&format!("the target {} before it was up", ended.how))),
            started = timeout(patience, has_started(log)) => if started.is_err() {
                return Err(self.with_log(&format!("the target was not up after {}", humantime::format_duration(patience))));
            },
        }

        let client =
            self.call("the sign-in", Client::connect(port, &token, |secret| self.hub.keep_secret(secret))).await?;
        let database = Database::open(self.home.state_folders(), &client.version)?;
        client.watch_shell(self.streams.clone());
        let server = Arc::new(Server { client, database, process });
        let asked = Arc::downgrade(&server);
        self.hub.ask_with(move |session| asked.upgrade()?.database.thread_of_session(session).ok()?);
        *lock(&self.server) = Some(server);
        Ok(())
    }

    /// Stops the server alone, and starts it on the same port and home. Returns whether SIGTERM had to be escalated.
    pub(crate) async fn restart(&self, signal: Signal) -> Result<bool> {
        let server =
            lock(&self.server).take().ok_or_else(|| Error::Invalid("the server is already restarting".into()))?;
        server.client.closed().cancel();
        let process = server.process.clone();
        drop(server);
        self.keeper.signal(&process, signal).await?;
        let escalated = timeout(GRACE, process.ended()).await.is_err();
        if escalated {
            self.keeper.signal(&process, Signal::SIGKILL).await?;
            process.ended().await;
        }
        self.start_server().await?;
        Ok(escalated)
    }

    /// Sends with the target's own command line, as a client that is no thread.
    pub(crate) async fn send_from_outside(&self, thread: &ThreadId, message: &str) -> Result<SendResult> {
        let (success, output) = self.run_command(&command_line::send(&self.home.t3(), thread, message)).await?;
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

    /// How long the server's log is now.
    pub(crate) fn log_length(&self) -> u64 {
        fs::metadata(self.home.log()).map_or(0, |log| log.len())
    }

    /// An error, if there is a sign that we or the server ran out of file descriptors since the log was this long.
    /// A row then fails in any number of ways, and none is the target's fault.
    pub(crate) fn shortage(&self, log_length: u64) -> Option<Error> {
        let mut log = Vec::new();
        let read = File::open(self.home.log())
            .and_then(|mut file| file.seek(SeekFrom::Start(log_length)).and_then(|_| file.read_to_end(&mut log)));
        let said = [String::from_utf8_lossy(&log).into_owned(), format!("{:?} {:?}", read.err(), self.hub.trouble())];
        let is_said = said.iter().any(|text| text.contains("Too many open files") || text.contains("EMFILE"));
        let mut processes = self.keeper.children().into_iter().chain([std::process::id()]);
        (is_said || processes.any(process::is_short_of_descriptors))
            .then(|| Error::Harness("the run ran out of file descriptors; raise `ulimit -n`, or lower --jobs".into()))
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
