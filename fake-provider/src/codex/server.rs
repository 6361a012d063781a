//! Reads the host's frames, and answers its requests or hands them to their thread.

use std::{collections::BTreeMap, env, io, path::PathBuf, sync::Arc};

use contracts::lock;
use serde_json::{Value, json};

use super::{
    SURFACE, Wire, catalogue,
    config::Config,
    history::History,
    params::{self, Target, parse},
    thread::Thread,
};
use crate::{
    host::{Heard, Request, RequestKind},
    jsonrpc::{self, Message},
    stdio::LineProtocol,
    surface::lacks,
};

pub struct Server {
    pub wire: Arc<Wire>,
    pub config: Config,
    pub cwd: PathBuf,
    /// The client's name, once it has given it.
    client: Option<String>,
    pub threads: BTreeMap<String, Arc<Thread>>,
}

impl Server {
    pub fn new(wire: Arc<Wire>, config: Config) -> io::Result<Self> {
        Ok(Self { wire, config, cwd: env::current_dir()?, client: None, threads: BTreeMap::new() })
    }

    pub fn for_exec(wire: Arc<Wire>, config: Config, cwd: PathBuf) -> Self {
        Self { wire, config, cwd, client: Some("codex_exec".into()), threads: BTreeMap::new() }
    }

    /// Sends the result, now or later. An error is left for the caller to send.
    pub fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Result<(), String> {
        let Some(client) = &self.client else {
            return if method == "initialize" {
                self.initialize(id, parse(params)?)
            } else {
                Err("Not initialized".into())
            };
        };
        self.check(method, params)?;
        let result = match method {
            "initialize" => return Err("Already initialized".into()),
            "account/read" => catalogue::account(),
            "account/rateLimits/read" => {
                catalogue::rate_limits(self.threads.values().filter_map(|thread| thread.state().limit_used).max())
            }
            "model/list" => catalogue::models(),
            "skills/list" => catalogue::skills(&self.folders(params)?),
            "skills/extraRoots/set" => {
                self.wire.notify(None, "skills/changed", json!({}));
                json!({})
            }
            "hooks/list" => catalogue::hooks(&self.folders(params)?),
            "permissionProfile/list" => catalogue::permission_profiles(),
            "collaborationMode/list" => catalogue::collaboration_modes(),
            "experimentalFeature/list" => catalogue::features(),
            "mcpServerStatus/list" => match params["threadId"].as_str().and_then(|id| self.loaded(id)) {
                Some(thread) => catalogue::mcp_servers(thread.session.setup().mcp.names()),
                None => catalogue::mcp_servers(self.config.mcp_servers()?.into_keys()),
            },
            "configRequirements/read" => json!({"supportsIndependentSpeedModes": true, "requirements": null}),
            "config/read" => self.config.read(),
            "config/mcpServer/reload" => json!({}),

            "thread/start" => {
                let mut history = History::new(client, &self.cwd);
                history.is_from_exec = self.wire.is_unattended;
                return self.start(id, history, parse(params)?);
            }
            "thread/fork" => return self.fork(id, parse(params)?, parse(params)?),
            "thread/resume" => return self.resume(id, parse(params)?, parse(params)?),
            "thread/read" => self.read(parse(params)?, parse(params)?)?,
            "thread/list" => self.list_threads(&parse(params)?, &parse(params)?)?,
            "thread/loaded/list" => json!({"data": self.threads.keys().collect::<Vec<_>>(), "nextCursor": null}),
            "thread/items/list" => {
                self.history(&parse(params)?)?.list_items(params["turnId"].as_str(), &parse(params)?)?
            }
            "thread/delete" => return self.delete(id, parse(params)?),
            "thread/turns/list" => self.history(&parse(params)?)?.page(&parse(params)?)?,
            "thread/revert" => return self.revert(id, params),
            "thread/unsubscribe" => self.unsubscribe(parse(params)?),
            "thread/archive" => return self.archive(id, parse(params)?),
            "thread/unarchive" => return self.unarchive(id, parse(params)?),
            "thread/compact/start" => return self.own_thread(params)?.compact(id),
            "thread/inject_items" => self.own_thread(params)?.inject(parse(params)?)?,
            "thread/name/set" => return self.rename(id, parse(params)?, parse(params)?),
            "thread/goal/get" => json!({"goal": self.history(&parse(params)?)?.goal}),
            "thread/goal/set" => return self.set_goal(id, parse(params)?, parse(params)?),
            "thread/goal/clear" => return self.clear_goal(id, parse(params)?),

            "turn/start" => {
                let (thread, message) = (self.own_thread(params)?, parse(params)?);
                if thread.apply(parse(params)?)? {
                    thread.announce_settings();
                }
                thread.prompt(id, message);
                return Ok(());
            }
            "turn/steer" => {
                return self.own_thread(params)?.steer(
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

    /// Refuses a method, or a parameter of it, that the fake lacks.
    fn check(&self, method: &str, params: &Value) -> Result<(), String> {
        let is_given = |value: &Value| !matches!(value, Value::Null | Value::Bool(false)) && *value != json!([]);
        let mut given = params.as_object().into_iter().flatten().filter(|(_, value)| is_given(value));
        let lacked = match given.find(|(name, _)| SURFACE.refuses("Parameters", name)) {
            _ if SURFACE.refuses("Methods", method) => format!("the method {method}"),
            Some((name, _)) => format!("the parameter `{name}` of {method}"),
            None => return Ok(()),
        };
        self.wire.host.note_unknown(method);
        Err(lacks(lacked))
    }

    fn folders(&self, params: &Value) -> Result<Vec<String>, String> {
        let params::Folders { cwds } = parse(params)?;
        Ok(if cwds.is_empty() { vec![self.cwd.to_string_lossy().into_owned()] } else { cwds })
    }

    fn initialize(&mut self, id: &Value, request: params::Initialize) -> Result<(), String> {
        let params::Initialize { client_info, capabilities } = request;
        self.wire
            .unwanted
            .get_or_init(|| capabilities.and_then(|it| it.opt_out_notification_methods).unwrap_or_default());
        self.wire.reply(None, id, Ok(catalogue::initialized(&client_info)));
        self.wire.notify(None, "remoteControl/status/changed", catalogue::remote_control());
        self.client = Some(client_info.name);
        Ok(())
    }

    /// A thread that is loaded, which may be a subagent's.
    pub fn loaded(&self, id: &str) -> Option<Arc<Thread>> {
        let subagent = |parent: &Arc<Thread>| parent.state().subagents.iter().find(|child| child.id == id).cloned();
        self.threads.get(id).cloned().or_else(|| self.threads.values().find_map(subagent))
    }

    fn thread(&self, params: &Value) -> Result<Arc<Thread>, String> {
        let Target { thread_id } = parse(params)?;
        self.loaded(&thread_id).ok_or_else(|| format!("thread not found: {thread_id}"))
    }

    /// A thread that plays its own scripts.
    pub fn own_thread(&self, params: &Value) -> Result<Arc<Thread>, String> {
        let thread = Some(self.thread(params)?).filter(|thread| thread.parent_turn.is_none());
        thread
            .ok_or_else(|| "the fake takes no input for a subagent's thread until `thread/resume` has loaded it".into())
    }

    /// A thread's history, whether it is loaded or only stored.
    pub fn history(&self, Target { thread_id }: &Target) -> Result<History, String> {
        match self.loaded(thread_id) {
            Some(thread) => Ok(thread.state().history.clone()),
            None => History::load(&self.wire.host.store, thread_id),
        }
    }

    fn read(&self, target: Target, params::Read { include_turns }: params::Read) -> Result<Value, String> {
        let history = self.history(&target).map_err(|_| format!("thread not loaded: {}", target.thread_id))?;
        Ok(json!({"thread": self.view(&history, include_turns), "readState": history.read_state()}))
    }

    pub fn view(&self, history: &History, with_turns: bool) -> Value {
        let status = self.loaded(&history.id).map_or(json!({"type": "notLoaded"}), |thread| thread.status());
        history.view(&self.wire.host.store, status, with_turns)
    }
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
            "thread/revert" | "thread/rollback" => RequestKind::Rollback,
            _ => RequestKind::Other,
        };
        Some(Request { name: method.to_owned(), kind, session: params["threadId"].as_str().map(str::to_owned) })
    }

    fn describe(&self, frame: &Value) -> Option<Heard> {
        jsonrpc::describe(frame, "threadId", &["thread/start", "thread/fork"])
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
                    thread.decide(id, approval, result);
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
