//! The invariants. Each reads a history that is at rest, and the snapshots of [`PARTS`] at its end.

mod progress;
mod threads;

use indexmap::IndexSet;
use serde_json::json;

use super::{ABSENT, stable};
use crate::{
    driver::{
        Feature,
        records::{Absent, Found},
    },
    history::{History, Part, ThreadState},
    operation::Invariant,
    verdict::Check,
};

pub const PARTS: &[Part] = &[Part::Runs, Part::Streamed, Part::Shell, Part::Processes];

/// One way in which an invariant is broken.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    /// What it has in common with those of the same cause. It may be empty.
    pub kind: String,
    /// What was seen, for people.
    pub saw: String,
}

impl Breach {
    /// The kind of a crash that took the whole server.
    pub const DEATH: &str = "of the server";

    fn unreadable(Absent(why): Absent) -> Self {
        Self::new("unreadable", why)
    }

    pub fn new(kind: impl Into<String>, saw: impl Into<String>) -> Self {
        Self { kind: kind.into(), saw: saw.into() }
    }
}

/// Every breach of an invariant. What cannot be read is one. With none it is kept, unless it is [`left_out`].
pub fn breaches(invariant: Invariant, history: &History) -> Vec<Breach> {
    let of_thread: fn(&History, &ThreadState, &mut Vec<Breach>) -> Found<()> = match invariant {
        Invariant::NoCrash => return progress::crashes(history),
        Invariant::NoStall => return progress::standstills(history, true),
        Invariant::TakesEffect => return progress::standstills(history, false),
        Invariant::OneActiveRun => threads::second_active_run,
        Invariant::EndedStaysEnded => threads::revived_runs,
        Invariant::DeliveredOnce => threads::misdeliveries,
        Invariant::NoOpenRequest => threads::stale_requests,
        Invariant::NoRunningItem => threads::stale_items,
        Invariant::QueueDrains => threads::stuck_queue,
        Invariant::ChildWakesParent => threads::lost_wakes,
        Invariant::StreamsAgree => threads::stale_streams,
        Invariant::NoOrphan => threads::orphans,
    };
    let found = history.threads().flat_map(|(id, thread)| {
        let mut found = Vec::new();
        let read = thread.unreadable.clone().map_or_else(|| of_thread(history, thread, &mut found), Err);
        found.extend(read.err().map(Breach::unreadable));
        found.into_iter().map(move |Breach { kind, saw }| {
            Breach::new(format!("{kind} {}", on_provider(thread)).trim(), format!("in {}, {saw}", history.label(id)))
        })
    });
    found.collect()
}

/// Why nothing can show that an invariant is kept here, through no fault of the target's.
pub fn left_out(invariant: Invariant, history: &History) -> Option<String> {
    match invariant {
        Invariant::NoRunningItem => Feature::TurnItems.lacking(&history.project.lacks),
        Invariant::NoStall | Invariant::TakesEffect => progress::excuse(history),
        _ => None,
    }
}

fn on_provider(thread: &ThreadState) -> String {
    thread.providers.last().map(|provider| format!("on {provider}")).unwrap_or_default()
}

pub(super) fn check(invariant: Invariant, history: &History) -> Check {
    let seen: IndexSet<_> = breaches(invariant, history).into_iter().map(|breach| breach.saw).collect();
    let check = |holds, saw: &str| Check::new(invariant.name(), holds, json!("kept"), stable(history, json!(saw)));
    match left_out(invariant, history) {
        _ if !seen.is_empty() => check(false, &Vec::from_iter(seen).join("; ")),
        Some(why) => check(false, ABSENT).unsupported(&why),
        None => check(true, "kept"),
    }
}
