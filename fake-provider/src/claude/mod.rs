//! Claude Code's stream-json protocol.

mod asking;
mod attempt;
mod calls;
mod control;
mod frames;
mod hooks;
mod input;
mod mcp;
mod message;
mod moments;
mod options;
mod outcome;
mod permission;
mod print;
mod requests;
mod result;
mod resume;
mod rules;
mod settings;
mod subagent;
mod tasks;
mod todo;
mod tools;
mod transcript;
mod voice;

use std::{
    collections::BTreeMap,
    env, io,
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, Mutex, OnceLock},
};

use contracts::{Provider, lock, t3, time, work::Usage};
use serde_json::Value;
use tokio::sync::Notify;

use self::permission::Permission;
use crate::{
    args::Args,
    engine::{Action, Habits, Job, Session, Setup},
    host::{Host, Outlet, Sent},
    stdio,
    surface::{Surface, lacks},
};

const SURFACE: Surface = Surface(include_str!("../../surface/claude.txt"));

/// The release whose behaviour the fake follows.
const VERSION: &str = "2.1.358";

/// The exit code after SIGTERM.
const TERMINATED: u8 = 143;

const HABITS: Habits = Habits {
    wakes: true,
    interrupt_kills_shell: true,
    goes_on_after_interrupt: true,
    shells_die_with_provider: false,
    can_change_id: true,
};

/// What both the reader of the host's frames and the voice need.
struct Conversation {
    host: Arc<Host>,
    /// The session's first id, by which the hub and the faults know it.
    key: String,
    cwd: String,
    output: Output,
    session: OnceLock<Session>,
    interrupted: Notify,
    state: Mutex<State>,
}

/// Which frames the host has asked for.
#[derive(Clone, Copy)]
struct Output {
    stream: bool,
    partial_messages: bool,
    replay_prompts: bool,
    session_state: bool,
    permission_prompts: bool,
    prompts_are_off: bool,
    persist: bool,
}

#[derive(Default)]
struct State {
    /// The id that the host knows the session by.
    id: String,
    model: String,
    effort: String,
    permission_mode: String,
    max_turns: Option<usize>,
    /// The only built-in tools that the model has, if the host has chosen some.
    tools: Option<Vec<String>>,
    /// What the turn's answer must conform to.
    schema: Option<Value>,
    settings: settings::Settings,
    /// The hooks of `initialize`.
    callbacks: Vec<hooks::Hook>,
    mcp: mcp::Servers,
    /// Open permission requests, and other requests to the host, by their ids.
    questions: BTreeMap<String, asking::Question>,
    awaited: BTreeMap<String, requests::Awaited>,
    /// The tools that have been called and have no result yet, the innermost last.
    attempts: Vec<attempt::Attempt>,
    /// What hooks know the running turn's prompt by.
    prompt_id: String,
    /// Who sent each waiting prompt, where the host has said.
    origins: BTreeMap<String, Value>,
    /// The uuids of prompts that wait for a turn.
    queued: Vec<String>,
    jobs: Vec<Job>,
    /// The subagents in the background, as the list of tasks has them.
    agents: Vec<Value>,
    input_ended: bool,
    last_result: Value,
    transcript: transcript::Transcript,
    forwards_subagent_text: bool,
    subagents: result::Subagents,
    /// The tokens of the model's current reply, and of the session before it.
    reply_usage: Usage,
    tokens: result::Tokens,
}

impl State {
    fn hooks(&self) -> impl Iterator<Item = hooks::Hook> {
        self.callbacks.iter().cloned().chain(self.settings.hooks())
    }
}

impl Conversation {
    /// `resumed` is the session that it goes on from.
    fn new(host: &Arc<Host>, args: &Args, cwd: String, resumed: Option<&str>) -> io::Result<Arc<Self>> {
        let kept = resumed.filter(|_| !args.has("--fork-session"));
        let id = args.value("--session-id").or(kept).map_or_else(crate::uuid, str::to_owned);
        let first_id = kept.and_then(|id| host.store.load::<resume::Stored>(id)?.first_id);
        let settings = settings::Settings::load(args, &cwd)?;
        let chosen = |flag, pointer| args.value(flag).or(settings.get(pointer).and_then(Value::as_str));
        let permission_mode = match chosen("--permission-mode", "/permissions/defaultMode") {
            _ if args.has("--dangerously-skip-permissions") => "bypassPermissions",
            None | Some("manual") => "default",
            Some(mode) => mode,
        };
        let schema = args.value("--json-schema").map(serde_json::from_str).transpose();
        let tools = settings::listed(args.values("--tools")).into_iter().map(str::to_owned);
        let state = State {
            model: chosen("--model", "/model").unwrap_or(t3::model_slug(Provider::Claude)).to_owned(),
            effort: chosen("--effort", "/effortLevel").unwrap_or("high").to_owned(),
            permission_mode: permission_mode.to_owned(),
            max_turns: args.value("--max-turns").and_then(|turns| turns.parse().ok()).filter(|turns| *turns > 0),
            tools: args.has("--tools").then(|| tools.collect()),
            schema: schema.map_err(|error| io::Error::other(format!("invalid --json-schema: {error}")))?,
            forwards_subagent_text: args.has("--forward-subagent-text"),
            transcript: transcript::Transcript::at(kept.and_then(|_| transcript::find(&cwd, &id))),
            id: id.clone(),
            settings,
            ..State::default()
        };
        let output = Output {
            stream: args.value("--output-format") == Some("stream-json"),
            partial_messages: args.has("--include-partial-messages"),
            replay_prompts: args.has("--replay-user-messages"),
            session_state: env::var_os("CLAUDE_CODE_SDK_READS_SESSION_STATE").is_some(),
            permission_prompts: args.has("--permission-prompt-tool"),
            prompts_are_off: args.value("--permission-prompts") == Some("none"),
            persist: !args.has("--no-session-persistence"),
        };
        Ok(Arc::new(Self {
            host: host.clone(),
            key: first_id.unwrap_or(id),
            cwd,
            output,
            session: OnceLock::new(),
            interrupted: Notify::new(),
            state: Mutex::new(state),
        }))
    }

    /// Gives it its place in the engine, and the MCP servers of the command line.
    fn open(self: &Arc<Self>, args: &Args) -> io::Result<()> {
        let this = self.clone();
        let asks = move |action: &Action| {
            // A to-do list has no call yet that the host could be asked about.
            if let Action::Todo(_) = action {
                return false;
            }
            let by_hook = this.state().attempts.last_mut().and_then(|attempt| attempt.permission.take());
            let permission = this.permission(action, by_hook);
            let asks = !matches!(permission, Permission::Allowed(..));
            if let Some(attempt) = this.state().attempts.last_mut() {
                attempt.permission = Some(permission);
            }
            asks
        };
        let env = self.state().settings.env();
        let setup = Setup { cwd: self.cwd.clone().into(), env, asks: Some(Box::new(asks)), ..Setup::default() };
        self.session
            .get_or_init(|| Session::open(&self.host, &self.key, HABITS, setup, voice::ClaudeVoice::new(self.clone())));

        for config in args.values("--mcp-config") {
            let servers = settings::json_of("--mcp-config", config)?["mcpServers"].as_object().cloned();
            let servers = servers.ok_or_else(|| io::Error::other("invalid --mcp-config: it has no `mcpServers`"))?;
            mcp::check(&servers).map_err(io::Error::other)?;
            self.state().mcp.fixed.extend(servers);
        }
        self.set_servers(Default::default());

        let hooks = self.state().settings.hooks();
        let unrun =
            hooks.iter().filter(|hook| hook.event.starts_with("Session") || SURFACE.refuses("Hooks", &hook.event));
        unrun.for_each(|hook| eprintln!("understudy: {}", lacks(format_args!("{} hooks in settings", hook.event))));
        if args.has("--include-hook-events") && !hooks.is_empty() {
            return Err(io::Error::other(lacks("--include-hook-events for the hooks in settings")));
        }
        args.value("--name").into_iter().for_each(|title| self.name(title, Value::Null));
        Ok(())
    }

    fn apply_settings(&self, changes: &Value) {
        let mut state = self.state();
        state.settings.apply(changes);
        changes["model"].as_str().into_iter().for_each(|model| model.clone_into(&mut state.model));
        changes["effortLevel"].as_str().into_iter().for_each(|effort| effort.clone_into(&mut state.effort));
        self.session().setup().env = state.settings.env();
    }

    fn session(&self) -> &Session {
        self.session.get().expect("`open` comes before any frame is read")
    }

    fn id(&self) -> String {
        self.state().id.clone()
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Sends a frame as it is.
    fn send(&self, frame: Value) {
        if self.output.stream {
            self.host.send(Some(&self.key), frame);
        }
    }

    /// Sends a frame of the conversation, with the fields that each one has.
    fn emit(&self, mut frame: Value) {
        frame["session_id"] = self.id().into();
        if frame.get("uuid").is_none() {
            frame["uuid"] = crate::uuid().into();
        }
        match frame["type"].as_str() {
            Some("assistant" | "user") => frame["timestamp"] = time::iso(time::now_ms()).into(),
            Some("stream_event") => {}
            _ if frame["subtype"] == "thinking_tokens" => {}
            _ => frame["written_at"] = time::iso(time::now_ms()).into(),
        }
        if frame["message"].is_object() && frame["parent_tool_use_id"].is_null() && frame["isReplay"] != true {
            self.transcribe(&frame);
        }
        if frame["type"] == "result" {
            self.state().last_result = frame.clone();
        }
        self.send(frame);
    }

    fn exit_code(&self) -> ExitCode {
        if self.state().last_result["is_error"] == true { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

/// Claude Code's own folder.
fn config_folder() -> PathBuf {
    env::var_os("CLAUDE_CONFIG_DIR").map_or_else(|| env::home_dir().unwrap_or_default().join(".claude"), PathBuf::from)
}

/// Claude Code escapes the two characters at which Node 24's `readline`, and so its SDK, would end a line.
struct Escaping;

impl Outlet for Escaping {
    fn pairing<'a>(&self, frame: &'a Value) -> Option<Sent<'a>> {
        Some(Sent::Request { id: frame.get("request_id")?, method: frame["request"]["subtype"].as_str()? })
    }

    fn encode(&self, frame: &Value) -> String {
        frame.to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
    }
}

pub async fn main(arguments: Vec<String>) -> io::Result<ExitCode> {
    let host = Host::new(Provider::Claude, Escaping);
    host.begin(&arguments).await?;
    let args = match options::parse(arguments) {
        Ok(args) => args,
        Err(message) => {
            eprintln!("{message}");
            return Ok(ExitCode::FAILURE);
        }
    };
    if args.has("--version") || args.has("--help") {
        println!("{}", if args.has("--help") { SURFACE.help("claude") } else { format!("{VERSION} (Claude Code)") });
        return Ok(ExitCode::SUCCESS);
    }
    let cwd = env::current_dir()?.to_string_lossy().into_owned();
    let resumed = resume::wanted(&host, &args, &cwd);
    let conversation = Conversation::new(&host, &args, cwd, resumed.as_deref())?;
    host.link.serves(&conversation.key);
    if resumed.is_some() {
        host.take_up(&conversation.key).await?;
    }
    if let Err(resume::Refusal { message, result }) = conversation.resume(&args, resumed.as_deref()) {
        eprintln!("{message}");
        result.into_iter().for_each(|result| conversation.send(result));
        return Ok(ExitCode::FAILURE);
    }
    conversation.open(&args)?;
    if args.value("--input-format") == Some("stream-json") {
        stdio::serve(&host, control::Reader(conversation)).await
    } else {
        print::answer_once(&conversation, &args).await
    }
}
