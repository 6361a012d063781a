//! The one-shot call: `codex exec`. As in Codex, it is a client of the server in its own process.

use std::{
    env, fs, io,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use contracts::lock;
use serde_json::{Value, json};

use super::{Wire, config::Config, events::Report, history::History, server::Server};
use crate::{args::Args, oneshot};

pub async fn answer_once(wire: Arc<Wire>, config: Config, args: &Args, report: &Mutex<Report>) -> io::Result<ExitCode> {
    let schema = args.value("--output-schema").map(read_schema).transpose()?;
    let cwd = env::current_dir()?.join(args.value("--cd").unwrap_or_default()).components().collect();
    let mut server = Server::for_exec(wire.clone(), config, cwd);
    let (resumed, prompt) = match (args.word(1), args.has("--last")) {
        (Some("resume"), true) => (latest(&server, args), args.word(2)),
        (Some("resume"), false) => {
            let wanted = args.word(2).ok_or_else(|| io::Error::other("`exec resume` needs an id, a name or --last"))?;
            let named = server.stored_threads().find(|history| history.name.as_deref() == Some(wanted));
            (Some(named.map_or(wanted.to_owned(), |history| history.id)), args.word(3))
        }
        (prompt, _) => (None, prompt),
    };
    let text = oneshot::prompt(prompt.filter(|prompt| *prompt != "-"))?;

    let method = if resumed.is_some() { "thread/resume" } else { "thread/start" };
    let mut open = server.config.choices();
    json_patch::merge(
        &mut open,
        &json!({"threadId": resumed, "cwd": server.cwd, "ephemeral": args.has("--ephemeral")}),
    );
    if let Err(message) = server.serve(&Value::Null, method, &open) {
        eprintln!("Error: {method}: {method} failed: {message} (code {})", super::INVALID_REQUEST);
        return Ok(ExitCode::FAILURE);
    }
    let thread = server.threads.values().next().cloned().expect("a thread has just been opened");
    let images = args.values("--image").map(|path| json!({"type": "localImage", "path": path}));
    let input: Value = images.chain([json!({"type": "text", "text": text})]).collect();
    let turn = json!({"threadId": thread.id, "input": input, "outputSchema": schema});
    let start = || server.serve(&Value::Null, "turn/start", &turn).expect("the thread is idle, and the request sound");
    if !oneshot::play(&wire.host, &thread.session, start).await? {
        return Err(io::Error::other("the turn was interrupted"));
    }

    let answer = lock(report).outcome().map_err(io::Error::other)?;
    if !args.has("--json") {
        wire.host.write(None, &answer);
    }
    if let Some(path) = args.value("--output-last-message") {
        fs::write(path, answer).map_err(|error| io::Error::other(format!("cannot write {path}: {error}")))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// With none, Codex starts a new thread.
fn latest(server: &Server, args: &Args) -> Option<String> {
    let fits = |history: &History| {
        !history.archived && history.parent.is_none() && (args.has("--all") || history.cwd == server.cwd)
    };
    server.stored_threads().filter(fits).max_by_key(History::updated_ms).map(|history| history.id)
}

fn read_schema(path: &str) -> io::Result<Value> {
    let schema = fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    schema.map_err(|error| io::Error::other(format!("cannot read the output schema {path}: {error}")))
}
