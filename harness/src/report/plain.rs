//! A step in words that need no manual.

use contracts::{script, t3::model::SendMode};
use serde_json::{Map, Value, json};

use super::words::cut;
use crate::operation::{Answer, Operation, SendMessage, Start};

fn with(fields: &Map<String, Value>) -> String {
    if fields.is_empty() { String::new() } else { format!(" with {}", cut(&json!(fields).to_string(), 300)) }
}

/// None for a step that only checks.
pub fn words(operation: &Operation) -> Option<String> {
    Some(match operation {
        Operation::Expect(_) | Operation::Observe(_) | Operation::Show(_) => return None,
        Operation::Start(start) => started(start),
        Operation::Project(new) if new.git == Some(false) => {
            format!("The user adds the project {}, which has no git", new.name)
        }
        Operation::Project(new) => format!("The user adds the project {}", new.name),
        Operation::Send(send) => sent(send),
        Operation::Delegate(it) => format!(
            "The agent of {} delegates to a child {}{}",
            it.from,
            it.name.as_deref().unwrap_or_default(),
            with(&it.options)
        ),
        Operation::Fork(it) => {
            format!("The user forks {} as {}", it.thread, it.name.as_deref().unwrap_or("a new thread"))
        }
        Operation::MergeBack(it) => format!("The user merges {} back into {}", it.thread, it.into),
        Operation::Switch(it) => format!(
            "The user switches {} to {}",
            it.thread,
            it.model.as_deref().or(it.provider.map(|fake| fake.name())).unwrap_or("another provider")
        ),
        Operation::Rollback(it) => format!(
            "The user rolls {} back to {}",
            it.thread,
            it.to.as_ref().map_or("its start".to_owned(), |run| format!("the end of the run {run}"))
        ),
        Operation::Command(it) => format!(
            "The client sends {}{}{}",
            it.kind,
            it.thread.as_ref().map(|name| format!(" for {name}")).unwrap_or_default(),
            with(&it.with)
        ),
        Operation::Rpc(it) => format!("The client calls {}{}", it.method, with(&it.with)),
        Operation::Call(it) => format!("The agent of {} calls {}{}", it.from, it.tool, with(&it.args)),
        Operation::Play(it) => {
            format!("The agent of {} {}", it.thread, Vec::from_iter(it.steps.iter().map(deed)).join(", then "))
        }
        Operation::Finish(on) => format!("The agent of {} ends its turn", on.thread),
        Operation::Drain(on) => format!("The agent of {} ends each turn until none is left", on.thread),
        Operation::Stop(on) => format!("The user stops {}", on.thread),
        Operation::Interrupt(on) => format!("The user interrupts the run of {}", on.thread),
        Operation::ForceStop(on) => format!("The user forces {} to stop", on.thread),
        Operation::Resume(on) => format!("The user resumes the queue of {}", on.thread),
        Operation::StartQueued(on) => format!("The user starts the queued message {}", on.run),
        Operation::Release(on) => format!("The agent that waits at {} goes on", on.gate),
        Operation::Answer(answer) => answered(answer),
        Operation::EndShell(on) => format!("The shell of {} ends", on.thread),
        Operation::Wake(on) => format!("T3 is to wake {}", on.thread),
        Operation::Idle(on) => format!("{} is to become idle", on.thread),
        Operation::Screenshot(it) => format!("The picture {} is taken", it.name),
        Operation::Open(it) => format!("The user opens {} in a browser", it.thread),
        Operation::Click(it) => format!("The user clicks {}", it.name),
        Operation::Type(it) => format!("The user types {}", cut(&json!(it.text).to_string(), 200)),
        Operation::Press(it) => format!("The user presses {}", it.key),
        Operation::Tab(it) if it.does == "reload" => "The user reloads the page".to_owned(),
        Operation::Tab(it) => format!("The page goes {}", it.does),
        Operation::Adopt(it) => format!("T3 has made a thread, {}", it.name),
        Operation::Advance(it) => format!("{} pass", it.by),
        Operation::Crash(it) => {
            let at = it.at.map_or("each".to_owned(), |number| format!("number {number}"));
            format!("{}. The server is killed at {at} of its commits, and starts again", words(&it.during)?)
        }
        Operation::Repeat(it) => format!("{} times: {}", it.times, all(&it.steps)),
        Operation::Measure(it) => format!("Counting what it costs: {}", all(&it.steps)),
        Operation::Restart(it) if it.upgrade => "So far it was the older build. The newer one takes over".to_owned(),
        Operation::Restart(it) => {
            format!("The server gets {}, and starts again", json!(it.signal).as_str().unwrap_or_default())
        }
        Operation::Disconnect(on) => format!("A second client opens {}, and goes offline", on.thread),
        Operation::Reconnect(on) => format!("That client comes back to {}", on.thread),
        Operation::Let(it) => {
            format!("${} stands for {} in {}", it.name, it.value, it.thread.as_ref().or(it.result.as_ref())?)
        }
    })
}

fn all(steps: &[Operation]) -> String {
    Vec::from_iter(steps.iter().filter_map(words)).join(". ")
}

fn started(Start { name, provider, supervised, plan, worktree, project, options, .. }: &Start) -> String {
    let ways = [
        provider.map(|fake| format!(" on {fake}")),
        project.as_ref().map(|project| format!(" in {project}")),
        supervised.then(|| ", supervised".to_owned()),
        plan.then(|| ", in plan mode".to_owned()),
        worktree.then(|| ", in a new worktree".to_owned()),
        Some(with(options)),
    ];
    format!(
        "The user starts the thread {name}{}, and its turn stays open",
        String::from_iter(ways.into_iter().flatten())
    )
}

fn sent(SendMessage { from, outside, to, mode, attach, name, .. }: &SendMessage) -> String {
    let sender = match from {
        Some(from) => format!("The agent of {from}"),
        None => if *outside { "An outside client" } else { "The user" }.to_owned(),
    };
    let how = match mode {
        SendMode::Auto => "",
        SendMode::Queue => ", to be queued",
        SendMode::Steer => ", to steer its turn",
        SendMode::Restart => ", to restart its turn",
    };
    let message = name.as_ref().map_or("a message".to_owned(), |name| format!("the message {name}"));
    format!("{sender} sends {message} to {to}{how}{}", if attach.is_empty() { "" } else { ", with a file" })
}

fn answered(Answer { thread, allow, session, choose, .. }: &Answer) -> String {
    match (allow, choose) {
        (Some(true), _) => {
            format!("The user allows what {thread} asks{}", if *session { ", for the session" } else { "" })
        }
        (Some(false), _) => format!("The user denies what {thread} asks"),
        (_, Some(choice)) => format!("The user answers {thread} with {choice}"),
        _ => format!("The user has {thread} implement its plan"),
    }
}

fn deed(step: &script::Step) -> String {
    use script::Step::*;
    match step {
        Say(_) => "replies".into(),
        Think(_) => "thinks".into(),
        Shell(shell) => format!("runs {}{}", shell.run, if shell.background { " in the background" } else { "" }),
        Call(call) => format!("calls {}{}", call.tool, with(&call.args)),
        Ask(ask) => {
            format!("asks leave to run {}{}", ask.command, if ask.abandon { ", and does not wait" } else { "" })
        }
        Edit(edit) => format!("writes {}", edit.path.as_str()),
        Read(path) => format!("reads {}", path.as_str()),
        Search(_) => "searches the files".into(),
        Todo(_) => "makes a to-do list".into(),
        Plan(_) => "proposes a plan".into(),
        Question(_) => "asks a question".into(),
        Subagent(_) => "runs a subagent".into(),
        Compact => "compacts its context".into(),
        Usage(_) => "reports its tokens".into(),
        RateLimit(_) => "warns of its rate limit".into(),
        Exit(_) => "dies".into(),
        Fail(failure) => format!("fails with status {}", failure.status()),
        Raw(_) => "writes a line that is no frame".into(),
        Forget => "loses its stored session".into(),
        other => format!("plays {}", cut(&json!(other).to_string(), 200)),
    }
}
