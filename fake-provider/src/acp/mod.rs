//! The Agent Client Protocol, version 1. It has no one real program, so the fake follows the specification.

mod agent;
mod conversation;
pub mod frames;
pub mod front;
mod tools;
mod voice;

use std::{
    io,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use agent_client_protocol_schema::v1::{
    AgentCapabilities, ClientCapabilities, Error, McpCapabilities, PromptCapabilities,
};
use contracts::Provider;
use serde_json::json;

use self::{frames::Dialect, front::Front};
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

const DIALECT: Dialect = Dialect {
    provider: Provider::Acp,
    name: "understudy",
    version: VERSION,
    capabilities: || {
        let (prompts, mcp) = (PromptCapabilities::new().image(true), McpCapabilities::new().http(true));
        json!(AgentCapabilities::new().load_session(true).prompt_capabilities(prompts).mcp_capabilities(mcp))
    },
    sign_in: || json!({"id": "none", "name": "No sign-in is needed"}),
    is_strict: true,
    options: [("allow-once", "Allow"), ("allow-always", "Always allow this command"), ("reject-once", "Reject")],
    bad_key: Error::auth_required,
    terminated: 143,
};

/// The connection to the client, which all sessions share.
struct Wire {
    host: Arc<Host>,
    questions: Mutex<Questions>,
    /// What the client has said that it can show.
    client: Mutex<ClientCapabilities>,
    /// Whether it was started as Grok is, which has a request of its own for a plan.
    is_grok: bool,
}

pub async fn main(arguments: Vec<String>) -> io::Result<ExitCode> {
    let host = Host::new(Provider::Acp, Stdout);
    host.begin(&arguments).await?;
    if arguments.iter().any(|argument| argument == "--version") {
        println!("understudy {VERSION}");
        return Ok(ExitCode::SUCCESS);
    }
    let is_grok = ["agent", "stdio"].iter().all(|word| arguments.iter().any(|argument| argument == word));
    let wire = Arc::new(Wire { host: host.clone(), is_grok, questions: Mutex::default(), client: Mutex::default() });
    stdio::serve(&host, Front::new(&host, agent::Agent::new(wire))).await
}
