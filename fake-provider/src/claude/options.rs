//! The command line: what Claude Code refuses, and what the fake must.

use std::path::Path;

use super::SURFACE;
use crate::{
    args::{Args, Misuse},
    surface::lacks,
};

const MODES: [&str; 6] = ["acceptEdits", "auto", "bypassPermissions", "manual", "dontAsk", "plan"];

/// An error is the whole text to print.
pub fn parse(arguments: Vec<String>) -> Result<Args, String> {
    let args = Args::parse(SURFACE, arguments).map_err(|misuse| match misuse {
        // It may be one that Claude Code has and keeps out of its help.
        Misuse::Unknown(flag) => {
            format!("error: unknown option '{flag}'\n({})", lacks(format_args!("the flag {flag}")))
        }
        Misuse::NoValue(flag) => format!("error: option '{flag}' argument missing"),
        Misuse::Lacked(message) => format!("error: {message}"),
    })?;
    choice(&args, "--output-format", &["text", "json", "stream-json"])?;
    choice(&args, "--input-format", &["text", "stream-json"])?;
    choice(&args, "--permission-prompts", &["host", "none"])?;
    if args.value("--permission-mode") != Some("default") {
        choice(&args, "--permission-mode", &MODES)?;
    }
    if let Some(turns) = args.value("--max-turns").filter(|turns| turns.parse::<usize>().is_err()) {
        return Err(format!("error: option '--max-turns <turns>' argument '{turns}' is invalid. It must be a number."));
    }
    match lacked(&args) {
        Some(what) => Err(format!("error: {}", lacks(what))),
        None => Ok(args),
    }
}

fn choice(args: &Args, flag: &str, allowed: &[&str]) -> Result<(), String> {
    match args.declaration(flag).zip(args.value(flag)).filter(|(_, value)| !allowed.contains(value)) {
        Some((flag, value)) => Err(format!(
            "error: option '{flag}' argument '{value}' is invalid. Allowed choices are {}.",
            allowed.join(", ")
        )),
        None => Ok(()),
    }
}

fn lacked(args: &Args) -> Option<String> {
    if let Some(command) = args.word(0).filter(|word| !args.has("--print") && SURFACE.refuses("Commands", word)) {
        return Some(format!("the command `{command}`"));
    }
    if args.value("--permission-prompt-tool").is_some_and(|tool| tool != "stdio") {
        return Some("--permission-prompt-tool with an MCP tool".into());
    }
    if args.has("--resume") && args.value("--resume").is_none() {
        return Some("--resume without an id".into());
    }
    args.values("--plugin-dir").chain(args.values("--plugin-dir-no-mcp")).find_map(lacked_in_plugin)
}

/// The fake loads no plugin, which matters only if that brings hooks.
pub fn lacked_in_plugin(folder: &str) -> Option<String> {
    let manifest = std::fs::read(Path::new(folder).join(".claude-plugin/plugin.json")).unwrap_or_default();
    let declares = serde_json::from_slice::<serde_json::Value>(&manifest).is_ok_and(|it| it.get("hooks").is_some());
    (declares || Path::new(folder).join("hooks/hooks.json").exists())
        .then(|| format!("the hooks of the plugin {folder}"))
}
