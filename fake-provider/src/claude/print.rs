//! The one-shot call: `claude -p`, with the prompt as an argument or on standard input.

use std::{io, process::ExitCode};

use super::{Conversation, TERMINATED};
use crate::{args::Args, engine::Session, oneshot};

/// The flags that take no value, after which a word is the prompt.
const SWITCHES: &[&str] = &[
    "-p",
    "--print",
    "--verbose",
    "--bare",
    "--dangerously-skip-permissions",
    "--allow-dangerously-skip-permissions",
    "--include-partial-messages",
    "--no-session-persistence",
    "--disable-slash-commands",
    "--strict-mcp-config",
    "--fork-session",
    "--forward-subagent-text",
];

pub async fn answer_once(conversation: &Conversation, session: &Session, args: &Args) -> io::Result<ExitCode> {
    if !args.has("-p") && !args.has("--print") {
        return Err(io::Error::other("the fake has no interactive mode; pass -p, or --input-format stream-json"));
    }
    conversation.state().input_ended = true;
    if !oneshot::play(&conversation.host, session, args.positional(SWITCHES).next()).await? {
        return Ok(ExitCode::from(TERMINATED));
    }

    let result = conversation.state().last_result.clone();
    match args.value("--output-format") {
        Some("stream-json") => {}
        Some("json") => println!("{result}"),
        _ => println!("{}", result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or_default()),
    }
    Ok(conversation.exit_code())
}
