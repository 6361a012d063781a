//! Claude Code's stream-json protocol.

mod calls;
mod control;
mod frames;
mod input;
mod message;
mod outcome;
mod permission;
mod print;
mod result;
mod resume;
mod subagent;
mod tasks;
mod todo;
mod tools;
mod transcript;
mod voice;

use std::{
    collections::BTreeMap,
    io,
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, Mutex},
};

use contracts::{Provider, lock, t3, time, work::Usage};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use crate::{
    args::Args,
    engine::{Action, Answer, Habits, Job, Session, Setup},
    host::Host,
    stdio::{self, Stdout},
};

/// The release whose behaviour the fake follows.
const VERSION: &str = "2.1.358";

/// The exit code after SIGTERM.
const TERMINATED: u8 = 143;

const HABITS: Habits =
    Habits { wakes: true, interrupt_kills_shell: true, goes_on_after_interrupt: true, shells_die_with_provider: false };

/// What both the reader of the host's frames and the voice need.
struct Conversation {
    host: Arc<Host>,
    id: String,
    cwd: String,
    output: Output,
    /// The transcript that this session already has.
    resumed_transcript: Option<PathBuf>,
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
    persist: bool,
}

#[derive(Default)]
struct State {
    model: String,
    permission_mode: String,
    /// Each server's settings as the host gave them.
    mcp_servers: Map<String, Value>,
    /// Open permission requests, by request id.
    questions: BTreeMap<String, (Action, oneshot::Sender<Answer>)>,
    /// The rules under which a tool needs no question: this process's, and those in the project's settings.
    allowed: Vec<String>,
    kept: Vec<String>,
    /// How the running tool came to be allowed, or not to be.
    permission: Option<permission::Permission>,
    /// The uuids of prompts that wait for a turn.
    queued: Vec<String>,
    jobs: Vec<Job>,
    input_ended: bool,
    last_result: Value,
    transcript: transcript::Transcript,
    forwards_subagent_text: bool,
    subagents: result::Subagents,
    /// The tokens of the model's current reply, and of the session before it.
    reply_usage: Usage,
    tokens: result::Tokens,
}

impl Conversation {
    fn new(args: &Args) -> io::Result<Arc<Self>> {
        let resumed = args.value("--resume").filter(|_| !args.has("--fork-session"));
        let id = args.value("--session-id").or(resumed).map_or_else(crate::uuid, str::to_owned);
        let permission_mode = match args.has("--dangerously-skip-permissions") {
            true => "bypassPermissions",
            false => args.value("--permission-mode").unwrap_or("default"),
        };
        let cwd = std::env::current_dir()?.to_string_lossy().into_owned();
        let state = State {
            model: args.value("--model").unwrap_or(t3::model_slug(Provider::Claude)).to_owned(),
            permission_mode: permission_mode.to_owned(),
            allowed: permission::allowed_by_flags(args),
            kept: permission::kept_rules(args, &cwd).unwrap_or_default(),
            forwards_subagent_text: args.has("--forward-subagent-text"),
            ..State::default()
        };
        let output = Output {
            stream: args.value("--output-format") == Some("stream-json"),
            partial_messages: args.has("--include-partial-messages"),
            replay_prompts: args.has("--replay-user-messages"),
            session_state: std::env::var_os("CLAUDE_CODE_SDK_READS_SESSION_STATE").is_some(),
            permission_prompts: args.value("--permission-prompt-tool") == Some("stdio"),
            persist: !args.has("--no-session-persistence"),
        };
        let resumed_transcript = resumed.and_then(|_| transcript::find(&cwd, &id));
        Ok(Arc::new(Self {
            host: Host::new(Provider::Claude, Stdout),
            id,
            cwd,
            output,
            resumed_transcript,
            state: Mutex::new(state),
        }))
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Sends a frame as it is.
    fn send(&self, frame: Value) {
        if self.output.stream {
            self.host.send(Some(&self.id), frame);
        }
    }

    /// Sends a frame of the conversation, with the fields that each one has.
    fn emit(&self, mut frame: Value) {
        frame["session_id"] = self.id.clone().into();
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

pub async fn main(args: Args) -> io::Result<ExitCode> {
    if args.has("--version") || args.has("-v") {
        println!("{VERSION} (Claude Code)");
        return Ok(ExitCode::SUCCESS);
    }
    let conversation = Conversation::new(&args)?;
    let host = conversation.host.clone();
    if let Err(resume::Refusal { message, result }) = conversation.resume(&args) {
        eprintln!("{message}");
        result.into_iter().for_each(|result| conversation.send(result));
        return Ok(ExitCode::FAILURE);
    }

    let schema = args.value("--json-schema").map(serde_json::from_str).transpose();
    let schema = schema.map_err(|error| io::Error::other(format!("invalid --json-schema: {error}")))?;
    let setup = Setup { cwd: conversation.cwd.clone().into(), ..Setup::default() };
    let voice = voice::ClaudeVoice::new(conversation.clone(), schema);
    let session = Session::open(&host, &conversation.id, HABITS, setup, voice);
    let reader = control::Reader::new(conversation.clone(), session.clone(), &args)?;
    if args.value("--input-format") == Some("stream-json") {
        stdio::serve(&host, reader).await
    } else {
        print::answer_once(&conversation, &session, &args).await
    }
}
