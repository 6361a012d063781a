//! A thread that is loaded: its session, and the requests that start, steer and stop its turns.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, Weak},
};

use contracts::{lock, work::Usage};
use serde_json::{Value, json};

use super::{
    HABITS, Wire,
    config::Config,
    history::History,
    params::{Changes, UserMessage},
    turn::{Turn, TurnStatus},
};
use crate::{
    engine::{Action, Arrival, Change, Prompt, Session, Setup, Voice},
    surface::lacks,
};

pub const NO_TURN_TO_STEER: &str = "no active turn to steer";

pub struct Thread {
    pub id: String,
    /// The thread whose script plays in this one: itself, or a subagent's parent. Faults and the journal go by that.
    pub owner: String,
    /// In a subagent's thread, the turn that spawned it.
    pub parent_turn: Option<String>,
    pub wire: Arc<Wire>,
    pub session: Session,
    state: Mutex<State>,
}

pub struct State {
    pub history: History,
    /// Whether it was ever stored. It is stored once and then only updated, so that a `forget` holds.
    stored: bool,
    /// The turn that can be steered or interrupted. The host has its id before the engine starts it.
    pub active: Option<String>,
    /// Messages that the engine has yet to take up, by the id of their prompt.
    pub messages: BTreeMap<String, UserMessage>,
    /// Requests to join a turn, by the id of their prompt, until the engine accepts or refuses it.
    pub joins: BTreeMap<String, Join>,
    /// Interrupts, by their turn. Each is answered when that turn ends.
    pub interrupts: BTreeMap<String, Value>,
    /// Commands and calls that have started and not ended, by their tool's id.
    pub open: BTreeMap<String, OpenItem>,
    pub config: Config,
    /// Whether the host wants its notifications.
    pub subscribed: bool,
    /// Each file that the running turn has edited, from how the turn found it.
    pub changes: BTreeMap<PathBuf, Change>,
    pub output_schema: Option<Value>,
    pub reply_usage: Option<Usage>,
    pub limit_used: Option<u8>,
    pub subagents: Vec<Arc<Thread>>,
    /// The one of those whose steps are being played.
    pub at_work: Option<Arc<Thread>>,
    /// Those in the background that wait, by their tools.
    pub beside: BTreeMap<String, Arc<Thread>>,
}

impl State {
    fn new(history: History, stored: bool) -> Mutex<Self> {
        Mutex::new(Self {
            history,
            stored,
            active: None,
            messages: BTreeMap::new(),
            joins: BTreeMap::new(),
            interrupts: BTreeMap::new(),
            open: BTreeMap::new(),
            config: Config::default(),
            subscribed: true,
            changes: BTreeMap::new(),
            output_schema: None,
            reply_usage: None,
            limit_used: None,
            subagents: Vec::new(),
            at_work: None,
            beside: BTreeMap::new(),
        })
    }
}

pub struct Join {
    pub request: Value,
    pub turn: String,
    /// It came as `turn/start`, so with no turn to join it starts one.
    pub may_start: bool,
}

pub struct OpenItem {
    /// It may outlive this turn.
    pub turn: String,
    pub item: Value,
    pub shell: Option<String>,
}

impl Thread {
    pub fn open<V: Voice>(wire: &Arc<Wire>, history: History, stored: bool, voice: fn(Weak<Self>) -> V) -> Arc<Self> {
        Arc::new_cyclic(|thread: &Weak<Self>| {
            let (id, asked) = (history.id.clone(), thread.clone());
            let asks = move |action: &Action| asked.upgrade().is_some_and(|thread| thread.asks_before(action));
            let setup = Setup { cwd: history.cwd.clone(), asks: Some(Box::new(asks)), ..Setup::default() };
            let session = Session::open(&wire.host, &id, HABITS, setup, voice(thread.clone()));
            Self {
                owner: id.clone(),
                id,
                parent_turn: None,
                wire: wire.clone(),
                session,
                state: State::new(history, stored),
            }
        })
    }

    pub fn add_subagent(&self, turn: &str) -> Arc<Self> {
        let history = self.state().history.child();
        let child = Arc::new(Self {
            id: history.id.clone(),
            owner: self.id.clone(),
            parent_turn: Some(turn.to_owned()),
            wire: self.wire.clone(),
            session: self.session.clone(),
            state: State::new(history, false),
        });
        self.state().subagents.push(child.clone());
        self.state().at_work = Some(child.clone());
        child
    }

    /// The thread in which the script's steps show: its subagent's, while one is at work.
    pub fn speaking(self: &Arc<Self>) -> Arc<Self> {
        self.state().at_work.clone().unwrap_or_else(|| self.clone())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Returns whether anything changed.
    pub fn apply(&self, mut changes: Changes) -> Result<bool, String> {
        let (history, cwd) = (&mut self.state().history, changes.cwd.take());
        let before = (history.cwd.clone(), history.settings.clone());
        history.settings.apply(changes)?;
        history.cwd.extend(cwd);
        self.session.setup().cwd.clone_from(&history.cwd);
        Ok(before.0 != history.cwd || before.1 != history.settings)
    }

    pub fn announce_settings(&self) {
        let settings = self.state().history.settings_view();
        self.notify("thread/settings/updated", settings);
    }

    pub fn save(&self) {
        let mut state = self.state();
        let State { history, stored, .. } = &mut *state;
        if !history.ephemeral {
            self.wire.host.store.keep(&self.id, history, stored);
        }
    }

    pub fn reply(&self, request: &Value, result: Value) {
        self.wire.reply(Some(&self.id), request, Ok(result));
    }

    pub fn notify(&self, method: &str, mut params: Value) {
        params["threadId"] = self.id.clone().into();
        // Turns and items go to subscribers, and a thread's own news to every client.
        let is_private =
            method.starts_with("turn/") || method.starts_with("item/") || method == "thread/tokenUsage/updated";
        if !is_private || self.state().subscribed {
            self.wire.notify(Some(&self.owner), method, params);
        }
    }

    pub fn status(&self) -> Value {
        match self.state().history.turns.last() {
            Some(turn) if turn.status == TurnStatus::InProgress => json!({"type": "active", "activeFlags": []}),
            _ => json!({"type": "idle"}),
        }
    }

    pub fn announce(&self, status: Value) {
        self.notify("thread/status/changed", json!({"status": status}));
    }

    pub fn view(&self, with_turns: bool) -> Value {
        let status = self.status();
        self.state().history.view(&self.wire.host.store, status, with_turns)
    }

    /// `turn/start`. While a turn runs, Codex takes it as a steer.
    pub fn prompt(&self, request: &Value, message: UserMessage) {
        let active = self.state().active.clone();
        match active {
            Some(turn) => self.join(Join { request: request.clone(), turn, may_start: true }, message),
            None => self.start_turn(request, message),
        }
    }

    pub fn start_turn(&self, request: &Value, message: UserMessage) {
        let turn = crate::uuid();
        self.state().active = Some(turn.clone());
        self.state().output_schema.clone_from(&message.output_schema);
        self.reply(request, json!({"turn": Turn::new(&turn).brief()}));
        self.hand_over(turn, message, Arrival::Queue);
    }

    /// `thread/compact/start`: a turn with no message.
    pub fn compact(&self, request: &Value) -> Result<(), String> {
        if self.state().active.is_some() {
            return Err(lacks("`thread/compact/start` while a turn runs"));
        }
        let turn = crate::uuid();
        self.state().active = Some(turn.clone());
        self.reply(request, json!({}));
        let text = "```understudy\n- compact\n```".to_owned();
        self.session.prompt(Prompt { id: Some(turn), text, arrival: Arrival::Queue });
        Ok(())
    }

    pub fn steer(&self, request: &Value, expected: &str, message: UserMessage) -> Result<(), String> {
        let turn = self.state().active.clone().ok_or(NO_TURN_TO_STEER)?;
        if turn != expected {
            return Err(format!("expected active turn id `{expected}` but found `{turn}`"));
        }
        self.join(Join { request: request.clone(), turn, may_start: false }, message);
        Ok(())
    }

    fn join(&self, join: Join, message: UserMessage) {
        let id = crate::uuid();
        self.state().joins.insert(id.clone(), join);
        self.hand_over(id, message, Arrival::JoinOnly);
    }

    fn hand_over(&self, id: String, message: UserMessage, arrival: Arrival) {
        let text = message.text();
        self.state().messages.insert(id.clone(), message);
        self.session.prompt(Prompt { id: Some(id), text, arrival });
    }

    pub fn interrupt(&self, request: &Value, expected: &str) -> Result<(), String> {
        // Codex lets a subagent outlive its parent's turn, so a host stops each. Here the first stop ends both.
        let is_stopped = |turn: &Turn| turn.id == expected && turn.status == TurnStatus::Interrupted;
        if self.parent_turn.is_some() && self.state().history.turns.last().is_some_and(is_stopped) {
            self.reply(request, json!({}));
            return Ok(());
        }
        let turn = self.state().active.clone().ok_or("no active turn to interrupt")?;
        if turn != expected {
            return Err(format!("expected active turn id {expected} but found {turn}"));
        }
        self.state().interrupts.insert(turn, request.clone());
        self.stop();
        Ok(())
    }

    pub fn stop(&self) {
        self.state().active = None;
        self.session.interrupt();
    }

    /// The commands that are running, in the foreground or not.
    pub fn terminals(&self) -> Value {
        let describe = |OpenItem { item, .. }: &OpenItem| {
            json!({"itemId": item["id"], "processId": item["processId"], "cwd": item["cwd"],
                "command": item["commandActions"][0]["command"], "osPid": null, "cpuPercent": null, "rssKb": null})
        };
        self.state().open.values().filter(|open| open.shell.is_some()).map(describe).collect()
    }

    /// Kills the command with this process id or, with none given, every one. Returns whether any was running.
    pub fn terminate(&self, process_id: Option<&str>) -> bool {
        let state = self.state();
        let chosen = state.open.values().filter(|open| process_id.is_none_or(|id| open.item["processId"] == id));
        chosen.filter_map(|open| open.shell.as_ref()).filter(|shell| self.wire.host.shells.kill(shell)).count() > 0
    }
}
