//! The one-shot call: `codex exec`, with the prompt as an argument or on standard input.

use std::{
    env, fs,
    io::{self, Read},
    process::ExitCode,
    sync::{Arc, Mutex},
};

use contracts::{limits::LINE_BYTES, lock};
use serde_json::Value;

use super::{HABITS, config::Config, items::TurnError};
use crate::{
    args::Args,
    engine::{Arrival, Event, Prompt, Session, Setup, Voice},
    host::Host,
    oneshot,
};

/// The flags that take no value, after which a word is the prompt.
const SWITCHES: &[&str] = &[
    "--ephemeral",
    "--skip-git-repo-check",
    "--full-auto",
    "--dangerously-bypass-approvals-and-sandbox",
    "--ignore-user-config",
    "--ignore-rules",
    "--strict-config",
    "--oss",
    "-",
];

/// Keeps the last message, or why the turn failed. Nobody is there to allow a command, so asking is a denial.
struct LastWord(Arc<Mutex<Result<String, String>>>);

impl Voice for LastWord {
    fn tell(&mut self, event: Event<'_>) {
        match event {
            Event::Said(text) => *lock(&self.0) = Ok(text.to_owned()),
            Event::TurnEnded(ending) => {
                if let Some(error) = TurnError::of(ending) {
                    *lock(&self.0) = Err(error.message);
                }
            }
            _ => {}
        }
    }
}

pub async fn answer_once(host: &Arc<Host>, config: &Config, args: &Args) -> io::Result<ExitCode> {
    if args.has("--json") {
        return Err(io::Error::other("the fake's `exec` has no --json; use `app-server` for events"));
    }
    let schema = args.value("--output-schema").map(read_schema).transpose()?;
    let text = match args.positional(SWITCHES).nth(1) {
        Some(text) => text.to_owned(),
        None => io::read_to_string(io::stdin().take(LINE_BYTES as u64))?,
    };
    let cwd = env::current_dir()?.join(args.value("--cd").or(args.value("-C")).unwrap_or_default());
    let last = Arc::new(Mutex::new(Ok(String::new())));
    let session =
        Session::open(host, &crate::uuid(), HABITS, Setup { cwd, ..Setup::default() }, LastWord(last.clone()));
    session.set_mcp(config.mcp_servers().map_err(io::Error::other)?);

    let terminated = host.terminated()?;
    session.prompt(Prompt { id: None, text, arrival: Arrival::Queue });
    let outcome = tokio::select! {
        () = session.settled(false) => lock(&last).clone(),
        () = terminated => Err("the turn was interrupted".into()),
    };
    host.shells.kill_all();

    let reply = outcome.map_err(io::Error::other)?;
    let answer = schema.map(|schema| oneshot::structured(&schema, &reply).to_string()).unwrap_or(reply);
    host.write(None, &answer);
    if let Some(path) = args.value("--output-last-message").or(args.value("-o")) {
        fs::write(path, answer).map_err(|error| io::Error::other(format!("cannot write {path}: {error}")))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn read_schema(path: &str) -> io::Result<Value> {
    let schema = fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    schema.map_err(|error| io::Error::other(format!("cannot read the output schema {path}: {error}")))
}
