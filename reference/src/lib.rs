//! understudy's built-in stand-in for T3: the rules of the work clock, the queue and restarts, behind T3's own
//! bootstrap, RPC, MCP and SQLite surface. It is no evidence about T3.
//!
//! ```text
//! surface (HTTP, WebSocket, MCP) ─► state (threads, runs, SQLite) ◄─► hosts (Claude, Codex, OpenCode)
//! ```
//!
//! This crate is a part of `t3-understudy` and has no stable API of its own.
//!
//! ```
//! // With no server in that home, an outside client's message is refused.
//! let args = ["after", "thread", "send", "--base-dir", "no-such-home", "thread-1", "hello"];
//! assert_eq!(t3_understudy_reference::run(args.map(String::from).into()), std::process::ExitCode::FAILURE);
//! ```

mod home;
mod hosts;
mod rules;
mod send;
mod server;
mod settings;
mod state;
mod surface;

use std::{io, path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::rules::Rules;

/// A thread's place among the state's threads. Threads are never removed.
type Slot = usize;

#[derive(Parser)]
#[command(name = "understudy __reference", no_binary_name = true)]
struct Arguments {
    #[command(flatten)]
    rules: Rules,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve until SIGTERM.
    Start {
        /// The descriptor that carries the bootstrap line.
        #[arg(long)]
        bootstrap_fd: u32,
        /// Taken because T3 takes it. There is one level.
        #[arg(long)]
        log_level: Option<String>,
    },
    /// Act on a thread of the running server, as an outside client.
    #[command(subcommand)]
    Thread(ThreadCommand),
}

#[derive(Subcommand)]
enum ThreadCommand {
    /// Send a message, queued if the thread is busy.
    Send {
        thread: String,
        #[arg(allow_hyphen_values = true)]
        message: String,
        /// The server's home.
        #[arg(long)]
        base_dir: PathBuf,
        /// Print the result as JSON.
        #[arg(long)]
        json: bool,
    },
}

/// Runs the reference. `args` are `before` or `after`, then T3's own arguments.
pub fn run(args: Vec<String>) -> ExitCode {
    let Arguments { rules, command } = Arguments::parse_from(args);
    let work = async {
        match command {
            Command::Start { bootstrap_fd, .. } => server::serve(rules, bootstrap_fd).await,
            Command::Thread(ThreadCommand::Send { thread, message, base_dir, json }) => {
                send::send(&home::Home::new(&base_dir), &thread, &message, json).await
            }
        }
    };
    // One thread, so that a change is committed before any task that it has woken can run.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.and_then(|runtime| runtime.block_on(work)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("understudy: {error}");
            ExitCode::FAILURE
        }
    }
}

fn new_id(kind: &str) -> String {
    format!("{kind}-{}", uuid::Uuid::new_v4())
}

fn now() -> String {
    contracts::time::iso(contracts::time::now_ms())
}

/// Puts what was being done before an error's own words.
fn context<E: std::fmt::Display>(doing: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{doing}: {error}"))
}
