//! `understudy serve`.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use contracts::Provider;
use harness::run::OutDir;
use mcp_server::{Config, Server, Toolset};
use tokio_util::sync::CancellationToken;

use super::{
    Exit, Problem,
    arguments::{FROM_HELP, ambient_rules, default_target_help, period, target},
    catalogue, print,
};

#[derive(Args)]
pub struct ServeArgs {
    #[arg(long, value_name = "TARGET", help = default_target_help())]
    t3: Option<String>,
    #[arg(long, value_name = "TARGET", help = FROM_HELP)]
    from: Option<String>,
    /// Speak MCP on standard input and output, until the input ends. This is the default
    #[arg(long, conflicts_with = "port")]
    stdio: bool,
    /// Speak MCP over HTTP on this loopback port, or with 0 on a free one, and print its URL and token as JSON
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The fake for threads that name none: claude, codex, opencode or acp [default: claude]
    #[arg(long, value_name = "P")]
    provider: Option<Provider>,
    /// The tools to list. `core` has a few, and a general one for the rest
    #[arg(long, value_name = "SET", default_value = "all", value_parser = ["core", "all"])]
    tools: String,
    /// Keep the target's home in this folder: new, empty, or an earlier run's [default: a temporary home]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The deadline of each wait; a server has twice as long to start
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
}

pub async fn serve(args: ServeArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let rules = ambient_rules()?;
    let (target, catalogue) = (target(args.t3.as_deref())?.upgraded_from(args.from.as_deref())?, catalogue::shipped()?);
    // Before the folder is claimed, so that a port in use costs no earlier results.
    let listener = mcp_server::listen(args.port.unwrap_or(0)).await?;
    let out = args.out.as_deref().map(|path| OutDir::claim(Some(path))).transpose()?;
    let config = Config {
        target,
        binary: std::env::current_exe()?,
        provider: args.provider,
        homes: out.as_ref().map(|out| out.homes("target")),
        timeout: args.timeout,
        rules,
        catalogue,
        tools: if args.tools == "core" { Toolset::Core } else { Toolset::All },
    };
    let server = Server::start(config, listener)?;
    if args.port.is_some() {
        print(format_args!("{}\n", serde_json::json!(server.controller())));
        server.serve_http(cancel).await?;
    } else {
        server.serve_stdio(cancel).await?;
    }
    Ok(Exit::Success)
}
