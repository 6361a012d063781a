//! The invariants of one thread. Each adds to `found`, so what it has seen stands even if the rest cannot be read.

use std::collections::{HashMap, HashSet};

use contracts::{journal::Event, t3::model::RunStatus};
use indexmap::IndexMap;
use serde_json::json;

use super::{Breach, PARTS};
use crate::{
    driver::{
        Feature,
        events::Change,
        records::{Absent, Found},
    },
    history::{Entry, Fact, History, Snapshot, ThreadState},
    operation::{Operation, Stopping},
};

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

fn has_ended_a_run(thread: &ThreadState) -> bool {
    thread.runs().values().any(|run| run.status.has_ended())
}

/// A run whose status is new to us may be active, or may have ended.
fn require_known_statuses(thread: &ThreadState) -> Found<()> {
    match thread.runs().values().any(|run| run.status == RunStatus::Unknown) {
        true => Err(Absent("a run has a status that is new to understudy".into())),
        false => Ok(()),
    }
}

pub fn second_active_run(_: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let active = thread.runs().values().filter(|run| run.status.is_active()).count();
    found.extend((active > 1).then(|| Breach::new("", format!("{active} runs are active"))));
    Ok(())
}

pub fn revived_runs(_: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let mut ended = HashMap::new();
    for event in &thread.events {
        let Change::Run(run) = event.change()? else { continue };
        if let Some(old) = ended.remove(&run.id).filter(|&old| run.status != old && run.status != RunStatus::RolledBack)
        {
            let change = format!("from {} to {}", word(old), word(run.status));
            found.push(Breach::new(&change, format!("a run went {change}")));
        }
        ended.extend(run.status.has_ended().then_some((run.id, run.status)));
    }
    require_known_statuses(thread)
}

pub fn misdeliveries(history: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    found.extend(thread.names.iter().filter_map(|name| history.run(name).ok()).filter_map(|named| {
        // A queued message that is promoted moves to the run that it steers.
        let status = thread.status(thread.run_of(&named.message).unwrap_or(&named.run));
        match thread.receipts.of(&named.message).count() {
            0 if thread.message(&named.message).is_none() => {
                Some(Breach::unreadable(Absent(format!("T3 stored no event for the message `{}`", named.name))))
            }
            0 if status == Some(RunStatus::Completed) => {
                Some(Breach::new("never", format!("the run of `{}` completed, and no provider had it", named.name)))
            }
            count @ 2.. => Some(Breach::new("twice", format!("a provider had `{}` {count} times", named.name))),
            _ => None,
        }
    }));
    require_known_statuses(thread)
}

pub fn stale_requests(history: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let statuses = thread.open_requests.values().flatten().filter_map(|run| thread.status(run));
    let stale = |status| Breach::new("", format!("a request is still open, and its run is {}", word(status)));
    found.extend(statuses.filter(|status| status.has_ended()).map(stale));

    // T3 may answer by itself, and then stores nothing. A subagent's request may be stored for the subagent's thread.
    let count = |is_it: fn(&&Event) -> bool| thread.journal.iter().filter(is_it).count();
    let was_left_asking =
        count(|event| matches!(event, Event::Asked { .. })) > count(|event| matches!(event, Event::Answered { .. }));
    let has_stored_one = history.threads().any(|(_, any)| any.has_had_requests());
    // T3 need not store a request that crosses the end of its run.
    let is_in_a_race = |entry: &Entry| matches!(&entry.fact, Fact::Began { place, .. } if place.together.is_some());
    if was_left_asking && has_ended_a_run(thread) && !has_stored_one && !history.entries().iter().any(is_in_a_race) {
        return Err(Absent("its provider asked the user, and T3 stored no event for any request".into()));
    }
    require_known_statuses(thread)
}

pub fn stale_items(history: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let (mut items, mut read) = (IndexMap::new(), require_known_statuses(thread));
    for event in &thread.events {
        match event.item() {
            Ok(item) => items.extend(item.map(|item| (item.id.clone(), item))),
            Err(absent) => read = Err(absent),
        }
    }
    let has_shell = thread.journal.iter().any(|event| matches!(event, Event::ShellStarted { background: true, .. }));
    found.extend(items.values().filter(|item| item.is_open && !item.may_outlive_its_run(has_shell)).filter_map(
        |item| {
            let status = thread.status(item.run.as_ref()?).filter(|status| status.has_ended())?;
            Some(Breach::new(
                format!("{} of a {} run", item.class(), word(status)),
                format!("an item of type {} is still open, and its run is {}", item.kind, word(status)),
            ))
        },
    ));
    read?;
    // Each turn has an item for its message, if for nothing else.
    if items.is_empty() && !thread.providers.is_empty() && Feature::TurnItems.lacking(&history.project.lacks).is_none()
    {
        return Err(Absent("it has had a turn, and T3 stored no event for any item".into()));
    }
    Ok(())
}

pub fn stuck_queue(_: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let is_stuck = thread.active().is_none() && !thread.is_idle();
    found.extend(is_stuck.then(|| Breach::new("", "a run is queued, and none is active")));
    require_known_statuses(thread)
}

pub fn lost_wakes(history: &History, parent: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    if !parent.is_idle() || parent.is_shelved {
        return require_known_statuses(parent);
    }
    found.extend(history.named_threads().filter_map(|child| {
        let task = child.task.as_deref()?;
        let Some((has_ended, is_waived)) = parent.events.iter().rev().find_map(|event| event.task(task)) else {
            let is_its_child = history.run(&child.name).is_ok_and(|first| first.from.is_some() && first.from == parent.name);
            return is_its_child.then(|| Breach::unreadable(Absent(format!("T3 stored no event for the task of {}", child.name))));
        };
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
    }));
    Ok(())
}

pub fn stale_streams(_: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let Some(snapshot) = snapshot(thread)? else { return Ok(()) };
    for (id, stored) in &snapshot.runs {
        let streamed = snapshot.streamed.get(id).and_then(|streamed| streamed.run.as_ref());
        let (stored, streamed) = (stored.status()?, streamed.map(|run| run.status()).transpose()?);
        if streamed != Some(stored) {
            let saw = format!("a run is {}, and its stream says {}", word(stored), json!(streamed));
            found.push(Breach::new("thread stream", saw));
        }
    }
    if thread.is_shelved {
        return Ok(());
    }
    if snapshot.runs.is_empty() && !thread.runs().is_empty() {
        return Err(Absent("none of the runs that T3 announced is in its database".into()));
    }
    let row = snapshot.shell.as_ref().ok_or_else(|| Absent("the shell stream has given no row".into()))?;
    // T3 leaves a run that only awaits its checkpoint out of the row.
    let active = thread.active().filter(|(_, run)| run.status != RunStatus::Waiting).map(|(id, _)| id.clone());
    found.extend(
        (row.active_run()? != active).then(|| Breach::new("shell stream", "the shell row has another active run")),
    );
    Ok(())
}

pub fn orphans(history: &History, thread: &ThreadState, found: &mut Vec<Breach>) -> Found<()> {
    let Some(snapshot) = snapshot(thread)? else { return Ok(()) };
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
    let alive = snapshot.providers.iter().enumerate().filter_map(|(age, facts)| Some((age, facts.as_ref()?.pid)));
    found.extend(alive.filter_map(|(age, pid)| {
        let owner = match unshared.contains(&pid) {
            _ if of_old_servers.contains(&pid) && signal == Some(Stopping::Sigkill) => "a killed server",
            _ if of_old_servers.contains(&pid) => "a stopped server",
            true if is_done_with => "an archived or deleted thread",
            true if age + 1 < snapshot.providers.len() => "a replaced session",
            _ => return None,
        };
        Some(Breach::new(format!("of {owner}"), format!("the provider of {owner} is alive")))
    }));
    Ok(())
}
