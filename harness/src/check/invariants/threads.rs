//! The invariants of one thread.

use std::collections::{HashMap, HashSet};

use contracts::{journal::Event, t3::model::RunStatus};
use indexmap::IndexMap;
use serde_json::json;

use super::{Breach, PARTS};
use crate::{
    driver::{
        events::Change,
        records::{Absent, Found},
    },
    history::{Fact, History, Snapshot, ThreadState},
    operation::{Operation, Stopping},
};

type Broken = Found<Option<Breach>>;

fn word(status: RunStatus) -> String {
    json!(status).as_str().unwrap_or_default().to_owned()
}

/// Only named threads are read.
fn snapshot(thread: &ThreadState) -> Found<Option<&Snapshot>> {
    match thread.name {
        Some(_) if PARTS.iter().all(|part| thread.snapshot.parts.contains(part)) => Ok(Some(&thread.snapshot)),
        Some(_) => Err(Absent("the history has no reading of it".into())),
        None => Ok(None),
    }
}

pub fn second_active_run(_: &History, thread: &ThreadState) -> Broken {
    let active = thread.runs().values().filter(|run| run.status.is_active()).count();
    Ok((active > 1).then(|| Breach::new("", format!("{active} runs are active"))))
}

pub fn revived_run(_: &History, thread: &ThreadState) -> Broken {
    let mut ended = HashMap::new();
    for event in &thread.events {
        let Change::Run(run) = event.change()? else { continue };
        match ended.get(&run.id) {
            Some(&old) if run.status != old && run.status != RunStatus::RolledBack => {
                let change = format!("from {} to {}", word(old), word(run.status));
                return Ok(Some(Breach::new(&change, format!("a run went {change}"))));
            }
            _ => ended.extend(run.status.has_ended().then_some((run.id, run.status))),
        }
    }
    Ok(None)
}

pub fn misdelivery(history: &History, thread: &ThreadState) -> Broken {
    Ok(thread.names.iter().filter_map(|name| history.run(name).ok()).find_map(|named| {
        // A queued message that is promoted moves to the run that it steers.
        let status = thread.status(thread.run_of(&named.message).unwrap_or(&named.run));
        match thread.receipts.of(&named.message).count() {
            0 if status == Some(RunStatus::Completed) => {
                Some(Breach::new("never", format!("the run of `{}` completed, and no provider had it", named.name)))
            }
            count @ 2.. => Some(Breach::new("twice", format!("a provider had `{}` {count} times", named.name))),
            _ => None,
        }
    }))
}

pub fn stale_request(_: &History, thread: &ThreadState) -> Broken {
    let ended =
        thread.open_requests.values().flatten().filter_map(|run| thread.status(run)).find(|run| run.has_ended());
    Ok(ended.map(|status| Breach::new("", format!("a request is still open, and its run is {}", word(status)))))
}

pub fn stale_item(_: &History, thread: &ThreadState) -> Broken {
    let mut items = IndexMap::new();
    for event in &thread.events {
        items.extend(event.item()?.map(|item| (item.id.clone(), item)));
    }
    let has_shell = thread.journal.iter().any(|event| matches!(event, Event::ShellStarted { background: true, .. }));
    Ok(items.values().filter(|item| item.is_open && !item.may_outlive_its_run(has_shell)).find_map(|item| {
        let status = thread.status(item.run.as_ref()?).filter(|status| status.has_ended())?;
        Some(Breach::new(
            format!("{} of a {} run", item.class(), word(status)),
            format!("an item of type {} is still open, and its run is {}", item.kind, word(status)),
        ))
    }))
}

pub fn stuck_queue(_: &History, thread: &ThreadState) -> Broken {
    Ok((thread.active().is_none() && !thread.is_idle()).then(|| Breach::new("", "a run is queued, and none is active")))
}

pub fn lost_wake(history: &History, parent: &ThreadState) -> Broken {
    if !parent.is_idle() || parent.is_shelved {
        return Ok(None);
    }
    Ok(history.named_threads().find_map(|child| {
        let task = child.task.as_deref()?;
        let (has_ended, is_waived) = parent.events.iter().rev().find_map(|event| event.task(task))?;
        // A parent that has read the result, or was stopped, is not to be woken.
        let is_waived = is_waived.unwrap_or_else(|| {
            let is_about_it = |event: &Event| {
                matches!(event, Event::Called { args, .. } if args.values().any(|id| id == task || *id == child.id.0))
            };
            parent.journal.iter().any(is_about_it) || parent.runs().values().any(|run| run.status != RunStatus::Completed)
        });
        let is_told = parent.messages().any(|message| message.reports_task(task));
        (has_ended && !is_waived && !is_told)
            .then(|| Breach::new("", format!("no run is active, and none has told of the end of {}", child.name)))
    }))
}

pub fn stale_stream(_: &History, thread: &ThreadState) -> Broken {
    let Some(snapshot) = snapshot(thread)? else { return Ok(None) };
    for (id, stored) in &snapshot.runs {
        let streamed = snapshot.streamed.get(id).and_then(|streamed| streamed.run.as_ref());
        let (stored, streamed) = (stored.status()?, streamed.map(|run| run.status()).transpose()?);
        if streamed != Some(stored) {
            let saw = format!("a run is {}, and its stream says {}", word(stored), json!(streamed));
            return Ok(Some(Breach::new("thread stream", saw)));
        }
    }
    let Some(row) = snapshot.shell.as_ref().filter(|_| !thread.is_shelved) else { return Ok(None) };
    // T3 leaves a run that only awaits its checkpoint out of the row.
    let active = thread.active().filter(|(_, run)| run.status != RunStatus::Waiting).map(|(id, _)| id.clone());
    Ok((row.active_run()? != active).then(|| Breach::new("shell stream", "the shell row has another active run")))
}

pub fn orphan(history: &History, thread: &ThreadState) -> Broken {
    let Some(snapshot) = snapshot(thread)? else { return Ok(None) };
    let (mut unshared, mut seen, mut of_old_servers, mut signal) = (Vec::new(), Vec::new(), HashSet::new(), None);
    for entry in history.entries() {
        match &entry.fact {
            Fact::Provider { entry, .. } if matches!(entry.event, Event::TurnStarted { .. }) => {
                seen.push(entry.pid);
                unshared.extend((!entry.provider.shares_its_process()).then_some(entry.pid));
            }
            Fact::Began { operation: Operation::Restart(restart), .. } => {
                of_old_servers.extend(seen.drain(..));
                signal = Some(restart.signal);
            }
            _ => {}
        }
    }
    let is_done_with = thread.is_shelved && thread.runs().len() == thread.runs_when_shelved;
    let mut alive = snapshot.providers.iter().enumerate().filter_map(|(age, facts)| Some((age, facts.as_ref()?.pid)));
    Ok(alive.find_map(|(age, pid)| {
        let owner = match unshared.contains(&pid) {
            _ if of_old_servers.contains(&pid) && signal == Some(Stopping::Sigkill) => "a killed server",
            _ if of_old_servers.contains(&pid) => "a stopped server",
            true if is_done_with => "an archived or deleted thread",
            true if age + 1 < snapshot.providers.len() => "a replaced session",
            _ => return None,
        };
        Some(Breach::new(format!("of {owner}"), format!("the provider of {owner} is alive")))
    }))
}
