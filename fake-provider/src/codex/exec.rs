//! The one-shot call: `codex exec`, with the prompt as an argument or on standard input.

use std::{
    env, fs, io,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use contracts::{lock, script::Step};
use serde_json::Value;

use super::{HABITS, config::Config, items::TurnError};
use crate::{
    args::Args,
    engine::{Event, Lack, Session, Setup, Voice},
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

    fn lacks(&self, step: &Step) -> Option<Lack> {
        let needs_a_host = matches!(step, Step::Question(_) | Step::Plan(_) | Step::Subagent(_));
        needs_a_host.then(|| Lack::Protocol("the fake's `exec` gives only a last message; use `app-server`".into()))
    }
}

pub async fn answer_once(host: &Arc<Host>, config: &Config, args: &Args) -> io::Result<ExitCode> {
    if args.has("--json") {
        return Err(io::Error::other("the fake's `exec` has no --json; use `app-server` for events"));
    }
    let schema = args.value("--output-schema").map(read_schema).transpose()?;
    let cwd = env::current_dir()?.join(args.value("--cd").or(args.value("-C")).unwrap_or_default());
    let last = Arc::new(Mutex::new(Ok(String::new())));
    let session =
        Session::open(host, &crate::uuid(), HABITS, Setup { cwd, ..Setup::default() }, LastWord(last.clone()));
    session.set_mcp(config.mcp_servers().map_err(io::Error::other)?);

    if !oneshot::play(host, &session, args.positional(SWITCHES).nth(1)).await? {
        return Err(io::Error::other("the turn was interrupted"));
    }

    let reply = lock(&last).clone().map_err(io::Error::other)?;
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
