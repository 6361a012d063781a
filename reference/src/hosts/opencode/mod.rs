//! OpenCode 2's HTTP server: one for every thread.

mod session;

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, TcpListener},
    process::ExitStatus,
    sync::{Arc, Mutex},
    time::Duration,
};

use contracts::{limits::LINE_BYTES, lock, t3::MCP_SERVER};
use futures::{StreamExt, stream::FuturesUnordered};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};
use tokio::time::timeout;

use self::session::Session;
use super::{
    Command, Commands, Input, Link, Report, ThreadSetup, list,
    process::{Launch, Pipes},
    text,
};
use crate::{Slot, new_id};

/// A little more than the time between two heartbeats.
const SILENCE: Duration = Duration::from_secs(20);

struct OpenCode<'a> {
    link: &'a Link,
    client: reqwest::Client,
    origin: String,
    password: String,
    sessions: Mutex<HashMap<String, Session>>,
    threads: Mutex<HashMap<Slot, Seated>>,
}

/// A thread's session, and a lock that keeps its steers in order.
type Seated = (String, Arc<tokio::sync::Mutex<()>>);

pub async fn host(mut launch: Launch, link: &Link, commands: Commands) -> io::Result<ExitStatus> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let opencode = OpenCode {
        link,
        client: reqwest::Client::builder().no_proxy().build().map_err(io::Error::other)?,
        origin: format!("http://{address}"),
        password: new_id("password"),
        sessions: Mutex::default(),
        threads: Mutex::default(),
    };
    launch.command.args(["serve", "--hostname=127.0.0.1", &format!("--port={}", address.port())]);
    launch.command.env("OPENCODE_PASSWORD", &opencode.password);
    launch.run(|pipes| opencode.talk(pipes, commands)).await
}

impl OpenCode<'_> {
    async fn talk(&self, mut pipes: Pipes, mut commands: Commands) -> io::Result<()> {
        loop {
            match pipes.lines.recv().await {
                Some(line) if line.starts_with(b"server listening on") => break,
                Some(_) => {}
                None => return Ok(()),
            }
        }
        // The stream replays nothing, so it must be open before the first prompt.
        let listening = self.listen(self.subscribe().await?);
        tokio::pin!(listening);
        let mut obeying = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some((slot, command)) = commands.recv() => obeying.push(self.obey(slot, command)),
                Some(obeyed) = obeying.next() => obeyed?,
                broken = &mut listening => return broken,
                line = pipes.lines.recv() => if line.is_none() {
                    return Ok(());
                },
            }
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}/api/{path}", self.origin));
        request.basic_auth("opencode", Some(&self.password))
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> reqwest::Result<Value> {
        let request = body.iter().fold(self.request(method, path), |request, body| request.json(body));
        let reply = request.send().await?.error_for_status()?.bytes().await?;
        Ok(serde_json::from_slice(&reply).unwrap_or_default())
    }

    /// Fails only if the server is out of reach.
    async fn obey(&self, slot: Slot, command: Command) -> io::Result<()> {
        let known = lock(&self.threads).get(&slot).cloned();
        let post = |path: String, body| async move { self.call(Method::POST, &path, body).await.map(drop) };
        let (input, outcome) = match (command, known) {
            (Command::Prompt(setup, input), known) => {
                let outcome = self.prompt(slot, &setup, known.map(|(session, _)| session), &input).await;
                (Some(input.id), outcome)
            }
            (Command::Steer(input), Some((session, order))) => {
                let _turn = order.lock().await;
                let outcome = self.deliver(&session, &input, Some("steer")).await;
                (Some(input.id), outcome)
            }
            (Command::Interrupt, Some((session, _))) => {
                (None, post(format!("session/{session}/interrupt"), None).await)
            }
            (Command::Answer { request, accept }, Some((session, _))) => {
                let body = json!({"decision": if accept { "once" } else { "reject" }});
                (None, post(format!("session/{session}/permission/{request}/reply"), Some(body)).await)
            }
            (_, None) => return Ok(()),
        };
        match (input, outcome) {
            (_, Err(error)) if !error.is_status() => return Err(io::Error::other(error)),
            (Some(input), Err(error)) => self.link.report(slot, Report::Refused { input, error: error.to_string() }),
            _ => {}
        }
        Ok(())
    }

    async fn prompt(
        &self,
        slot: Slot,
        setup: &ThreadSetup,
        open: Option<String>,
        input: &Input,
    ) -> reqwest::Result<()> {
        if open.is_none() {
            self.register_mcp(setup).await?;
        }
        if let Some(session) = &setup.session {
            if open.is_none() {
                self.setup(slot, session);
            }
            match self.deliver(session, input, None).await {
                Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => {}
                delivered => return delivered,
            }
        }
        let session = self.create_session(setup).await?;
        self.link.report(slot, Report::Session(Some(session.clone())));
        self.setup(slot, &session);
        self.deliver(&session, input, None).await
    }

    fn setup(&self, slot: Slot, session: &str) {
        lock(&self.sessions).insert(session.to_owned(), Session::new(self.link.clone(), slot));
        lock(&self.threads).insert(slot, (session.to_owned(), Arc::default()));
    }

    async fn register_mcp(&self, setup: &ThreadSetup) -> reqwest::Result<()> {
        let headers = json!({"Authorization": format!("Bearer {}", setup.token)});
        let config = json!({"type": "remote", "url": self.link.mcp_url, "headers": headers, "oauth": false});
        let path = format!("experimental/mcp/{MCP_SERVER}-{}", setup.name);
        let mut request = self.request(Method::PUT, &path).json(&json!({"config": config})).build()?;
        request.url_mut().query_pairs_mut().append_pair("location[directory]", &setup.cwd.to_string_lossy());
        self.client.execute(request).await?.error_for_status().map(drop)
    }

    async fn create_session(&self, setup: &ThreadSetup) -> reqwest::Result<String> {
        let rule = |action: &str, effect| json!({"action": action, "resource": "*", "effect": effect});
        // Every session in a folder sees every MCP server, so these rules are all that ties a token to its thread.
        let permissions = [
            rule("*", "allow"),
            rule("shell", if setup.asks { "ask" } else { "allow" }),
            rule(&format!("{MCP_SERVER}-*"), "deny"),
            rule(&format!("{MCP_SERVER}-{}_*", setup.name), "allow"),
        ];
        let model = setup.model.split_once('/').map(|(provider, id)| json!({"providerID": provider, "id": id}));
        let body = json!({"title": setup.name, "location": {"directory": setup.cwd}, "model": model, "permissions": permissions});
        Ok(text(&self.call(Method::POST, "session", Some(body)).await?["data"]["id"]).to_owned())
    }

    async fn deliver(&self, session: &str, input: &Input, delivery: Option<&str>) -> reqwest::Result<()> {
        let id = format!("msg_{}", input.id);
        let mut body = json!({"id": id, "text": input.text});
        if let Some(session) = lock(&self.sessions).get_mut(session) {
            session.sent.insert(id, input.id.clone());
        }
        if let Some(delivery) = delivery {
            body["delivery"] = delivery.into();
        }
        self.call(Method::POST, &format!("session/{session}/prompt"), Some(body)).await.map(drop)
    }

    async fn subscribe(&self) -> io::Result<Response> {
        let response = timeout(SILENCE, self.request(Method::GET, "event").send()).await?;
        response.and_then(Response::error_for_status).map_err(io::Error::other)
    }

    /// Follows the events, over as many streams as it takes.
    async fn listen(&self, mut stream: Response) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            while let Ok(Ok(Some(chunk))) = timeout(SILENCE, stream.chunk()).await {
                for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
                    line.extend_from_slice(piece);
                    if line.ends_with(b"\n") {
                        self.read(&std::mem::take(&mut line));
                    } else if line.len() > LINE_BYTES {
                        return Err(io::Error::other("an event is longer than the limit of 64 MiB"));
                    }
                }
            }
            stream = self.subscribe().await?;
            let sessions: Vec<_> = lock(&self.sessions).keys().cloned().collect();
            for session in sessions {
                // A session that is gone has nothing to catch up on.
                let _ = timeout(SILENCE, self.reconcile(&session)).await?;
            }
        }
    }

    fn read(&self, line: &[u8]) {
        let Some(Ok(event)) = line.strip_prefix(b"data:").map(serde_json::from_slice::<Value>) else { return };
        if let Some(session) = lock(&self.sessions).get_mut(text(&event["data"]["sessionID"])) {
            session.read_event(text(&event["type"]), &event["data"]);
        }
    }

    /// Catches up on what happened while no stream was open.
    async fn reconcile(&self, id: &str) -> reqwest::Result<()> {
        let messages = self.call(Method::GET, &format!("session/{id}/message"), None).await?;
        let questions = self.call(Method::GET, &format!("session/{id}/permission"), None).await?;
        if let Some(session) = lock(&self.sessions).get_mut(id) {
            session.read_history(list(&messages["data"]));
            list(&questions["data"]).iter().for_each(|question| session.asked(question));
        }
        Ok(())
    }
}
