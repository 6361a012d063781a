//! `understudy hub`: gates and the journal, for a harness in any language.

use std::{
    collections::BTreeSet,
    io::{self, BufRead, BufReader, ErrorKind, Write},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Args, Subcommand};
use contracts::{
    hub::{Answer, HUB_VAR, Hello},
    journal::{Entry, Event},
    time::Period,
};
use harness::{Error, hub::Hub, stage::DEFAULT_TIMEOUT};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Exit, Problem, arguments::period, print, terminal::harmless, until_signalled};

#[derive(Args)]
#[command(after_help = "Exit codes: 0 done; 1 the wait expired; 2 bad arguments; 3 no hub answered.")]
pub struct HubArgs {
    /// The hub's Unix socket
    #[arg(long, value_name = "PATH", env = HUB_VAR, global = true)]
    socket: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Listen until Ctrl-C or SIGTERM, after printing one JSON line
    Start,
    /// Wait until a script is at the gate, and print its journal entry
    Wait(AtGate),
    /// Wait in the same way, then let every script at the gate go on
    Release(AtGate),
    /// Print the journal, one JSON object a line
    Journal {
        /// Only the entries whose seq is greater
        #[arg(long, value_name = "N", default_value = "0")]
        after: u64,
    },
}

#[derive(Args)]
struct AtGate {
    /// The name in the script's gate step
    gate: String,
    /// How long to wait
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
}

pub fn hub(args: HubArgs) -> Result<Exit, Problem> {
    let socket =
        args.socket.ok_or_else(|| Problem::bad_input(format!("give the hub's socket with --socket or {HUB_VAR}")))?;
    match args.command {
        Command::Start => until_signalled(async |cancel| start(&socket, &cancel).await),
        Command::Wait(at) => wait(&socket, &Hello::Wait { gate: at.gate.clone() }, &at),
        Command::Release(at) => wait(&socket, &Hello::Release { gate: at.gate.clone() }, &at),
        Command::Journal { after } => show(&journal(&socket, after)?),
    }
}

async fn start(socket: &Path, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let _hub = Hub::start(socket, None).map_err(|error| Problem::bad_input(error.to_string()))?;
    let line = json!({"socket": std::path::absolute(socket)?.to_string_lossy(), "pid": std::process::id()});
    print(format_args!("{line}\n"));
    cancel.cancelled().await;
    Ok(Exit::Success)
}

fn wait(socket: &Path, hello: &Hello, at: &AtGate) -> Result<Exit, Problem> {
    if let Some(entries) = ask(socket, hello, at.timeout)? {
        return show(&entries);
    }
    let gate_of = |entry: Entry| match entry.event {
        Event::GateReached { gate } => Some(format!("`{gate}`")),
        _ => None,
    };
    let reached: BTreeSet<_> = journal(socket, 0)?.into_iter().filter_map(gate_of).collect();
    let saw = match reached.is_empty() {
        true => "no gate reached".to_owned(),
        false => format!("these gates reached so far: {}", Vec::from_iter(reached).join(", ")),
    };
    let expired = Error::expired(format!("a script at the gate `{}`", at.gate), at.timeout, saw);
    eprintln!("error: {}", harmless(&expired.to_string()));
    Ok(Exit::Failed)
}

fn journal(socket: &Path, after: u64) -> Result<Vec<Entry>, Error> {
    ask(socket, &Hello::Journal { after }, DEFAULT_TIMEOUT)?.ok_or_else(|| {
        let patience = String::from(Period(DEFAULT_TIMEOUT));
        Error::Harness(format!("the hub at {} gave no answer in {patience}", socket.display()))
    })
}

/// The hub's answer, if it comes in time. Hanging up withdraws the question, so a late script is not released.
fn ask(socket: &Path, hello: &Hello, timeout: Duration) -> Result<Option<Vec<Entry>>, Error> {
    let exchange = || -> io::Result<Answer> {
        let mut stream = UnixStream::connect(socket)?;
        // To a socket, zero would mean for ever.
        stream.set_read_timeout(Some(timeout.max(Duration::from_millis(1))))?;
        writeln!(stream, "{}", serde_json::to_string(hello)?)?;
        let line = BufReader::new(stream).lines().next().ok_or_else(|| io::Error::other("it went away"))??;
        Ok(serde_json::from_str(&line)?)
    };
    match exchange() {
        Ok(answer) => Ok(Some(answer.entries)),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(Error::Harness(format!(
            "no answer from a hub at {}: {error}. Start one with `understudy hub start`",
            socket.display()
        ))),
    }
}

fn show(entries: &[Entry]) -> Result<Exit, Problem> {
    let mut out = io::stdout().lock();
    for entry in entries {
        // Not through `print`, whose filter for colours would also drop characters from the data.
        match writeln!(out, "{}", serde_json::to_string(entry).map_err(io::Error::from)?) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(Exit::Success)
}
