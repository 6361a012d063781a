//! The command line.

mod arguments;
mod catalogue;
mod check;
mod common;
mod compare;
mod contracts;
mod explore;
mod hub;
mod job;
mod pause;
mod problem;
mod prove;
mod publish;
mod register;
mod report;
mod run;
mod schema;
mod serve;
mod terminal;
mod watch;

use std::{io::Write, path::PathBuf, process::ExitCode};

use ::contracts::Provider;
use clap::{CommandFactory, Parser, Subcommand};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::problem::{Exit, Problem};

/// A scripted stand-in for coding agents, and an MCP server that sends as them.
#[derive(Parser)]
#[command(name = "understudy", version, after_help = problem::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Give the evidence for your branch: what it mends, what else it does, and which of its lines never ran
    Prove(prove::ProveArgs),
    /// Drive a target through scenarios, and say what it did
    Run(run::RunArgs),
    /// Run scenarios on two targets, and show which rows changed
    Compare(compare::CompareArgs),
    /// Walk at random, and find broken invariants on one target or differences between two
    Explore(explore::ExploreArgs),
    /// Render a run's reports again from its result.json, or merge its shards
    Report(report::ReportArgs),
    /// Start a target, and let an MCP client send and delegate as any of its threads
    Serve(serve::ServeArgs),
    /// Check scenario, rules, script and invariants files without running them
    Check {
        /// Files, or folders of them
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Also hold scenarios against this checkout's contracts [default: the one that this folder is in, if any]
        #[arg(long, value_name = "DIR")]
        t3: Option<String>,
    },
    /// Look up what a build's commands, methods and MCP tools take, and what its threads have
    Contracts(contracts::ContractsArgs),
    /// List the scenarios that ship with understudy
    List,
    /// Add the fake to the providers of a T3 home, to use it by hand
    Register(register::RegisterArgs),
    /// Put a link for each fake in a folder, for another orchestrator to start
    Link {
        /// It is made if it is missing
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Run a hub, or reach one: gates and the journal for a harness of your own
    Hub(hub::HubArgs),
    /// Print a JSON Schema for editors; without KIND, one that fits scenario and rules files alike
    Schema { kind: Option<schema::Kind> },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Be a fake provider: claude, codex, opencode or acp
    Provider {
        provider: Provider,
        /// That program's own arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
}

pub fn main() -> ExitCode {
    let done = match Cli::parse().command {
        Command::Prove(args) => until_signalled(async |cancel| prove::prove(args, &cancel).await),
        Command::Run(args) => carry_out(&args),
        Command::Compare(args) => carry_out(&args),
        Command::Explore(args) => until_signalled(async |cancel| explore::explore(args, &cancel).await),
        Command::Report(args) => report::report(&args),
        Command::Serve(args) => until_signalled(async |cancel| serve::serve(args, &cancel).await),
        Command::Check { files, t3 } => check::check(&files, t3.as_deref()),
        Command::Contracts(args) => contracts::look_up(&args),
        Command::List => catalogue::list(),
        Command::Register(args) => register::register(&args),
        Command::Link { folder } => register::link(&folder),
        Command::Hub(args) => hub::hub(args),
        Command::Schema { kind } => Ok(schema::print_schema(kind)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "understudy", &mut script);
            print(String::from_utf8_lossy(&script));
            Ok(Exit::Success)
        }
        Command::Provider { provider, args } => return fake_provider::run(provider, args),
    };
    ExitCode::from(done.unwrap_or_else(Problem::report) as u8)
}

/// Runs a command that has things to clean up. Ctrl-C, SIGTERM or a hang-up cancels its token instead of ending it.
fn until_signalled(command: impl AsyncFnOnce(CancellationToken) -> Result<Exit, Problem>) -> Result<Exit, Problem> {
    // Each held thread takes a descriptor here and several in the server, and the usual soft limit is 1024.
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = runtime.block_on(async {
        let cancel = CancellationToken::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, cancel) = (signal(kind)?, cancel.clone());
            tokio::spawn(async move { signals.recv().await.inspect(|()| cancel.cancel()) });
        }
        let orphaned = cancel.clone();
        crate::launcher::follow(move || orphaned.cancel());
        command(cancel).await
    });
    // A read of standard input may still be pending.
    runtime.shutdown_background();
    done
}

/// Prints to standard output. A reader that has gone, as `head` does, is no failure of ours.
fn print(text: impl std::fmt::Display) {
    let _ = write!(anstream::stdout(), "{text}");
}

fn carry_out(job: &impl job::Job) -> Result<Exit, Problem> {
    until_signalled(async |cancel| match job.common().watch {
        true => watch::watch(job, &cancel).await,
        false => job::once(job, &cancel).await,
    })
}
