//! A client of T3, and so of the reference.

mod database;
mod http;
mod rpc;
mod view;

use std::sync::Arc;

use contracts::t3::model::{RunId, ThreadId};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::{
    database::Database,
    rpc::Rpc,
    view::{ShellRow, View, Views},
};
use crate::{Result, error::Context, hub::Hub};

/// A signed-in connection to one life of the server.
pub struct Client {
    pub rpc: Rpc,
    pub version: String,
    http: http::Http,
}

/// The parts of a thread's projection that the database and the streams do not give.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Projection {
    pub attempts: Vec<Attempt>,
    pub provider_sessions: Vec<Value>,
    pub provider_threads: Vec<Item>,
    pub runtime_requests: Vec<Item>,
    pub subagents: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub run_id: RunId,
    pub attempt_ordinal: u32,
    pub reason: String,
    pub status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Item {
    pub id: String,
    pub status: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderStatus {
    pub instance_id: String,
    pub status: String,
    pub installed: bool,
    pub message: Option<String>,
    pub unavailable_reason: Option<String>,
    pub setup: Option<Value>,
    pub models: Vec<Model>,
}

#[derive(Debug, Deserialize)]
pub struct Model {
    pub slug: String,
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Client {
    /// Signs in. Each credential that this yields is told to the hub, which keeps it out of what is stored.
    pub async fn connect(port: u16, bootstrap_token: &str, hub: &Hub) -> Result<Self> {
        let http = http::Http::sign_in(port, bootstrap_token, hub).await?;
        let rpc = Rpc::connect(&http.socket_url(hub).await?).await?;
        Ok(Self { rpc, version: http.environment.server_version.clone(), http })
    }

    pub async fn create_project(&self, id: &str, folder: &std::path::Path) -> Result<()> {
        let command = json!({"type": "project.create", "commandId": new_id(), "projectId": id, "title": "understudy",
                             "workspaceRoot": folder});
        self.http.post::<Value>("/api/projects/mutate", &command).await.map(drop)
    }

    pub async fn providers(&self) -> Result<Vec<ProviderStatus>> {
        let mut config = self.rpc.call("server.getConfig", json!({})).await?;
        serde_json::from_value(config["providers"].take()).cannot("read the target's providers")
    }

    /// Dispatches the command `kind` with the further `fields`.
    pub async fn dispatch(&self, kind: &str, thread: &ThreadId, mut fields: Value) -> Result<()> {
        fields["type"] = kind.into();
        fields["commandId"] = new_id().into();
        fields["threadId"] = json!(thread);
        self.rpc.call("orchestration.dispatchCommand", fields).await.map(drop)
    }

    pub async fn projection(&self, thread: &ThreadId) -> Result<Projection> {
        let mut reply = self.rpc.call("orchestration.getThreadProjection", json!({"threadId": thread})).await?;
        let projection = reply.get_mut("projection").map(Value::take).unwrap_or(reply);
        serde_json::from_value(projection).cannot("read a thread's projection")
    }

    /// Keeps `views` up to date with the shell rows.
    pub fn watch_shell(&self, views: Arc<Views>) {
        self.rpc.subscribe("orchestration.subscribeShell", json!({}), move |item| views.take_shell_item(item));
    }

    /// Keeps a thread's view up to date with its runs.
    pub fn watch_thread(&self, thread: &ThreadId, views: &Views) {
        let view = views.of(thread);
        self.rpc.subscribe("orchestration.subscribeThread", json!({"threadId": thread}), move |item| {
            view.send_if_modified(|view| view.take_thread_item(item));
        });
    }

    /// A thread's shell row as a client that connects now would get it.
    pub async fn fresh_shell_row(&self, thread: &ThreadId) -> Result<ShellRow> {
        let thread = thread.clone();
        let pick = move |item| view::shell_rows(item).into_iter().find(|row| row.id == thread);
        self.rpc.first("orchestration.subscribeShell", json!({}), pick).await
    }
}
