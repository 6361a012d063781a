//! The fake providers: one engine that plays scripts, and a thin module for each protocol.
//!
//! ```text
//! host's frames ─► protocol module ─► Session ─► engine ─► Voice ─► protocol module ─► host
//!                                                  │
//!                                    shells, MCP calls, the hub
//! ```
//!
//! This crate is a part of `t3-understudy` and has no stable API of its own.
//!
//! ```
//! let code = t3_understudy_fake_provider::run(contracts::Provider::Claude, vec!["--version".into()]);
//! assert_eq!(code, std::process::ExitCode::SUCCESS);
//! ```

mod acp;
mod args;
mod claude;
mod codex;
mod engine;
mod host;
mod jsonrpc;
mod oneshot;
mod opencode;
mod stdio;
mod surface;

use std::process::ExitCode;

use contracts::Provider;

/// Acts as `provider`, given that program's own arguments, until the real one would exit.
pub fn run(provider: Provider, args: Vec<String>) -> ExitCode {
    let play = async {
        match provider {
            Provider::Acp => acp::main(args).await,
            Provider::Claude => claude::main(args).await,
            Provider::Codex => codex::main(args).await,
            Provider::Opencode => opencode::main(args).await,
            other => Err(std::io::Error::other(format!("this release has no fake for {other}"))),
        }
    };
    // One thread keeps frames, faults and journal entries in the order in which they were caused.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.and_then(|runtime| runtime.block_on(play)).unwrap_or_else(|error| {
        eprintln!("understudy {provider}: {error}");
        ExitCode::FAILURE
    })
}

/// A random version 4 UUID.
fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// 32 random hexadecimal digits.
fn hex_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
