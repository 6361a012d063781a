//! All that a walk can do. A move is a scenario step, with the state in which it makes sense.

use contracts::t3::model::RunStatus::{Completed, Queued, Running};
use serde_json::{Value, json};

use super::{choice::Choice, step::ATTACHMENT};
use crate::director::Standing;

pub struct Move {
    pub name: &'static str,
    /// The moves without which it never makes sense.
    pub needs: &'static [&'static str],
    /// Its operation, if some thread is in the state for it.
    pub make: fn(&mut Choice) -> Option<Value>,
}

const fn of(name: &'static str, needs: &'static [&'static str], make: fn(&mut Choice) -> Option<Value>) -> Move {
    Move { name, needs, make }
}

/// Every walk has these.
pub const CORE: [&str; 3] = ["start", "send", "finish"];
pub const RESTART: &str = "restart";
/// The files that moves write.
pub const FILES: [&str; 3] = ["a.txt", "b.txt", "made.txt"];
const LATER: &str = "2099-01-01T00:00:00.000Z";

pub const MOVES: &[Move] = &[
    of("start", &[], |it| it.start()),
    of("send", &[], |it| send(it, is_idle, json!({}))),
    of("queue", &[], |it| send(it, is_busy, json!({}))),
    of("steer", &[], |it| send(it, can_act, json!({"mode": "steer"}))),
    of("restart-turn", &[], |it| send(it, can_act, json!({"mode": "restart"}))),
    of("attach", &[], |it| send(it, is_live, json!({"attach": [ATTACHMENT]}))),
    of("agent-send", &["start"], |it| {
        let (from, mode) = (it.actor()?.name, it.one_of(&["auto", "queue"])?);
        let to = it.thread(|thread| thread.name != from && (thread.can_act || is_idle(thread)))?.name;
        Some(json!({"send": {"from": from, "to": to, "mode": mode, "as": it.name("m")}}))
    }),
    of("delegate", &[], |it| {
        let from = it.parent()?.name;
        Some(json!({"delegate": {"from": from, "as": it.new_thread("K")?}}))
    }),
    of("task-status", &["delegate"], |it| about_task(it, "task_status")),
    of("task-cancel", &["delegate"], |it| about_task(it, "task_cancel")),
    of("read-thread", &[], |it| {
        let (from, read) = (it.actor()?.name, it.thread(is_live)?.name);
        Some(thread_read(&from, &read, &it.name("r")))
    }),
    of("finish", &[], |it| Some(json!({"finish": it.actor()?.name}))),
    of("drain", &["queue"], |it| Some(json!({"drain": it.actor()?.name}))),
    of("interrupt", &[], |it| Some(json!({"interrupt": it.thread(is_busy)?.name}))),
    of("stop", &[], |it| Some(json!({"stop": it.thread(is_busy)?.name}))),
    of("force-stop", &[], |it| Some(json!({"force_stop": it.thread(is_busy)?.name}))),
    of("resume", &["queue", "stop"], |it| Some(json!({"resume": it.thread(has_held_queue)?.name}))),
    of("start-queued", &["queue", "stop"], |it| {
        let thread = it.thread(has_held_queue)?;
        Some(json!({"start_queued": it.run(&thread, Queued)?}))
    }),
    of("edit-queued", &["queue"], |it| {
        let (thread, run) = queued(it)?;
        command(&thread, "queued-run.edit", json!({"runId": run, "text": format!("Edit {}.", it.name("e"))}))
    }),
    of("cancel-queued", &["queue"], |it| {
        let (thread, run) = queued(it)?;
        command(&thread, "queued-run.cancel", json!({"runId": run}))
    }),
    of("reorder", &["queue"], |it| {
        let (thread, run) = queued(it)?;
        let before = it.run(&thread, Queued).map(|name| format!("${name}.run")).filter(|other| *other != run);
        command(&thread, "queued-run.reorder", json!({"runId": run, "beforeRunId": before}))
    }),
    of("promote", &["queue"], |it| {
        let (thread, run) = queued(it).filter(|(thread, _)| thread.can_act)?;
        let target = format!("${}.run", it.run(&thread, Running)?);
        command(&thread, "queued-message.promote-to-steer", json!({"queuedRunId": run, "targetRunId": target}))
    }),
    of("archive", &[], |it| command(&it.thread(is_live)?, "thread.archive", Value::Null)),
    of("unarchive", &["archive"], |it| command(&it.thread(|it| it.is_shelved)?, "thread.unarchive", Value::Null)),
    of("delete", &[], |it| command(&it.thread(is_live)?, "thread.delete", Value::Null)),
    of("settle", &[], |it| command(&it.thread(is_idle)?, "thread.settle", Value::Null)),
    of("unsettle", &["settle"], |it| command(&it.thread(is_idle)?, "thread.unsettle", json!({"reason": "user"}))),
    of("snooze", &[], |it| command(&it.thread(is_live)?, "thread.snooze", json!({"snoozedUntil": LATER}))),
    of("unsnooze", &["snooze"], |it| command(&it.thread(is_live)?, "thread.unsnooze", json!({"reason": "user"}))),
    of("pin", &[], |it| command(&it.thread(is_live)?, it.one_of(&["thread.pin", "thread.unpin"])?, Value::Null)),
    of("visit", &[], |it| command(&it.thread(is_live)?, "thread.visit", json!({"visitedAt": LATER}))),
    of("mark-unread", &[], |it| command(&it.thread(has_completed)?, "thread.mark-unread", Value::Null)),
    of("rename", &[], |it| command(&it.thread(is_live)?, "thread.metadata.update", json!({"title": "Renamed"}))),
    of("plan-mode", &[], |it| {
        let mode = json!({"interactionMode": it.one_of(&["plan", "default"])?});
        command(&it.thread(is_live)?, "thread.interaction-mode.set", mode)
    }),
    of("supervise", &[], |it| {
        let mode = json!({"runtimeMode": it.one_of(&["approval-required", "full-access"])?});
        command(&it.thread(is_live)?, "thread.runtime-mode.set", mode)
    }),
    of("fork", &[], |it| Some(json!({"fork": {"thread": it.thread(has_completed)?.name, "as": it.new_thread("F")?}}))),
    of("merge-back", &["fork"], |it| {
        let (fork, source) = it.offspring("fork", has_completed, |_| true)?;
        Some(json!({"merge_back": {"thread": fork, "into": source}}))
    }),
    of("switch", &[], |it| {
        let thread = it.thread(is_idle)?;
        Some(json!({"switch": {"thread": thread.name, "provider": it.other_provider(thread.provider)?}}))
    }),
    of("rollback", &["edit"], |it| {
        let thread = it.thread(|thread| is_idle(thread) && has_completed(thread))?;
        let to = it.run(&thread, Completed).filter(|_| it.random.bool());
        Some(json!({"rollback": to.map_or(json!(thread.name), |to| json!({"thread": thread.name, "to": to}))}))
    }),
    of("diff", &["edit"], |it| {
        let thread = it.thread(has_completed)?;
        let to = it.random.usize(1..=thread.runs.len().max(1));
        let with = json!({"threadId": format!("${}", thread.name), "fromTurnCount": to - 1, "toTurnCount": to});
        Some(json!({"rpc": {"method": "orchestration.getTurnDiff", "with": with, "as": it.name("r")}}))
    }),
    of("disconnect", &[], |it| Some(json!({"disconnect": it.thread(is_live)?.name}))),
    of("reconnect", &["disconnect"], |it| Some(json!({"reconnect": it.disconnected()?}))),
    of("say", &[], |it| play(it, json!([{"think": "Hm."}, {"say": "So."}]))),
    of("edit", &[], |it| {
        let edit = json!({"path": it.one_of(&FILES[..2])?, "text": it.name("v") + "\n"});
        play(it, json!([{"edit": edit}]))
    }),
    of("read", &[], |it| play(it, json!([{"read": "README.md"}, {"search": {"pattern": "Project"}}]))),
    of("shell", &[], |it| play(it, json!([{"shell": "touch made.txt"}]))),
    of("background", &[], |it| play(it, json!([{"shell": {"run": "sleep 500", "background": true}}]))),
    of("end-shell", &["background"], |it| Some(json!({"end_shell": it.exactly(|it| it.has_shell)?.name}))),
    of("todo", &[], |it| play(it, json!([{"todo": ["Read", "Write"]}]))),
    of("plan", &[], |it| play(it, json!([{"plan": "First read, then write."}]))),
    of("question", &[], |it| play(it, json!([{"question": {"text": "Which?", "options": ["Red", "Blue"]}}]))),
    of("subagent", &[], |it| play(it, json!([{"subagent": {"task": "Look.", "steps": [{"say": "Found."}]}}]))),
    of("compact", &[], |it| play(it, json!([{"usage": {"input": 900, "output": 90}}, "compact"]))),
    of("warn", &[], |it| play(it, json!([{"rate_limit": 90}, {"stderr": "A warning."}]))),
    of("ask", &[], |it| play(it, json!([{"ask": "touch made.txt"}]))),
    of("allow", &["ask"], |it| answer(it, json!({"allow": true}))),
    of("allow-session", &["shell"], |it| answer(it, json!({"allow": true, "session": true}))),
    of("deny", &["ask"], |it| answer(it, json!({"allow": false}))),
    of("choose", &["question"], |it| answer(it, json!({"choose": "Red"}))),
    of("implement", &["plan"], |it| {
        let thread = it.played("plan").filter(is_idle)?.name;
        Some(json!({"answer": {"thread": thread, "implement": true, "as": it.name("m")}}))
    }),
    of("fail", &[], |it| {
        let failure = it.one_of(&["server", "auth", "usage-limit"])?;
        play(it, json!([{"fail": failure}]))
    }),
    of("exit", &[], |it| play(it, json!([{"exit": 1}]))),
    of("garbage", &[], |it| play(it, json!([{"raw": "not a frame"}]))),
    of("abandon", &[], |it| play(it, json!([{"ask": {"command": "touch made.txt", "abandon": true}}]))),
    of("forget", &[], |it| play(it, json!(["forget"]))),
    of(RESTART, &[], |it| Some(json!({"restart": {"signal": it.one_of(&["SIGTERM", "SIGKILL"])?}}))),
];

fn is_live(thread: &Standing) -> bool {
    !thread.is_shelved
}

fn is_idle(thread: &Standing) -> bool {
    is_live(thread) && !thread.is_active
}

fn is_busy(thread: &Standing) -> bool {
    is_live(thread) && thread.is_active
}

fn can_act(thread: &Standing) -> bool {
    thread.can_act
}

fn has_completed(thread: &Standing) -> bool {
    is_live(thread) && thread.runs.iter().any(|(_, status)| *status == Completed)
}

fn has_queue(thread: &Standing) -> bool {
    thread.runs.iter().any(|(_, status)| *status == Queued)
}

fn has_held_queue(thread: &Standing) -> bool {
    is_idle(thread) && has_queue(thread)
}

/// `fields`, and then `more`.
fn with(mut fields: Value, more: Value) -> Value {
    more.as_object().into_iter().flatten().for_each(|(name, value)| fields[name] = value.clone());
    fields
}

fn send(it: &mut Choice, fits: fn(&Standing) -> bool, more: Value) -> Option<Value> {
    let to = it.thread(fits)?.name;
    Some(json!({"send": with(json!({"to": to, "as": it.name("m")}), more)}))
}

fn command(thread: &Standing, kind: &str, fields: Value) -> Option<Value> {
    let more = if fields.is_null() { fields } else { json!({"with": fields}) };
    Some(json!({"command": with(json!({"thread": thread.name, "type": kind}), more)}))
}

/// A thread, and the `$name` of a run in its queue.
fn queued(it: &mut Choice) -> Option<(Standing, String)> {
    let thread = it.thread(has_queue)?;
    let run = it.run(&thread, Queued)?;
    Some((thread, format!("${run}.run")))
}

fn play(it: &mut Choice, steps: Value) -> Option<Value> {
    Some(json!({"play": {"thread": it.actor()?.name, "steps": steps}}))
}

fn answer(it: &mut Choice, answer: Value) -> Option<Value> {
    Some(json!({"answer": with(json!({"thread": it.exactly(|thread| thread.has_request)?.name}), answer)}))
}

fn about_task(it: &mut Choice, tool: &str) -> Option<Value> {
    let (child, parent) = it.offspring("delegate", |_| true, can_act)?;
    Some(task_call(tool, &parent, &child, &it.name("r")))
}

pub fn task_call(tool: &str, parent: &str, child: &str, result: &str) -> Value {
    json!({"call": {"from": parent, "tool": tool, "args": {"taskId": format!("${child}.task")}, "as": result}})
}

pub fn thread_read(from: &str, thread: &str, result: &str) -> Value {
    json!({"call": {"from": from, "tool": "t3_thread_read", "args": {"threadId": format!("${thread}")}, "as": result}})
}
