//! The Agent Client Protocol, version 1. It has no one real program, so the fake follows the specification.

mod agent;
mod conversation;
mod tools;
mod voice;

use std::{
    io,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use agent_client_protocol_schema::v1::{ClientCapabilities, Error};
use contracts::Provider;
use serde::Serialize;
use serde_json::{Value, json};

pub use self::agent::{Workspace, classify, describe, invalid, parse, prompt_text};
use crate::{
    engine::Habits,
    host::Host,
    jsonrpc::Questions,
    stdio::{self, Stdout},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Only a prompt can start a turn in ACP, so nothing wakes.
const HABITS: Habits = Habits {
    wakes: false,
    interrupt_kills_shell: true,
    goes_on_after_interrupt: true,
    shells_die_with_provider: false,
    can_change_id: false,
};

/// The connection to the client, which all sessions share.
struct Wire {
    host: Arc<Host>,
    questions: Mutex<Questions>,
    /// What the client has said that it can show.
    client: Mutex<ClientCapabilities>,
}

impl Wire {
    fn reply(&self, session: Option<&str>, id: &Value, outcome: Result<impl Serialize, Error>) {
        let frame = match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        };
        self.host.send(session, frame);
    }

    fn refuse(&self, session: Option<&str>, id: &Value, error: Error) {
        self.reply(session, id, Err::<(), _>(error));
    }
}

/// An error with its cause as the message, which is the part that every client shows.
pub fn because(mut error: Error, cause: impl Into<String>) -> Error {
    error.message = cause.into();
    error
}

pub async fn main(arguments: Vec<String>) -> io::Result<ExitCode> {
    let host = Host::new(Provider::Acp, Stdout);
    host.begin(&arguments).await?;
    if arguments.iter().any(|argument| argument == "--version") {
        println!("understudy {VERSION}");
        return Ok(ExitCode::SUCCESS);
    }
    let wire = Arc::new(Wire { host: host.clone(), questions: Mutex::default(), client: Mutex::default() });
    stdio::serve(&host, agent::Agent::new(wire)).await
}
