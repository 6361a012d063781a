//! Finds the session that a request concerns, for the journal. Many routes do not name it.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    body::{self, Body},
    extract::{Query, Request},
    http::Method,
    response::Response,
};
use contracts::lock;
use serde_json::{Value, json};

use super::{common::McpRequest, server::Server};

/// A request on its way to a route.
pub struct Call {
    pub name: String,
    pub session: Option<String>,
    /// The other parameter of its path.
    id: String,
    is_read: bool,
    params: Value,
}

impl Call {
    pub fn new(name: &str, session: Option<String>, id: String, request: &Request, body: &Value) -> Self {
        let query = Query::<BTreeMap<String, String>>::try_from_uri(request.uri()).map(|query| query.0);
        let params = json!({"path": request.uri().path(), "query": query.unwrap_or_default(), "body": body});
        Self { name: name.to_owned(), session, id, is_read: request.method() == Method::GET, params }
    }

    /// Notes the request. One that makes a session is given back, to wait for [`Call::note_with`].
    pub fn note(self, server: &Arc<Server>) -> Option<Self> {
        let note = |session: Option<&str>| server.host.requests.note(session, &self.name, self.params.clone());
        let directory = self.params["query"]["location[directory]"].as_str().unwrap_or(&server.cwd);
        match (self.name.as_str(), &self.session) {
            ("session.create" | "session.fork", _) => return Some(self),
            ("session.prompt", Some(session)) => {
                note_mcp_servers(server, session);
                note(Some(session));
            }
            (_, Some(session)) => note(Some(session)),
            ("mcp.add", _) => {
                let request = McpRequest { params: self.params.clone(), sessions: Vec::new() };
                server.common.state().folder(directory).mcp_requests.insert(self.id.clone(), request);
            }
            ("mcp.remove", _) => {
                let added = server.common.state().folder(directory).mcp_requests.remove(&self.id);
                added.iter().flat_map(|added| &added.sessions).for_each(|session| note(Some(session)));
            }
            ("shell.remove", _) => {
                let session = server.common.state().shells.get(&self.id).and_then(|shell| shell.session());
                session.iter().for_each(|session| note(Some(session)));
            }
            // A host reads catalogues on a timer, or for another of its threads.
            (name, _) if self.is_read || name == "rpc.call" => {}
            _ => note(None),
        }
        None
    }

    /// Notes the request under the session that its response names.
    pub async fn note_with(self, server: &Server, response: Response) -> Response {
        let (parts, body) = response.into_parts();
        let bytes = body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(session) = reply["data"]["id"].as_str().or(self.session.as_deref()) {
            server.host.requests.note(Some(session), &self.name, self.params);
        }
        Response::from_parts(parts, Body::from(bytes))
    }
}

/// An MCP server is added to a folder, and concerns a session once that is prompted with rules that let it in.
fn note_mcp_servers(server: &Arc<Server>, session: &str) {
    let Ok(handle) = server.sessions.find(session) else { return };
    let conversation = lock(&handle);
    let mut state = server.common.state();
    let folder = state.folder(conversation.directory());
    for name in folder.mcp.offered(conversation.rules()).into_keys() {
        if let Some(added) = folder.mcp_requests.get_mut(&name).filter(|it| !it.sessions.iter().any(|id| id == session))
        {
            added.sessions.push(session.to_owned());
            server.host.requests.note(Some(session), "mcp.add", added.params.clone());
        }
    }
}
