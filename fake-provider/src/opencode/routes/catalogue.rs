//! What the server says of itself: one provider with one model, and no skills, commands or goals.

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::{Shared, located};
use crate::opencode::{VERSION, admission::Directory, record::Model};

const PACKAGE: &str = "@opencode/ai/providers/openai-compatible";

pub async fn info(State(server): Shared) -> Json<Value> {
    Json(json!({"version": VERSION, "pid": std::process::id(), "hostname": "localhost", "urls": [server.url],
        "paths": {"tmp": std::env::temp_dir().to_string_lossy()}, "capabilities": {"persistentPty": true}}))
}

/// Nothing is ever sent there.
fn settings() -> Value {
    json!({"apiKey": "", "baseURL": "http://understudy.invalid"})
}

pub async fn models(Directory(directory): Directory) -> Json<Value> {
    let Model { id, provider_id, .. } = Model::listed();
    let model = json!({"id": id, "modelID": id, "providerID": provider_id, "name": "Scripted", "package": PACKAGE,
        "settings": settings(), "capabilities": {"tools": true, "input": ["text"], "output": ["text"]},
        "variants": [], "time": {"released": 0}, "cost": [], "status": "active", "enabled": true,
        "limit": {"context": 200_000, "output": 8000}});
    located(&directory, [model])
}

pub async fn providers(Directory(directory): Directory) -> Json<Value> {
    let provider = json!({"id": Model::listed().provider_id, "name": "understudy", "activation": "enabled",
        "package": PACKAGE, "settings": settings()});
    located(&directory, [provider])
}

pub async fn agents(Directory(directory): Directory) -> Json<Value> {
    let agent = |(id, name)| {
        json!({"id": id, "name": name, "request": {"settings": {}, "headers": {}, "body": {}},
            "description": "Plays scripts.", "mode": "primary", "hidden": false,
            "permissions": [{"action": "*", "resource": "*", "effect": "allow"}]})
    };
    located(&directory, [("build", "Build"), ("plan", "Plan")].map(agent))
}

pub async fn nothing(Directory(directory): Directory) -> Json<Value> {
    located(&directory, json!([]))
}

pub async fn folders(State(server): Shared) -> Json<Value> {
    Json(server.common.state().folders.keys().map(|directory| json!({"directory": directory})).collect())
}

/// Only the command `goal` sets one.
pub async fn goal() -> Json<Value> {
    Json(json!({"output": null}))
}
