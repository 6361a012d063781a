//! The command line: what Codex refuses, and what the fake must.

use super::SURFACE;
use crate::{
    args::{Args, Misuse},
    surface::lacks,
};

pub fn parse(arguments: Vec<String>) -> Result<Args, String> {
    let args = Args::parse(SURFACE, arguments).map_err(|misuse| match misuse {
        // It may be one that Codex has and keeps out of its help.
        Misuse::Unknown(flag) => {
            format!("unexpected argument '{flag}' found\n({})", lacks(format_args!("the flag {flag}")))
        }
        Misuse::NoValue(flag) => format!("a value is required for '{}' but none was supplied", long(flag)),
        Misuse::Lacked(message) => message,
    })?;
    let sandboxes = ["read-only", "workspace-write", "danger-full-access"];
    if let Some(sandbox) = args.value("--sandbox").filter(|sandbox| !sandboxes.contains(sandbox)) {
        return Err(format!("invalid value '{sandbox}' for '--sandbox <SANDBOX_MODE>'"));
    }
    if let Some(address) = args.value("--listen").filter(|address| *address != "stdio://") {
        return Err(lacks(format_args!("--listen {address}")));
    }
    let commands = (1..=args.words.len().min(2)).map(|depth| args.words[..depth].join(" "));
    match commands.into_iter().find(|command| SURFACE.refuses("Commands", command)) {
        Some(command) => Err(lacks(format_args!("the command `{command}`"))),
        None => Ok(args),
    }
}

/// A flag's declaration without its short name.
fn long(declaration: &str) -> &str {
    declaration.rsplit(", ").next().unwrap_or_default()
}
