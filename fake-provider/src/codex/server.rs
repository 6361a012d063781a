//! Reads the host's frames, and answers its requests or hands them to their thread.

use std::{collections::BTreeMap, env, io, path::PathBuf, sync::Arc};

use contracts::lock;
use serde_json::{Value, json};

use super::{
    Wire, catalogue,
    config::Config,
    history::History,
    params::{self, Open, Target, parse},
    thread::Thread,
};
use crate::{
    engine::McpServer,
    host::{Request, RequestKind},
    jsonrpc::Message,
    stdio::LineProtocol,
};

const HYDRATION_NOTICE: &str = "Full-history hydration is deprecated for paginated threads; use `excludeTurns: true`, \
    then page with `thread/turns/list` and `thread/items/list`.";

pub struct Server {
    wire: Arc<Wire>,
    config: Config,
    cwd: PathBuf,
    /// The client's name, once it has given it.
    client: Option<String>,
    threads: BTreeMap<String, Arc<Thread>>,
}

impl Server {
    pub fn new(wire: Arc<Wire>, config: Config) -> io::Result<Self> {
        Ok(Self { wire, config, cwd: env::current_dir()?, client: None, threads: BTreeMap::new() })
    }

    /// Sends the result, now or later. An error is left for the caller to send.
    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Result<(), String> {
        let Some(client) = &self.client else {
            return if method == "initialize" {
                self.initialize(id, parse(params)?)
            } else {
                Err("Not initialized".into())
            };
        };
        let result = match method {
            "initialize" => return Err("Already initialized".into()),
            "account/read" => catalogue::account(),
            "account/rateLimits/read" => catalogue::rate_limits(),
            "model/list" => catalogue::models(),
            "skills/list" => match parse::<params::ListSkills>(params)?.cwds {
                folders if folders.is_empty() => catalogue::skills(&[self.cwd.to_string_lossy().into_owned()]),
                folders => catalogue::skills(&folders),
            },
            "config/mcpServer/reload" => json!({}),

            "thread/start" => return self.start(id, History::new(client, &self.cwd), parse(params)?),
            "thread/fork" => return self.fork(id, parse(params)?, parse(params)?),
            "thread/resume" => return self.resume(id, parse(params)?, parse(params)?),
            "thread/read" => json!({"thread": self.read(parse(params)?, parse(params)?)?}),
            "thread/turns/list" => self.history(&parse(params)?)?.page(&parse(params)?)?,
            "thread/revert" => return self.revert(id, params),

            "turn/start" => {
                let (thread, message) = (self.thread(params)?, parse(params)?);
                thread.apply(parse(params)?);
                thread.prompt(id, message);
                return Ok(());
            }
            "turn/steer" => {
                return self.thread(params)?.steer(
                    id,
                    &parse::<params::Steer>(params)?.expected_turn_id,
                    parse(params)?,
                );
            }
            "turn/interrupt" => {
                return self.thread(params)?.interrupt(id, &parse::<params::Interrupt>(params)?.turn_id);
            }

            "thread/backgroundTerminals/list" => json!({"data": self.thread(params)?.terminals(), "nextCursor": null}),
            "thread/backgroundTerminals/terminate" => {
                let params::Terminate { process_id } = parse(params)?;
                json!({"terminated": self.thread(params)?.terminate(Some(&process_id))})
            }
            "thread/backgroundTerminals/clean" => {
                self.thread(params)?.terminate(None);
                json!({})
            }
            _ => {
                self.wire.host.note_unknown(method);
                return Err(format!("Invalid request: unknown variant `{method}`"));
            }
        };
        self.wire.reply(params["threadId"].as_str(), id, Ok(result));
        Ok(())
    }

    fn initialize(&mut self, id: &Value, params::Initialize { client_info }: params::Initialize) -> Result<(), String> {
        self.wire.reply(None, id, Ok(catalogue::initialized(&client_info)));
        self.wire.notify(None, "remoteControl/status/changed", catalogue::remote_control());
        self.client = Some(client_info.name);
        Ok(())
    }

    fn thread(&self, params: &Value) -> Result<&Arc<Thread>, String> {
        let Target { thread_id } = parse(params)?;
        self.threads.get(&thread_id).ok_or_else(|| format!("thread not found: {thread_id}"))
    }

    /// A thread's history, whether it is loaded or only stored.
    fn history(&self, Target { thread_id }: &Target) -> Result<History, String> {
        match self.threads.get(thread_id) {
            Some(thread) => Ok(thread.state().history.clone()),
            None => History::load(&self.wire.host.store, thread_id),
        }
    }

    fn read(&self, target: Target, params::Read { include_turns }: params::Read) -> Result<Value, String> {
        let history = self.history(&target).map_err(|_| format!("thread not loaded: {}", target.thread_id))?;
        let status = self.threads.get(&history.id).map_or(json!({"type": "notLoaded"}), |thread| thread.status());
        Ok(history.view(&self.wire.host.store, status, include_turns))
    }

    fn start(&mut self, id: &Value, mut history: History, open: Open) -> Result<(), String> {
        let servers = self.config.with(open.config.unwrap_or_default()).mcp_servers()?;
        history.ephemeral = open.ephemeral.unwrap_or(false);
        let is_fork = history.forked_from.is_some();
        let thread = Thread::open(&self.wire, history, false);
        thread.apply(open.changes);
        // A new thread is stored with its first turn, and cannot be resumed before.
        if is_fork {
            thread.save();
        }
        let view = thread.view(!open.exclude_turns);
        let result = thread.state().history.opened(view);
        thread.reply(id, result);
        self.wire.notify(Some(&thread.id), "thread/started", json!({"thread": thread.view(false)}));
        connect(&thread, servers);
        self.threads.insert(thread.id.clone(), thread);
        Ok(())
    }

    fn fork(&mut self, id: &Value, target: Target, open: Open) -> Result<(), String> {
        let mut history = History::load(&self.wire.host.store, &target.thread_id)?;
        if let Some(last) = &open.last_turn_id {
            history.turns.truncate(history.position(last)? + 1);
        }
        history.forked_from = Some(std::mem::replace(&mut history.id, crate::uuid()));
        self.start(id, history, open)
    }

    fn resume(&mut self, id: &Value, Target { thread_id }: Target, open: Open) -> Result<(), String> {
        // Codex needs the stored thread even if it has that thread loaded.
        let history = History::load(&self.wire.host.store, &thread_id)?;
        let is_loaded = self.threads.contains_key(&thread_id);
        let keeps_servers = is_loaded && open.config.is_none();
        let servers = self.config.with(open.config.unwrap_or_default()).mcp_servers()?;
        let thread = self.threads.entry(thread_id).or_insert_with(|| Thread::open(&self.wire, history, true));
        thread.apply(open.changes);
        if !open.exclude_turns {
            self.wire.notify(None, "deprecationNotice", json!({"summary": HYDRATION_NOTICE, "details": null}));
        }
        if !is_loaded {
            thread.announce(thread.status());
        }
        let view = thread.view(!open.exclude_turns);
        let history = &thread.state().history;
        thread.reply(id, history.resumed(view));
        if let Some(turn) = history.turns.last().filter(|_| !open.exclude_turns) {
            let usage = catalogue::token_usage(history.replies);
            thread.notify("thread/tokenUsage/updated", json!({"turnId": turn.id, "tokenUsage": usage}));
        }
        thread.notify("thread/goal/cleared", json!({}));
        if !keeps_servers {
            connect(thread, servers);
        }
        Ok(())
    }

    fn revert(&self, id: &Value, params: &Value) -> Result<(), String> {
        let (thread, params::Revert { before_turn_id }) = (self.thread(params)?, parse(params)?);
        if thread.status()["type"] != "idle" {
            return Err("the fake cannot revert a thread while a turn runs".into());
        }
        let kept = thread.state().history.position(&before_turn_id)?;
        thread.state().history.turns.truncate(kept);
        thread.save();
        let cursor = thread.state().history.turns.last().map(|turn| turn.id.clone());
        let view = thread.view(false);
        thread.reply(id, json!({"thread": view, "turnsBackwardsCursor": cursor, "itemsBackwardsCursor": cursor}));
        thread.notify("thread/reverted", json!({}));
        Ok(())
    }
}

/// The engine connects at the first call, so a server counts as ready at once.
fn connect(thread: &Thread, servers: BTreeMap<String, McpServer>) {
    for name in servers.keys() {
        for (status, duration) in [("starting", None), ("ready", Some(0))] {
            let params = json!({"name": name, "environmentId": null, "status": status, "durationMs": duration,
                "error": null, "failureReason": null});
            thread.notify("mcpServer/startupStatus/updated", params);
        }
    }
    thread.session.set_mcp(servers);
}

impl LineProtocol for Server {
    const TERMINATED: u8 = 0;

    fn classify(&self, frame: &Value) -> Option<Request> {
        let Message::Call { id: Some(_), method, params } = Message::of(frame) else { return None };
        let kind = match method {
            "turn/start" if self.thread(params).is_ok_and(|thread| thread.state().active.is_some()) => {
                RequestKind::Steer
            }
            "turn/start" => RequestKind::Prompt,
            "turn/steer" => RequestKind::Steer,
            "turn/interrupt" => RequestKind::Interrupt,
            _ => RequestKind::Other,
        };
        Some(Request { name: method.to_owned(), kind, session: params["threadId"].as_str().map(str::to_owned) })
    }

    fn handle(&mut self, frame: Value) {
        match Message::of(&frame) {
            Message::Call { id: Some(id), method, params } => {
                if let Err(message) = self.serve(id, method, params) {
                    self.refuse(frame, &message);
                }
            }
            Message::Call { method: "initialized", .. } => {}
            Message::Call { method, .. } => self.wire.host.note_unknown(method),
            Message::Response { id, result } => {
                let Some(approval) = lock(&self.wire.approvals).take(id) else { return };
                if let Some(thread) = self.threads.get(&approval.session) {
                    thread.decide(id, approval, &result["decision"]);
                }
            }
            Message::Invalid => self.wire.host.note_unknown("a frame that is not JSON-RPC"),
        }
    }

    fn refuse(&mut self, frame: Value, message: &str) {
        self.wire.reply(frame["params"]["threadId"].as_str(), &frame["id"], Err(message.to_owned()));
    }

    fn malformed(&mut self, error: serde_json::Error) -> io::Result<()> {
        eprintln!("understudy codex: a line of input is not JSON: {error}");
        Ok(())
    }
}
