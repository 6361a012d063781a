//! The one-shot call: `opencode run`. As in OpenCode, it is a client of a server, here in its own process.

use std::{
    collections::BTreeMap,
    io,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use contracts::{Provider, lock, time};
use serde_json::{Value, json};

use super::{
    TERMINATED,
    common::Attendant,
    conversation::Handle,
    new_id,
    record::{Delivery, Item, ItemKind, Model, Record},
    server::Server,
};
use crate::{
    args::Args,
    host::{Host, Outlet},
    oneshot,
    surface::lacks,
};

struct Printer {
    is_json: bool,
    shows_thoughts: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The session that is shown. A subagent's is not.
    session: String,
    /// The name and the input of each tool that has been called.
    calls: BTreeMap<String, (Value, Value)>,
    error: Option<String>,
}

pub async fn main(arguments: &[String], args: &Args) -> io::Result<ExitCode> {
    let state = Arc::<Mutex<State>>::default();
    let (is_json, shows_thoughts) = (args.value("--format") == Some("json"), args.has("--thinking"));
    let host = Host::new(Provider::Opencode, Printer { is_json, shows_thoughts, state: state.clone() });
    host.begin(arguments).await?;
    let text = oneshot::prompt(Some(&*args.words[1..].join(" ")).filter(|text| !text.is_empty()))?;
    let server = Server::inner(&host, if args.has("--auto") { Attendant::Allows } else { Attendant::Nobody })?;
    let handle = open(&server, args)?;
    let (id, session) = {
        let conversation = lock(&handle);
        (conversation.id().to_owned(), conversation.session.clone())
    };
    host.take_up(&id).await?;
    lock(&state).session = id;

    let item = Item::new(None, ItemKind::User, json!({"text": text}), Delivery::Steer);
    if !oneshot::play(&host, &session, || lock(&handle).prompt(item, text)).await? {
        return Ok(ExitCode::from(TERMINATED));
    }
    let error = lock(&state).error.take();
    error.iter().for_each(|error| eprintln!("Error: {error}"));
    Ok(if error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn open(server: &Arc<Server>, args: &Args) -> io::Result<Handle> {
    if let Some(agent) = args.value("--agent").filter(|agent| !["build", "plan"].contains(agent)) {
        return Err(io::Error::other(lacks(format_args!("the agent `{agent}`"))));
    }
    let stored =
        server.host.store.ids().filter_map(|id| server.host.store.load::<Record>(&id)).map(|record| record.info);
    let here = stored.filter(|info| info.parent_id.is_none() && info.location.directory == server.cwd);
    let latest = || args.has("--continue").then(|| here.max_by_key(|info| info.time.updated))?.map(|info| info.id);
    let id = args.value("--session").map(str::to_owned).or_else(latest).unwrap_or_else(|| new_id("ses"));
    let handle = server.sessions.find(&id).unwrap_or_else(|_| server.sessions.create(id, &server.cwd));
    {
        let settings = &mut lock(&handle).record.info.settings;
        settings.title = args.value("--title").map(str::to_owned).or(settings.title.take());
        settings.agent = args.value("--agent").map(str::to_owned).or(settings.agent.take());
        settings.model = args.value("--model").map(Model::named).or(settings.model.take());
    }
    Ok(handle)
}

impl Outlet for Printer {
    fn translate(&self, event: Value) -> Vec<Value> {
        let (data, mut state) = (&event["data"], lock(&self.state));
        if data["sessionID"] != state.session {
            return Vec::new();
        }
        let (call, now) = (data["id"].as_str().unwrap_or_default().to_owned(), time::now_ms());
        let times = json!({"start": now, "end": now});
        let (kind, mut part) = match event["type"].as_str().unwrap_or_default().trim_start_matches("session.") {
            "step.started" => ("step_start", json!({"type": "step-start"})),
            "text.ended" => ("text", json!({"type": "text", "text": data["text"], "time": times})),
            "reasoning.ended" if self.shows_thoughts => (
                "reasoning",
                json!({"type": "reasoning", "text": data["text"], "metadata": data["native"], "time": times}),
            ),
            "tool.success" | "tool.failed" => {
                let (name, input) = state.calls.remove(&call).unwrap_or_default();
                ("tool_use", tool_part(&name, &input, data, &times))
            }
            "step.ended" => (
                "step_finish",
                json!({"type": "step-finish", "reason": data["finish"], "cost": data["cost"], "tokens": data["tokens"]}),
            ),
            "execution.failed" => {
                state.error = data["error"]["message"].as_str().map(str::to_owned);
                let line =
                    json!({"type": "error", "timestamp": now, "sessionID": state.session, "error": data["error"]});
                return self.is_json.then_some(line).into_iter().collect();
            }
            other => {
                match other {
                    "tool.input.started" => state.calls.entry(call).or_default().0 = data["name"].clone(),
                    "tool.called" => state.calls.entry(call).or_default().1 = data["input"].clone(),
                    _ => {}
                }
                return Vec::new();
            }
        };
        if !self.is_json {
            let lead = if kind == "reasoning" { "Thinking: " } else { "" };
            part["text"].as_str().into_iter().for_each(|text| self.write(format!("{lead}{text}\n").as_bytes()));
            return Vec::new();
        }
        part[if kind == "tool_use" { "partID" } else { "id" }] = new_id("prt").into();
        (part["sessionID"], part["messageID"]) = (json!(state.session), data["assistantMessageID"].clone());
        vec![json!({"type": kind, "timestamp": now, "sessionID": state.session, "part": part})]
    }
}

fn tool_part(name: &Value, input: &Value, end: &Value, times: &Value) -> Value {
    let mut state = match end.get("error") {
        Some(error) => json!({"status": "error", "error": error["message"]}),
        None => json!({"status": "completed", "output": end["content"][0]["text"], "title": name,
                       "metadata": {"metadata": end["metadata"], "content": end["content"]}}),
    };
    let call = json!({"providerCall": {"executed": false}, "providerResult": {"executed": false},
                      "rawInput": input.to_string()});
    json_patch::merge(&mut state, &json!({"metadata": call, "time": times}));
    state["input"] = input.clone();
    json!({"type": "tool", "id": end["id"], "tool": name, "state": state})
}
