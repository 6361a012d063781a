//! What clients reach: T3's HTTP routes, its WebSocket and its MCP server.

mod lacks;
mod rpc;
mod socket;
mod tools;
mod views;

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use axum::{
    Form, Json, Router,
    extract::{Query, State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode},
    response::Response,
    routing::{get, post},
};
use contracts::{limits::LINE_BYTES, lock};
use mcp_server::thread_tools::{self, ThreadTools};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{new_id, state::Server};

const PROTOCOL: u32 = 2;

struct Surface {
    server: Arc<Server>,
    bootstrap_token: String,
    access_token: String,
    /// Each opens one WebSocket.
    tickets: Mutex<HashSet<String>>,
}

type Shared = State<Arc<Surface>>;
type Failure = (StatusCode, Json<Value>);

pub fn router(server: Arc<Server>, bootstrap_token: String) -> Router {
    let tools = ThreadTools(Arc::new(tools::Tools::new(server.clone())));
    let known = server.clone();
    let mcp = thread_tools::mount(tools, move |token| known.state().callers.get(token).copied());
    Router::new()
        .route("/.well-known/t3/environment", get(environment))
        .route("/oauth/token", post(exchange_token))
        .route("/api/projects/mutate", post(mutate_project))
        .route("/api/auth/websocket-ticket", post(issue_ticket))
        .route("/ws", get(open_socket))
        .with_state(Arc::new(Surface {
            server,
            bootstrap_token,
            access_token: new_id("token"),
            tickets: Mutex::default(),
        }))
        .merge(mcp)
}

fn failure(status: StatusCode, code: &str, message: &str) -> Failure {
    (status, Json(json!({"code": code, "message": message})))
}

fn admit(known: bool) -> Result<(), Failure> {
    if known { Ok(()) } else { Err(failure(StatusCode::UNAUTHORIZED, "auth_invalid", "The credential is unknown.")) }
}

impl Surface {
    fn authenticate(&self, headers: &HeaderMap) -> Result<(), Failure> {
        admit(thread_tools::bearer(headers) == Some(&self.access_token))
    }
}

async fn environment(State(surface): Shared) -> Json<Value> {
    Json(json!({"serverVersion": surface.server.state().rules.version(), "orchestrationProtocolVersion": PROTOCOL,
                "understudyLacks": lacks::lacks()}))
}

#[derive(Deserialize)]
struct Exchange {
    subject_token: String,
}

async fn exchange_token(State(surface): Shared, Form(exchange): Form<Exchange>) -> Result<Json<Value>, Failure> {
    admit(exchange.subject_token == surface.bootstrap_token)?;
    Ok(Json(json!({"access_token": surface.access_token, "token_type": "Bearer"})))
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
enum Mutation {
    #[serde(rename = "project.create")]
    Create { project_id: String, workspace_root: PathBuf },
}

async fn mutate_project(
    State(surface): Shared,
    headers: HeaderMap,
    Json(mutation): Json<Mutation>,
) -> Result<Json<Value>, Failure> {
    surface.authenticate(&headers)?;
    let Mutation::Create { project_id, workspace_root } = mutation;
    let project = json!({"id": project_id, "workspaceRoot": workspace_root});
    let created = surface.server.change(|state| state.create_project(project_id, workspace_root));
    created.map_err(|refusal| failure(StatusCode::BAD_REQUEST, &refusal.code, &refusal.message))?;
    Ok(Json(project))
}

async fn issue_ticket(State(surface): Shared, headers: HeaderMap) -> Result<Json<Value>, Failure> {
    surface.authenticate(&headers)?;
    let ticket = new_id("ticket");
    lock(&surface.tickets).insert(ticket.clone());
    Ok(Json(json!({"ticket": ticket})))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opening {
    ws_ticket: Option<String>,
    orchestration_protocol: Option<u32>,
}

async fn open_socket(
    State(surface): Shared,
    Query(opening): Query<Opening>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Failure> {
    if opening.orchestration_protocol != Some(PROTOCOL) {
        let message = format!("This server speaks orchestration protocol {PROTOCOL}.");
        return Err(failure(StatusCode::UPGRADE_REQUIRED, "orchestration_protocol_incompatible", &message));
    }
    admit(opening.ws_ticket.is_some_and(|ticket| lock(&surface.tickets).remove(&ticket)))?;
    Ok(upgrade.max_frame_size(LINE_BYTES).on_upgrade(move |socket| socket::serve(surface.server.clone(), socket)))
}
