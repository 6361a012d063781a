//! The one-shot call: `claude -p`, with the prompt as an argument or on standard input.

use std::{
    io::{self, Read},
    process::ExitCode,
};

use contracts::limits::LINE_BYTES;

use super::Conversation;
use crate::{
    args::Args,
    engine::{Arrival, Prompt, Session},
};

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
];

pub async fn answer_once(conversation: &Conversation, session: &Session, args: &Args) -> io::Result<ExitCode> {
    if !args.has("-p") && !args.has("--print") {
        return Err(io::Error::other("the fake has no interactive mode; pass -p, or --input-format stream-json"));
    }
    let text = match args.positional(SWITCHES).next() {
        Some(text) => text.to_owned(),
        None => io::read_to_string(io::stdin().take(LINE_BYTES as u64))?,
    };
    conversation.state().input_ended = true;
    let terminated = conversation.host.terminated()?;
    session.prompt(Prompt { id: None, text, arrival: Arrival::Queue });
    let finished = tokio::select! {
        () = session.settled(false) => true,
        () = terminated => false,
    };
    conversation.host.shells.kill_all();
    if !finished {
        return Ok(ExitCode::from(143));
    }

    let result = conversation.state().last_result.clone();
    match args.value("--output-format") {
        Some("stream-json") => {}
        Some("json") => println!("{result}"),
        _ => println!("{}", result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or_default()),
    }
    Ok(conversation.exit_code())
}
