//! What a host adds to a thread between turns: a name, a goal, and context for the model.

use contracts::{journal::Event, time};
use serde_json::{Value, json};

use super::{
    history::History,
    params::{Inject, Name, SetGoal, Target},
    server::Server,
    thread::Thread,
};

/// A goal in one of these states starts no turn.
const RESTING: [&str; 5] = ["paused", "blocked", "usageLimited", "budgetLimited", "complete"];

impl Server {
    /// Changes a thread, whether it is loaded or only stored.
    fn amend<T>(&self, id: &str, change: impl FnOnce(&mut History) -> Result<T, String>) -> Result<T, String> {
        if let Some(thread) = self.loaded(id) {
            let outcome = change(&mut thread.state().history)?;
            thread.save();
            return Ok(outcome);
        }
        let mut history = History::load(&self.wire.host.store, id)?;
        let outcome = change(&mut history)?;
        self.wire.host.store.update(id, &history);
        Ok(outcome)
    }

    pub fn rename(&self, id: &Value, Target { thread_id }: Target, Name { name }: Name) -> Result<(), String> {
        self.amend(&thread_id, |history| Ok(history.name.replace(name.clone())))?;
        self.wire.reply(Some(&thread_id), id, Ok(json!({})));
        self.wire.notify(Some(&thread_id), "thread/name/updated", json!({"threadId": thread_id, "threadName": name}));
        Ok(())
    }

    pub fn set_goal(&self, id: &Value, Target { thread_id }: Target, change: SetGoal) -> Result<(), String> {
        let goal = self.amend(&thread_id, |history| {
            let now = time::now_ms() / 1000;
            let mut goal = match &history.goal {
                Some(goal) => goal.clone(),
                None if change.objective.is_none() => {
                    return Err(format!("cannot update goal for thread {thread_id}: no goal exists"));
                }
                None => json!({"threadId": thread_id, "status": "active", "tokenBudget": null, "tokensUsed": 0,
                               "timeUsedSeconds": 0, "createdAt": now}),
            };
            let budget = change.token_budget.map(|budget| json!(budget));
            let fields = [
                ("objective", change.objective.map(Value::from)),
                ("status", change.status.map(Value::from)),
                ("tokenBudget", budget),
                ("updatedAt", Some(now.into())),
            ];
            for (name, value) in fields.into_iter().filter_map(|(name, value)| Some((name, value?))) {
                goal[name] = value;
            }
            if !RESTING.iter().any(|status| goal["status"] == *status) {
                self.wire.host.note_unknown("thread/goal/set with an active goal");
                return Err(format!("the fake cannot pursue a goal; its status must be one of {}", RESTING.join(", ")));
            }
            Ok(history.goal.insert(goal).clone())
        })?;
        self.wire.reply(Some(&thread_id), id, Ok(json!({"goal": goal})));
        self.announce_goal(&thread_id, Some(goal));
        Ok(())
    }

    pub fn clear_goal(&self, id: &Value, Target { thread_id }: Target) -> Result<(), String> {
        let cleared = self.amend(&thread_id, |history| Ok(history.goal.take().is_some()))?;
        self.wire.reply(Some(&thread_id), id, Ok(json!({"cleared": cleared})));
        if cleared {
            self.announce_goal(&thread_id, None);
        }
        Ok(())
    }

    pub fn announce_goal(&self, thread: &str, goal: Option<Value>) {
        let (method, params) = match goal {
            Some(goal) => ("thread/goal/updated", json!({"threadId": thread, "turnId": null, "goal": goal})),
            None => ("thread/goal/cleared", json!({"threadId": thread})),
        };
        self.wire.notify(Some(thread), method, params);
    }
}

impl Thread {
    /// `thread/inject_items`. Only the model would see them, so their text goes to the journal.
    pub fn inject(&self, Inject { items }: Inject) -> Result<Value, String> {
        if items.is_empty() {
            return Err("items must not be empty".into());
        }
        for (index, item) in items.iter().enumerate() {
            let is_message = item.get("type").is_some_and(|kind| kind == "message");
            let needed: &[&str] = if is_message { &["role", "content"] } else { &["type"] };
            if let Some(field) = needed.iter().find(|field| !item.contains_key(**field)) {
                return Err(format!("items[{index}] is not a valid response item: missing field `{field}`"));
            }
        }
        let parts = items.iter().filter_map(|item| item.get("content")?.as_array()).flatten();
        let text = parts.filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n");
        self.wire.host.link.note(Some(&self.id), Event::Injected { text });
        // From now on there is something to resume, even before the first turn.
        self.save();
        Ok(json!({}))
    }
}
