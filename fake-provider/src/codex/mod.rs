//! Codex: `app-server`, which serves many threads over JSON-RPC, and the one-shot `exec`.

mod approval;
mod catalogue;
mod config;
mod diff;
mod exec;
mod history;
mod items;
mod lifecycle;
mod notes;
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
    sync::{Arc, Mutex},
};

use contracts::{Provider, time};
use serde_json::{Value, json};

use self::config::Config;
use crate::{
    args::Args,
    engine::Habits,
    host::Host,
    jsonrpc::Questions,
    stdio::{self, Stdout},
};

/// The release whose behaviour the fake follows.
const VERSION: &str = "0.177.3";

const HABITS: Habits = Habits {
    wakes: false,
    interrupt_kills_shell: false,
    goes_on_after_interrupt: true,
    shells_die_with_provider: true,
};

/// Codex gives every error this code.
const INVALID_REQUEST: i32 = -32600;

/// The connection to the host, which all threads share.
struct Wire {
    host: Arc<Host>,
    approvals: Mutex<Questions>,
}

impl Wire {
    fn notify(&self, thread: Option<&str>, method: &str, params: Value) {
        self.host.send(thread, json!({"method": method, "params": params, "emittedAtMs": time::now_ms()}));
    }

    fn reply(&self, thread: Option<&str>, id: &Value, outcome: Result<Value, String>) {
        let frame = match outcome {
            Ok(result) => json!({"id": id, "result": result}),
            Err(message) => json!({"error": {"code": INVALID_REQUEST, "message": message}, "id": id}),
        };
        self.host.send(thread, frame);
    }
}

pub async fn main(args: Args) -> io::Result<ExitCode> {
    if args.has("--version") || args.has("-V") {
        println!("codex-cli {VERSION}");
        return Ok(ExitCode::SUCCESS);
    }
    let config = Config::from_args(&args).map_err(io::Error::other)?;
    let host = Host::new(Provider::Codex, Stdout);
    if args.has("app-server") {
        let wire = Arc::new(Wire { host: host.clone(), approvals: Mutex::default() });
        stdio::serve(&host, server::Server::new(wire, config)?).await
    } else if args.has("exec") {
        exec::answer_once(&host, &config, &args).await
    } else {
        Err(io::Error::other("the fake has no interactive mode; use `app-server` or `exec`"))
    }
}
