//! The requests that load a thread, copy it, cut it back and put it away.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    history::History,
    params::{self, Open, Target, parse},
    server::Server,
    thread::Thread,
    voice::CodexVoice,
};
use crate::engine::McpServer;

const HYDRATION_NOTICE: &str = "Full-history hydration is deprecated for paginated threads; use `excludeTurns: true`, \
    then page with `thread/turns/list` and `thread/items/list`.";

impl Server {
    pub fn start(&mut self, id: &Value, mut history: History, open: Open) -> Result<(), String> {
        let config = self.config.with(open.config.unwrap_or_default());
        let servers = config.mcp_servers()?;
        history.ephemeral = open.ephemeral.unwrap_or(false);
        let is_fork = history.forked_from.is_some();
        if !is_fork {
            history.settings.apply(parse(&config.choices())?)?;
        }
        config.warn();
        let thread = Thread::open(&self.wire, history, false, CodexVoice);
        thread.state().config = config;
        thread.apply(open.changes)?;
        // A new thread is stored with its first turn, and cannot be resumed before.
        if is_fork {
            thread.save();
        }
        let with_turns = is_fork && !open.exclude_turns;
        self.warn_of_hydration(with_turns);
        let view = thread.view(with_turns);
        let result = thread.state().history.opened(view);
        thread.reply(id, result);
        if with_turns {
            recall_usage(&thread);
        }
        self.wire.notify(Some(&thread.id), "thread/started", json!({"thread": thread.view(false)}));
        connect(&thread, servers);
        self.threads.insert(thread.id.clone(), thread);
        Ok(())
    }

    fn warn_of_hydration(&self, with_turns: bool) {
        if with_turns {
            self.wire.notify(None, "deprecationNotice", json!({"summary": HYDRATION_NOTICE, "details": null}));
        }
    }

    /// The stored thread, unless it is archived.
    fn stored(&self, id: &str) -> Result<History, String> {
        Some(History::load(&self.wire.host.store, id)?)
            .filter(|history| !history.archived)
            .ok_or_else(|| format!("session {id} is archived. Run `codex unarchive {id}` to unarchive it first."))
    }

    pub fn fork(&mut self, id: &Value, target: Target, open: Open) -> Result<(), String> {
        let mut history = self.stored(&target.thread_id)?;
        if let Some(last) = &open.last_turn_id {
            history.turns.truncate(history.position(last)? + 1);
        }
        if let Some(first_dropped) = &open.before_turn_id {
            history.turns.truncate(history.position(first_dropped)?);
        }
        history.forked_from = Some(std::mem::replace(&mut history.id, crate::uuid()));
        (history.goal, history.first_unread) = (None, None);
        self.start(id, history, open)
    }

    pub fn resume(&mut self, id: &Value, Target { thread_id }: Target, open: Open) -> Result<(), String> {
        // Codex needs the stored thread even if it has that thread loaded.
        let history = self.stored(&thread_id)?;
        let is_loaded = self.threads.contains_key(&thread_id);
        if !is_loaded && self.loaded(&thread_id).is_some_and(|subagent| subagent.state().active.is_some()) {
            return Err("the fake cannot resume a subagent's thread while that is at work".into());
        }
        open.changes.chosen_sandbox()?;
        let keeps_config = is_loaded && open.config.is_none();
        let config = self.config.with(open.config.unwrap_or_default());
        let servers = config.mcp_servers()?;
        let thread = self
            .threads
            .entry(thread_id)
            .or_insert_with(|| Thread::open(&self.wire, history, true, CodexVoice))
            .clone();
        thread.state().subscribed = true;
        thread.apply(open.changes)?;
        self.warn_of_hydration(!open.exclude_turns);
        if !is_loaded {
            thread.announce(thread.status());
        }
        let view = thread.view(!open.exclude_turns);
        let mut result = thread.state().history.resumed(view);
        result["initialTurnsPage"] =
            json!(open.initial_turns_page.map(|query| thread.state().history.page(&query)).transpose()?);
        thread.reply(id, result);
        if !open.exclude_turns {
            recall_usage(&thread);
        }
        let goal = thread.state().history.goal.clone();
        self.announce_goal(&thread.id, goal);
        if !keeps_config {
            thread.state().config = config;
            connect(&thread, servers);
        }
        Ok(())
    }

    pub fn revert(&self, id: &Value, params: &Value) -> Result<(), String> {
        let (thread, params::Revert { before_turn_id }) = (self.own_thread(params)?, parse(params)?);
        if thread.status()["type"] != "idle" {
            return Err("the fake cannot revert a thread while a turn runs".into());
        }
        // Codex unloads the thread and loads it again, whether or not it finds the turn.
        thread.announce(json!({"type": "notLoaded"}));
        thread.announce_settings();
        thread.announce(thread.status());
        let kept = thread.state().history.position(&before_turn_id)?;
        thread.state().history.turns.truncate(kept);
        thread.save();
        let view = thread.view(false);
        let result = thread.state().history.with_cursors(json!({"thread": view}));
        thread.reply(id, result);
        thread.notify("thread/reverted", json!({}));
        Ok(())
    }

    pub fn unsubscribe(&self, Target { thread_id }: Target) -> Value {
        let was_subscribed = self.loaded(&thread_id).map(|thread| std::mem::take(&mut thread.state().subscribed));
        json!({"status": match was_subscribed {
            Some(true) => "unsubscribed",
            Some(false) => "notSubscribed",
            None => "notLoaded",
        }})
    }

    pub fn archive(&mut self, id: &Value, Target { thread_id }: Target) -> Result<(), String> {
        let mut history = self.stored(&thread_id).map_err(|_| format!("no rollout found for thread id {thread_id}"))?;
        if self.loaded(&thread_id).is_some_and(|thread| thread.state().active.is_some()) {
            return Err("the fake cannot archive a thread while a turn runs".into());
        }
        if let Some(thread) = self.threads.remove(&thread_id) {
            thread.terminate(None);
            thread.announce(json!({"type": "notLoaded"}));
        }
        history.archived = true;
        self.wire.host.store.update(&thread_id, &history);
        self.wire.reply(Some(&thread_id), id, Ok(json!({})));
        self.wire.notify(Some(&thread_id), "thread/archived", json!({"threadId": thread_id}));
        Ok(())
    }

    pub fn delete(&mut self, id: &Value, Target { thread_id }: Target) -> Result<(), String> {
        History::load(&self.wire.host.store, &thread_id)?;
        if let Some(thread) = self.threads.remove(&thread_id) {
            thread.stop();
            thread.terminate(None);
            thread.announce(json!({"type": "notLoaded"}));
        }
        self.wire.host.store.forget(&thread_id);
        self.wire.reply(Some(&thread_id), id, Ok(json!({})));
        self.wire.notify(Some(&thread_id), "thread/deleted", json!({"threadId": thread_id}));
        Ok(())
    }

    pub fn unarchive(&self, id: &Value, Target { thread_id }: Target) -> Result<(), String> {
        let store = &self.wire.host.store;
        let archived = History::load(store, &thread_id).ok().filter(|history| history.archived);
        let mut history = archived.ok_or_else(|| format!("no archived rollout found for thread id {thread_id}"))?;
        history.archived = false;
        store.update(&thread_id, &history);
        let view = history.view(store, json!({"type": "notLoaded"}), false);
        self.wire.reply(Some(&thread_id), id, Ok(json!({"thread": view})));
        self.wire.notify(Some(&thread_id), "thread/unarchived", json!({"threadId": thread_id}));
        Ok(())
    }
}

fn recall_usage(thread: &Thread) {
    let usage = thread.state().history.token_usage();
    let last = thread.state().history.turns.last().map(|turn| turn.id.clone());
    if let Some(turn) = last {
        thread.notify("thread/tokenUsage/updated", json!({"turnId": turn, "tokenUsage": usage}));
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
