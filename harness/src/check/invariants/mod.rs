//! The invariants. Each reads a history that is at rest, and the snapshots of [`PARTS`] at its end.

mod progress;
mod threads;

use serde_json::json;

use super::stable;
use crate::{
    driver::records::{Absent, Found},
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
    fn new(kind: impl Into<String>, saw: impl Into<String>) -> Self {
        Self { kind: kind.into(), saw: saw.into() }
    }
}

/// The breaches of an invariant. What cannot be read is one.
pub fn breaches(invariant: Invariant, history: &History) -> Vec<Breach> {
    let of_thread: fn(&History, &ThreadState) -> Found<Option<Breach>> = match invariant {
        Invariant::NoCrash => return Vec::from_iter(progress::crash(history)),
        Invariant::NoStall => return Vec::from_iter(progress::standstill(history, true)),
        Invariant::TakesEffect => return Vec::from_iter(progress::standstill(history, false)),
        Invariant::OneActiveRun => threads::second_active_run,
        Invariant::EndedStaysEnded => threads::revived_run,
        Invariant::DeliveredOnce => threads::misdelivery,
        Invariant::NoOpenRequest => threads::stale_request,
        Invariant::NoRunningItem => threads::stale_item,
        Invariant::QueueDrains => threads::stuck_queue,
        Invariant::ChildWakesParent => threads::lost_wake,
        Invariant::StreamsAgree => threads::stale_stream,
        Invariant::NoOrphan => threads::orphan,
    };
    let found = history.threads().filter_map(|(id, thread)| {
        let found = thread.unreadable.clone().map_or_else(|| of_thread(history, thread), Err);
        let Breach { kind, saw } = found.unwrap_or_else(|Absent(why)| Some(Breach::new("unreadable", why)))?;
        let kind = [kind, thread.providers.last().map(|provider| format!("on {provider}")).unwrap_or_default()];
        Some(Breach::new(kind.join(" ").trim(), format!("in {}, {saw}", history.label(id))))
    });
    found.collect()
}

pub(super) fn check(invariant: Invariant, history: &History) -> Check {
    let breach = breaches(invariant, history).into_iter().next();
    let saw = stable(history, json!(breach.as_ref().map_or("kept", |breach| &breach.saw)));
    Check::new(invariant.name(), breach.is_none(), json!("kept"), saw)
}
