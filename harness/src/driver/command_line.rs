//! The words with which T3 is started, and with which an outside client sends.

use std::path::{Path, PathBuf};

use contracts::t3::{Bootstrap, model::ThreadId};

use super::{names::ProductNames, tools::SendResult};
use crate::{Error, Result, error::Context};

/// Where a checkout's server begins.
pub const ENTRY_POINT: &str = "apps/server/src/bin.ts";
pub const START: [&str; 5] = ["start", "--bootstrap-fd", "0", "--log-level", "debug"];
/// The port opens before recovery has run, so only this line in the log tells when the server is really up.
pub const STARTED: &[u8] = b"startup phase: complete";
pub const SEND_HELP: [&str; 3] = ["thread", "send", "--help"];

/// The standard input that goes with [`START`].
pub fn bootstrap(names: &ProductNames, port: u16, home: PathBuf, token: &str) -> Result<String> {
    let bootstrap = Bootstrap {
        mode: "desktop".into(),
        no_browser: true,
        port,
        t3_home: home,
        host: "127.0.0.1".into(),
        desktop_bootstrap_token: token.to_owned(),
        tailscale_serve_enabled: false,
        tailscale_serve_port: 443,
    };
    let mut line = serde_json::to_value(&bootstrap).cannot("write the bootstrap line")?;
    line[&names.home_key] = line["t3Home"].clone();
    Ok(format!("{line}\n"))
}

/// What gives a token for the server that runs on `home`, as the last line of its output.
pub fn issue_session(home: &Path) -> Vec<String> {
    let home = home.display().to_string();
    let args =
        ["auth", "session", "issue", "--base-dir", &home, "--label", "understudy", "--ttl", "12h", "--token-only"];
    args.map(str::to_owned).into()
}

/// The token in what [`issue_session`] printed: a line of one word. Node's warnings and a blank line may be around it.
pub fn issued(output: &str) -> Option<&str> {
    output.lines().map(str::trim).rfind(|line| line.split_whitespace().count() == 1)
}

pub fn send(home: &Path, thread: &ThreadId, message: &str) -> Vec<String> {
    let home = home.display().to_string();
    let mut args = vec!["thread", "send", "--base-dir", &home, "--json", &thread.0];
    // T3's parser has not always passed what follows `--` on to a subcommand, so it is used only where needed.
    args.extend(message.starts_with('-').then_some("--"));
    args.push(message);
    args.into_iter().map(str::to_owned).collect()
}

/// The result in what [`send`] printed. Log lines may come before it.
pub fn sent(success: bool, output: &str) -> Result<SendResult> {
    let sent = output.lines().find_map(|line| serde_json::from_str(line).ok()).filter(|_| success);
    sent.ok_or_else(|| Error::refused("thread send", format!("{:.500}", output.trim())))
}

/// Whether the answer to [`SEND_HELP`] is the help of a command further up, as it is in a build without this one.
pub fn lacks_send(success: bool, help: &str) -> bool {
    success && help.to_lowercase().contains("usage") && !help.contains("thread send")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_found_among_warnings_and_blank_lines() {
        assert_eq!(issued("(node:1) Warning: first\na.b\n\n(node:1) Warning: last\n"), Some("a.b"));
        assert_eq!(issued("no such flag\n\n"), None);
    }

    #[test]
    fn only_another_commands_help_shows_that_a_build_cannot_send() {
        assert!(lacks_send(true, "USAGE\n  t3 <subcommand> [flags]"));
        assert!(!lacks_send(true, "USAGE\n  t3 thread send [flags] <thread>"));
        assert!(!lacks_send(false, "Unexpected positional argument. USAGE"));
        assert!(!lacks_send(true, ""));
    }
}
