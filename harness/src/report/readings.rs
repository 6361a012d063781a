//! What the reports work out from a row's evidence: when it began, and what its clocks read.

use std::collections::HashMap;

use contracts::{t3::model::RunId, time::parse_iso};
use serde::{Deserialize, Serialize};

use super::words;
use crate::{
    check::Anchors,
    driver::records::Run,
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
        let index = Index::of(self);
        let sends = self.sends.iter().map(|send| index.sent_at(send));
        let entries = self.journal.iter().map(|entry| entry.at);
        sends.chain(entries).chain(self.moments.iter().map(|moment| moment.at)).min().unwrap_or_default()
    }

    pub(super) fn readings(&self) -> impl Iterator<Item = Reading<'_>> {
        let index = Index::of(self);
        self.moments.iter().filter_map(move |moment| index.reading(moment))
    }
}

/// A row's evidence, to look things up in.
pub(super) struct Index<'a> {
    runs: HashMap<RunId, &'a Run>,
    /// The thread of each named run.
    threads: HashMap<&'a str, &'a str>,
    /// The ordinal of the run that started at a time on a thread.
    starts: HashMap<(&'a str, String), u32>,
}

impl<'a> Index<'a> {
    pub fn of(evidence: &'a Evidence) -> Self {
        let runs =
            || evidence.threads.iter().flat_map(|thread| thread.runs.iter().map(|run| (thread.name.as_str(), run)));
        let start = |(thread, run): (&'a str, &Run)| Some(((thread, run.started_at().ok()??), run.ordinal().ok()?));
        Self {
            runs: runs().filter_map(|(_, run)| Some((run.id().ok()?, run))).collect(),
            threads: evidence.sends.iter().map(|send| (send.name.as_str(), send.to.as_str())).collect(),
            starts: runs().filter_map(start).collect(),
        }
    }

    /// The director notes a wake only after the target has asked for its run.
    pub fn sent_at(&self, send: &SendEvidence) -> u64 {
        let made = self.runs.get(&send.run).filter(|_| send.delivery.is_none());
        made.and_then(|run| parse_iso(&run.requested_at().ok()?)).map_or(send.at, |requested| requested.min(send.at))
    }

    pub fn reading(&self, moment: &'a Moment) -> Option<Reading<'a>> {
        let anchors = Anchors::deserialize(moment.values.get("anchors")?).ok()?;
        let run = moment.run.as_deref()?;
        let thread = self.threads.get(run).copied();
        let meaning = match thread.and_then(|thread| self.starts.get(&(thread, anchors.stored.clone()))) {
            Some(ordinal) => format!("the start of run {ordinal}"),
            None => "not the stored start of any run".to_owned(),
        };
        let absent = if anchors.shell_supported { "not seen" } else { "unsupported" };
        Some(Reading {
            run,
            thread,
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
