//! What the reports work out from a row's evidence: when it began, and what its clocks read.

use contracts::time::parse_iso;
use serde::{Deserialize, Serialize};

use super::words;
use crate::{
    director::Anchors,
    process::ProcessFacts,
    results::{Evidence, Moment, SendEvidence},
};

/// A run's clock, as one `expect` saw it.
#[derive(Serialize)]
pub struct Reading<'a> {
    pub run: &'a str,
    pub thread: Option<&'a str>,
    /// The anchor in milliseconds.
    pub at: Option<u64>,
    /// Which run's start it is, in words.
    pub meaning: String,
    pub stored: String,
    pub stream: String,
    pub shell: String,
}

impl Moment {
    /// The verb of its step.
    pub(super) fn verb(&self) -> &str {
        self.step.split(':').next().unwrap_or_default()
    }

    /// Its values as `name=value`, and its processes one by one. The anchors have a table of their own.
    pub(super) fn seen(&self) -> impl Iterator<Item = String> {
        let process = |ProcessFacts { pid, ppid, command, .. }| format!("process {pid}, child of {ppid}: {command}");
        self.values.iter().filter(|(name, _)| *name != "anchors").flat_map(move |(name, seen)| {
            match Vec::<ProcessFacts>::deserialize(seen) {
                Ok(processes) if !processes.is_empty() => processes.into_iter().map(process).collect(),
                _ => vec![format!("{name}={}", words::value(seen))],
            }
        })
    }
}

impl Evidence {
    /// The time from which the reports count.
    pub(super) fn origin(&self) -> u64 {
        let sends = self.sends.iter().map(|send| self.sent_at(send));
        let entries = self.journal.iter().map(|entry| entry.at);
        sends.chain(entries).chain(self.moments.iter().map(|moment| moment.at)).min().unwrap_or_default()
    }

    /// The director notes a wake, or a new thread, only after the target has asked for its run.
    pub(super) fn sent_at(&self, send: &SendEvidence) -> u64 {
        let mut runs = self.threads.iter().flat_map(|thread| &thread.runs);
        let made = runs.find(|run| run.id == send.run).filter(|_| send.delivery.is_none());
        made.and_then(|run| parse_iso(&run.requested_at)).map_or(send.at, |requested| requested.min(send.at))
    }

    pub(super) fn readings(&self) -> impl Iterator<Item = Reading<'_>> {
        self.moments.iter().filter_map(|moment| self.reading(moment))
    }

    pub(super) fn reading<'a>(&'a self, moment: &'a Moment) -> Option<Reading<'a>> {
        let anchors = Anchors::deserialize(moment.values.get("anchors")?).ok()?;
        let run = moment.run.as_deref()?;
        let send = self.sends.iter().find(|send| send.name == run);
        let thread = self.threads.iter().find(|thread| send.is_some_and(|send| send.to == thread.name));
        let mut runs = thread.into_iter().flat_map(|thread| &thread.runs);
        let meaning = match runs.find(|run| run.started_at.as_ref() == Some(&anchors.stored)) {
            Some(run) => format!("the start of run {}", run.ordinal),
            None => "not the stored start of any run".to_owned(),
        };
        let absent = if anchors.shell_supported { "not seen" } else { "unsupported" };
        Some(Reading {
            run,
            thread: thread.map(|thread| thread.name.as_str()),
            at: parse_iso(&anchors.stored),
            meaning,
            stream: anchors.stream.unwrap_or_else(|| "not seen".to_owned()),
            shell: anchors.shell.unwrap_or_else(|| absent.to_owned()),
            stored: anchors.stored,
        })
    }
}

/// How long after `origin` a time is.
pub fn offset(at: u64, origin: u64) -> String {
    words::seconds(at.saturating_sub(origin))
}
