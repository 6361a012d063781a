//! The one-shot call: `claude -p`, with the prompt as an argument or on standard input.

use std::{io, process::ExitCode};

use super::{Conversation, TERMINATED};
use crate::{args::Args, oneshot, surface::lacks};

pub async fn answer_once(conversation: &Conversation, args: &Args) -> io::Result<ExitCode> {
    if !args.has("--print") {
        return Err(io::Error::other(lacks("an interactive mode; pass -p, or --input-format stream-json")));
    }
    let prompt = oneshot::prompt(args.word(0))?;
    if prompt.trim().is_empty() {
        eprintln!("Error: Input must be provided either through stdin or as a prompt argument when using --print");
        return Ok(ExitCode::FAILURE);
    }
    conversation.state().input_ended = true;
    let session = conversation.session();
    if !oneshot::play(&conversation.host, session, || session.prompt(oneshot::queued(prompt))).await? {
        return Ok(ExitCode::from(TERMINATED));
    }

    let result = conversation.state().last_result.clone();
    match (args.value("--output-format"), conversation.state().max_turns) {
        (Some("stream-json"), _) => {}
        (Some("json"), _) => println!("{result}"),
        (_, Some(limit)) if result["subtype"] == "error_max_turns" => println!("Error: Reached max turns ({limit})"),
        _ => println!("{}", result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or_default()),
    }
    Ok(conversation.exit_code())
}
