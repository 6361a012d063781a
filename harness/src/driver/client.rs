//! A signed-in connection to a server, from its start to its stop.

use std::{
    collections::{BTreeSet, HashMap},
    net::SocketAddr,
    path::Path,
    sync::Mutex,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use contracts::t3::{
    Lacks,
    model::{MessageId, RunId, ThreadId},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    features::Feature,
    http::{Credential, Http},
    names::ProductNames,
    new_id,
    records::{Projection, read},
    rpc::Rpc,
};
use crate::{Error, Result};

pub struct Client {
    pub version: String,
    pub(super) rpc: Rpc,
    pub(super) http: Http,
    pub(super) commands: Mutex<Commands>,
}

/// What a build has shown of its commands.
#[derive(Default)]
pub(super) struct Commands {
    /// Whether it lacks each command that it has died of.
    pub lacking: HashMap<String, bool>,
    pub accepted: BTreeSet<String>,
}

impl Client {
    pub(super) const THREAD_STREAM: &str = "orchestration.subscribeThread";

    /// Signs in. Each credential that this yields is given to `keep_secret`.
    pub async fn connect(
        address: SocketAddr,
        names: &ProductNames,
        credential: Credential<'_>,
        keep_secret: impl Fn(&str),
    ) -> Result<Self> {
        let http = Http::sign_in(address, names, credential, &keep_secret).await?;
        let rpc = Rpc::connect(&http.socket_url(&keep_secret).await?).await?;
        Ok(Self { rpc, version: http.environment.server_version.clone(), http, commands: Mutex::default() })
    }

    /// Cancelled when the connection ends. Cancelling it ends the connection.
    pub fn closed(&self) -> &CancellationToken {
        &self.rpc.closed
    }

    /// What the server says that it lacks. Only the reference says.
    pub fn lacks(&self) -> &Lacks {
        &self.http.environment.lacks
    }

    pub fn has(&self, feature: Feature) -> bool {
        feature.lacking(&self.lacks().fields).is_none()
    }

    /// Refuses a payload with something that the server would take and ignore.
    pub(super) fn require(&self, payload: &Value) -> Result<()> {
        let lacking = self.lacks().inputs.iter().find(|(pointer, value)| match payload.pointer(pointer) {
            Some(given) if value.is_null() => *given != json!([]) && !given.is_null(),
            given => given == Some(value),
        });
        lacking.map_or(Ok(()), |(pointer, _)| {
            Err(Error::Unsupported(format!("this build cannot take this `{}`", pointer[1..].replace('/', "."))))
        })
    }

    /// Returns the project's id.
    pub async fn create_project(&self, title: &str, folder: &Path) -> Result<String> {
        let id = new_id();
        let command = json!({"type": "project.create", "commandId": new_id(), "projectId": id, "title": title,
                             "workspaceRoot": folder});
        self.http.post::<Value>("/api/projects/mutate", &command).await.map(|_| id)
    }

    /// Its threads go with it. They would stay if this went over HTTP.
    pub async fn delete_project(&self, id: &str) -> Result<()> {
        let command = json!({"type": "project.delete", "commandId": new_id(), "projectId": id, "force": true});
        self.rpc.call("projects.mutate", command).await.map(drop)
    }

    pub fn address(&self) -> SocketAddr {
        self.http.address
    }

    /// An address that signs one browser in to the server's own interface.
    pub async fn pairing_link(&self, keep_secret: impl Fn(&str)) -> Result<String> {
        self.http.pairing_link(&keep_secret).await
    }

    /// The first snapshot of the thread's stream. Later builds cut `getThreadProjection` short, and do not say so.
    pub async fn projection(&self, thread: &ThreadId) -> Result<Projection> {
        let whole = |mut item: Value| item.get_mut("projection").map(Value::take);
        self.rpc.first(Self::THREAD_STREAM, json!({"threadId": thread}), whole).await.map(Into::into)
    }

    /// Has the server read a thread, which takes its turn among the server's other work.
    pub async fn glance_at(&self, thread: &ThreadId) -> Result<()> {
        self.rpc.call("orchestration.getThreadProjection", json!({"threadId": thread})).await.map(drop)
    }

    pub async fn force_stop(&self, thread: &ThreadId, run: &RunId) -> Result<()> {
        self.rpc.call("orchestration.forceStopThread", json!({"threadId": thread, "runId": run})).await.map(drop)
    }

    /// Uploads files, each after its path, and returns what the message is to carry for them.
    pub async fn attach(&self, thread: &ThreadId, message: &MessageId, files: &[(&Path, &[u8])]) -> Result<Vec<Value>> {
        let upload = |(path, bytes): &(&Path, &[u8])| {
            let mime = mime_guess::from_path(path).first_or_octet_stream();
            json!({"type": if mime.type_() == "image" { "image" } else { "file" },
                   "name": path.file_name().unwrap_or_default().to_string_lossy(),
                   "mimeType": mime.essence_str(), "sizeBytes": bytes.len(),
                   "dataUrl": format!("data:{mime};base64,{}", BASE64_STANDARD.encode(bytes))})
        };
        let payload =
            json!({"threadId": thread, "messageId": message, "attachments": Vec::from_iter(files.iter().map(upload))});
        let stored = self.rpc.call("assets.persistChatAttachments", payload).await?;
        Ok(read(&stored, "the answer to persistChatAttachments", "attachments")?)
    }
}
