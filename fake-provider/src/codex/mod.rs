//! Codex: `app-server`, which serves many threads over JSON-RPC, and the one-shot `exec`.

mod approval;
mod catalogue;
mod config;
mod diff;
mod events;
mod exec;
mod history;
mod items;
mod lifecycle;
mod lists;
mod notes;
mod options;
mod params;
mod server;
mod settings;
mod subagent;
mod thread;
mod tools;
mod turn;
mod voice;

use std::{
    io,
    process::ExitCode,
    sync::{Arc, Mutex, OnceLock},
};

use contracts::{Provider, time};
use serde_json::{Value, json};

use self::config::Config;
use crate::{
    engine::Habits,
    host::Host,
    jsonrpc::Questions,
    stdio::{self, Stdout},
    surface::{Surface, lacks},
};

const SURFACE: Surface = Surface(include_str!("../../surface/codex.txt"));

/// The release whose behaviour the fake follows.
const VERSION: &str = "0.177.3";

const HABITS: Habits = Habits {
    wakes: false,
    interrupt_kills_shell: false,
    goes_on_after_interrupt: true,
    shells_die_with_provider: true,
    can_change_id: false,
};

/// Codex gives every error this code.
const INVALID_REQUEST: i32 = -32600;

/// The connection to the host, which all threads share.
struct Wire {
    host: Arc<Host>,
    approvals: Mutex<Questions>,
    /// Under `exec`, where nobody could approve anything.
    is_unattended: bool,
    /// The notifications that the host has opted out of.
    unwanted: OnceLock<Vec<String>>,
}

impl Wire {
    fn notify(&self, thread: Option<&str>, method: &str, params: Value) {
        if self.unwanted.get().is_none_or(|unwanted| !unwanted.iter().any(|it| it == method)) {
            self.host.send(thread, json!({"method": method, "params": params, "emittedAtMs": time::now_ms()}));
        }
    }

    fn reply(&self, thread: Option<&str>, id: &Value, outcome: Result<Value, String>) {
        let frame = match outcome {
            Ok(result) => json!({"id": id, "result": result}),
            Err(message) => json!({"error": {"code": INVALID_REQUEST, "message": message}, "id": id}),
        };
        self.host.send(thread, frame);
    }
}

pub async fn main(arguments: Vec<String>) -> io::Result<ExitCode> {
    let args = match options::parse(arguments.clone()) {
        Ok(args) => args,
        Err(message) => {
            eprintln!("error: {message}");
            return Ok(ExitCode::from(2));
        }
    };
    let (is_exec, report) = (matches!(args.word(0), Some("exec" | "e")), Arc::<Mutex<events::Report>>::default());
    let host = match is_exec {
        true => Host::new(Provider::Codex, events::Events { report: report.clone(), are_shown: args.has("--json") }),
        false => Host::new(Provider::Codex, Stdout),
    };
    host.begin(&arguments).await?;
    if args.has("--version") {
        println!("codex-cli {VERSION}");
        return Ok(ExitCode::SUCCESS);
    }
    if args.has("--help") || args.word(0) == Some("help") {
        println!("{}", SURFACE.help("codex"));
        return Ok(ExitCode::SUCCESS);
    }
    let config = Config::load(&args).map_err(io::Error::other)?;
    let wire =
        Wire { host: host.clone(), approvals: Mutex::default(), is_unattended: is_exec, unwanted: OnceLock::new() };
    match args.word(0) {
        _ if is_exec => exec::answer_once(Arc::new(wire), config, &args, &report).await,
        Some("app-server") => stdio::serve(&host, server::Server::new(Arc::new(wire), config)?).await,
        _ => Err(io::Error::other(lacks("an interactive mode; use `app-server` or `exec`"))),
    }
}
