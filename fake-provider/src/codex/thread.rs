//! A thread that is loaded: its session, and the requests that start, steer and stop its turns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, Weak},
};

use contracts::lock;
use serde_json::{Value, json};

use super::{
    HABITS, Wire,
    history::{History, Turn, TurnStatus},
    params::{ApprovalPolicy, Changes, UserMessage},
    voice::CodexVoice,
};
use crate::{
    engine::{Action, Arrival, Prompt, Session, Setup},
    jsonrpc::Question,
};

pub const NO_TURN_TO_STEER: &str = "no active turn to steer";

pub struct Thread {
    pub id: String,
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
    /// Commands that the host has allowed for good.
    trusted: BTreeSet<String>,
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
    pub fn open(wire: &Arc<Wire>, history: History, stored: bool) -> Arc<Self> {
        Arc::new_cyclic(|thread: &Weak<Self>| {
            let (id, asked) = (history.id.clone(), thread.clone());
            let asks = move |action: &Action| asked.upgrade().is_some_and(|thread| thread.asks_before(action));
            let setup = Setup { cwd: history.cwd.clone(), asks: Some(Box::new(asks)), ..Setup::default() };
            let session = Session::open(&wire.host, &id, HABITS, setup, CodexVoice(thread.clone()));
            let state = State {
                history,
                stored,
                active: None,
                messages: BTreeMap::new(),
                joins: BTreeMap::new(),
                interrupts: BTreeMap::new(),
                open: BTreeMap::new(),
                trusted: BTreeSet::new(),
            };
            Self { id, wire: wire.clone(), session, state: Mutex::new(state) }
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn asks_before(&self, action: &Action) -> bool {
        let state = self.state();
        state.history.approval_policy == ApprovalPolicy::Untrusted
            && matches!(action, Action::Shell(shell) if !state.trusted.contains(&shell.run))
    }

    pub fn apply(&self, changes: Changes) {
        self.state().history.apply(changes);
        let cwd = self.state().history.cwd.clone();
        self.session.setup().cwd = cwd;
    }

    pub fn save(&self) {
        let mut state = self.state();
        match (state.history.ephemeral, std::mem::replace(&mut state.stored, true)) {
            (true, _) => {}
            (false, true) => self.wire.host.store.update(&self.id, &state.history),
            (false, false) => self.wire.host.store.save(&self.id, &state.history),
        }
    }

    pub fn reply(&self, request: &Value, result: Value) {
        self.wire.reply(Some(&self.id), request, Ok(result));
    }

    pub fn notify(&self, method: &str, mut params: Value) {
        params["threadId"] = self.id.clone().into();
        self.wire.notify(Some(&self.id), method, params);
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
        self.reply(request, json!({"turn": Turn::new(&turn).brief()}));
        self.hand_over(turn, message, Arrival::Queue);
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
        let turn = self.state().active.clone().ok_or("no active turn to interrupt")?;
        if turn != expected {
            return Err(format!("expected active turn id {expected} but found {turn}"));
        }
        self.state().interrupts.insert(turn, request.clone());
        self.stop();
        Ok(())
    }

    fn stop(&self) {
        self.state().active = None;
        self.session.interrupt();
    }

    /// Acts on the host's answer to a request for approval. An answer that Codex does not know is a denial.
    pub fn decide(&self, request: &Value, approval: Question, decision: &Value) {
        self.notify("serverRequest/resolved", json!({"requestId": request}));
        if approval.answer.is_closed() {
            return;
        }
        self.announce(self.status());
        let for_good = decision == "acceptForSession" || decision.get("acceptWithExecpolicyAmendment").is_some();
        if for_good {
            self.state().trusted.insert(approval.command);
        }
        let _ = approval.answer.send(for_good || decision == "accept");
        if decision == "cancel" {
            self.stop();
        }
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
