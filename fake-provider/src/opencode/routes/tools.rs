//! MCP servers, shells, and the answers that a session waits for.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use contracts::lock;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Shared, data, located};
use crate::opencode::{
    admission::{Directory, Found, Params, Payload},
    conversation::Decision,
    error::{Answer, DONE, Refusal},
    mcp::Config,
};

#[derive(Deserialize)]
pub struct NewServer {
    config: Config,
}

pub async fn add_server(
    State(server): Shared,
    Path(Params { id, .. }): Path<Params>,
    Directory(directory): Directory,
    Payload(NewServer { config }): Payload<NewServer>,
) -> Answer<StatusCode> {
    config.server().keep_secrets(&server.host);
    if server.common.state().folder(&directory).mcp.add(&id, config.clone()) != Some(config) {
        // The real server connects now. The fake waits for the first call.
        for kind in ["mcp.status.changed", "mcp.resources.changed", "mcp.status.changed"] {
            server.common.publish(None, &directory, kind, json!({"server": id}));
        }
    }
    DONE
}

pub async fn remove_server(State(server): Shared, name: Path<Params>, directory: Directory) -> Answer<StatusCode> {
    let removed = server.common.state().folder(&directory.0).mcp.remove(&name.id);
    removed.ok_or_else(|| Refusal::missing("McpServer", "MCP server", "server", &name.id))?;
    server.common.publish(None, &directory.0, "mcp.status.changed", json!({"server": name.id}));
    DONE
}

pub async fn shell(State(server): Shared, shell: Path<Params>, Directory(directory): Directory) -> Answer {
    let state = server.common.state();
    let info = state.shells.get(&shell.id).filter(|info| info.cwd == directory);
    info.map(|info| located(&directory, info))
        .ok_or_else(|| Refusal::missing("Shell", "Shell command", "id", &shell.id))
}

pub async fn shells(State(server): Shared, Directory(directory): Directory) -> Json<Value> {
    let state = server.common.state();
    located(
        &directory,
        Vec::from_iter(state.shells.values().filter(|it| it.cwd == directory && it.status == "running")),
    )
}

/// In bytes.
#[derive(Deserialize)]
pub struct Page {
    cursor: Option<usize>,
    limit: Option<usize>,
}

pub async fn shell_output(
    State(server): Shared,
    shell: Path<Params>,
    page: Query<Page>,
    directory: Directory,
) -> Answer {
    let file = server.common.state().shells.get(&shell.id).filter(|it| it.cwd == directory.0).map(|it| it.file.clone());
    let file = file.ok_or_else(|| Refusal::missing("Shell", "Shell command", "id", &shell.id))?;
    let all = std::fs::read(file).unwrap_or_default();
    let start = page.cursor.unwrap_or_default().min(all.len());
    let end = start.saturating_add(page.limit.unwrap_or(usize::MAX)).min(all.len());
    let output = String::from_utf8_lossy(&all[start..end]);
    Ok(located(&directory.0, json!({"output": output, "cursor": end, "size": all.len(), "truncated": false})))
}

pub async fn remove_shell(State(server): Shared, shell: Path<Params>, directory: Directory) -> Answer<StatusCode> {
    let is_here = server.common.state().shells.get(&shell.id).is_some_and(|info| info.cwd == directory.0);
    // A running shell is forgotten when its session hears of its end.
    if is_here && !server.host.shells.kill(&shell.id) {
        server.common.state().shells.remove(&shell.id);
        server.common.publish(None, &directory.0, "shell.deleted", json!({"id": shell.id}));
    }
    DONE
}

pub async fn questions(Found(handle): Found) -> Json<Value> {
    data(lock(&handle).questions.values().map(|question| &question.request).collect::<Vec<_>>())
}

#[derive(Deserialize)]
pub struct Verdict {
    decision: Decision,
    message: Option<String>,
}

pub async fn answer(Found(handle): Found, request: Path<Params>, verdict: Payload<Verdict>) -> Answer<StatusCode> {
    match lock(&handle).answer(&request.id, verdict.0.decision, verdict.0.message) {
        true => DONE,
        false => Err(Refusal::missing("Permission", "Permission request", "requestID", &request.id)),
    }
}

pub async fn forms(Found(handle): Found) -> Json<Value> {
    data(lock(&handle).form.iter().filter(|form| form.answer.is_some()).map(|form| &form.shown).collect::<Vec<_>>())
}

#[derive(Deserialize)]
pub struct Filled {
    answer: Map<String, Value>,
}

pub async fn fill_form(session: Found, form: Path<Params>, Payload(filled): Payload<Filled>) -> Answer<StatusCode> {
    settle_form(session, &form.id, Some(filled.answer))
}

pub async fn cancel_form(session: Found, form: Path<Params>) -> Answer<StatusCode> {
    settle_form(session, &form.id, None)
}

fn settle_form(Found(handle): Found, id: &str, fields: Option<Map<String, Value>>) -> Answer<StatusCode> {
    if lock(&handle).settle_form(id, fields) { DONE } else { Err(Refusal::missing("Form", "Form", "id", id)) }
}
