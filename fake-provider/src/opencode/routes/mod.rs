//! The routes that T3 calls, each under OpenCode's own name for it. A `reply` step can use that name.

mod catalogue;
mod history;
mod inbox;
mod session;
mod tools;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{delete, get, patch, post, put},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{SURFACE, admission, error::Refusal, server::Server};
use crate::surface::lacks;

type Shared = State<Arc<Server>>;

pub fn router(server: &Arc<Server>) -> Router {
    let routes = [
        ("server.info", "/api/info", get(catalogue::info)),
        ("event.subscribe", "/api/event", get(subscribe)),
        ("model.list", "/api/model", get(catalogue::models)),
        ("provider.list", "/api/provider", get(catalogue::providers)),
        ("agent.list", "/api/agent", get(catalogue::agents)),
        ("skill.list", "/api/skill", get(catalogue::nothing)),
        ("command.list", "/api/command", get(catalogue::nothing)),
        ("debug.location", "/api/debug/location", get(catalogue::folders)),
        ("rpc.call", "/api/rpc/opencode.goal/get", post(catalogue::goal)),
        ("mcp.add", "/api/experimental/mcp/{id}", put(tools::add_server)),
        ("mcp.remove", "/api/experimental/mcp/{id}", delete(tools::remove_server)),
        ("shell.list", "/api/shell", get(tools::shells)),
        ("shell.output", "/api/shell/{id}/output", get(tools::shell_output)),
        ("shell.get", "/api/shell/{id}", get(tools::shell)),
        ("shell.remove", "/api/shell/{id}", delete(tools::remove_shell)),
        ("session.create", "/api/session", post(session::create)),
        ("session.active", "/api/session/active", get(session::active)),
        ("session.get", "/api/session/{session}", get(session::info)),
        ("session.update", "/api/session/{session}", patch(session::update)),
        ("session.remove", "/api/session/{session}", delete(session::remove)),
        ("session.switchAgent", "/api/session/{session}/agent", post(session::switch_agent)),
        ("session.switchModel", "/api/session/{session}/model", post(session::switch_model)),
        (
            "session.instructions.entry.put",
            "/api/experimental/session/{session}/instructions/entries/{id}",
            put(session::instruct),
        ),
        ("session.prompt", "/api/session/{session}/prompt", post(inbox::prompt)),
        ("session.synthetic", "/api/session/{session}/synthetic", post(inbox::synthetic)),
        ("session.command", "/api/session/{session}/command", post(inbox::command)),
        ("session.compact", "/api/session/{session}/compact", post(inbox::compact)),
        ("session.move", "/api/session/{session}/move", post(inbox::relocate)),
        ("session.interrupt", "/api/session/{session}/interrupt", post(inbox::interrupt)),
        ("session.inbox.list", "/api/session/{session}/inbox", get(inbox::list)),
        ("session.inbox.cancel", "/api/session/{session}/inbox/{id}", delete(inbox::cancel)),
        ("session.messages", "/api/session/{session}/message", get(history::messages)),
        ("session.fork", "/api/session/{session}/fork", post(history::fork)),
        ("session.revert.stage", "/api/session/{session}/revert/stage", post(history::stage)),
        ("session.revert.commit", "/api/session/{session}/revert/commit", post(history::commit)),
        ("session.revert.clear", "/api/session/{session}/revert", delete(history::clear)),
        ("session.permission.list", "/api/session/{session}/permission", get(tools::questions)),
        ("session.permission.reply", "/api/session/{session}/permission/{id}/reply", post(tools::answer)),
        ("session.form.list", "/api/session/{session}/form", get(tools::forms)),
        ("session.form.reply", "/api/session/{session}/form/{id}/reply", post(tools::fill_form)),
        ("session.form.cancel", "/api/session/{session}/form/{id}", delete(tools::cancel_form)),
    ];
    let mut router = Router::new();
    for (name, path, route) in routes {
        router =
            router.route(path, route.route_layer(from_fn_with_state((server.clone(), name), admission::intercept)));
    }
    router
        .fallback(unknown)
        .method_not_allowed_fallback(unknown)
        .layer(from_fn_with_state(server.clone(), admission::admit))
        .with_state(server.clone())
}

async fn subscribe(State(server): Shared) -> impl IntoResponse {
    let headers = [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache, no-transform")];
    (headers, server.streams.subscribe())
}

/// A route that OpenCode has is refused by name. Any other gets OpenCode's own empty 404.
async fn unknown(State(server): Shared, sent: Request) -> Response {
    let request = format!("{} {}", sent.method(), sent.uri().path());
    let session = sent.uri().path().split('/').find(|part| part.starts_with("ses_")).map(str::to_owned);
    admission::note(&server, &request, session, String::new(), &sent);
    server.host.note_unknown(&request);
    let is_it = |route: &str| {
        let mut parts = request.split('/');
        let fits = |wanted: &str| parts.next().is_some_and(|part| part == wanted || wanted.starts_with(['{', '*']));
        route.split('/').all(fits) && (route.ends_with('*') || parts.next().is_none())
    };
    match SURFACE.entries("Routes").find(|(route, _)| is_it(route)) {
        Some((route, _)) => {
            Refusal::new(StatusCode::NOT_FOUND, "NotFound", lacks(format_args!("the route {route}"))).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn data(data: impl Serialize) -> Json<Value> {
    Json(json!({"data": data}))
}

fn located(directory: &str, data: impl Serialize) -> Json<Value> {
    Json(json!({"location": {"directory": directory}, "data": data}))
}
