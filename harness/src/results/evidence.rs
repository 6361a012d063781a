//! The raw material that a row leaves for a reviewer, worked out from its history.

use contracts::{
    Provider, journal,
    t3::model::{Delivery, RunId, ThreadId},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    driver::records::{Message, Run},
    history::{Fact, History, Input},
    operation::Show,
};

/// What differs from run to run. Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The steps in the order in which they were taken.
    pub moments: Vec<Moment>,
    pub threads: Vec<ThreadEvidence>,
    pub sends: Vec<SendEvidence>,
    /// The end of the journal, with the frames, which the history does not have.
    pub journal: Vec<journal::Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    /// When the step returned.
    pub at: u64,
    /// Its operation's name.
    #[serde(default)]
    pub operation: String,
    pub step: String,
    /// What it saw, judged or only recorded. An `expect` on a run's clock adds `anchors`.
    pub values: Map<String, Value>,
    /// The run that an `expect` observed, by its name in `sends`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The names of the checks that it made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadEvidence {
    pub name: String,
    pub id: ThreadId,
    pub provider: Provider,
    /// Its SQLite rows when the row ended.
    pub runs: Vec<Run>,
    pub messages: Vec<Message>,
    /// The texts that its provider received.
    pub inputs: Vec<Input>,
}

/// A named message, task or wake.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SendEvidence {
    pub at: u64,
    pub name: String,
    /// The thread that sent it, if one did.
    pub from: Option<String>,
    pub to: String,
    pub run: RunId,
    pub delivery: Option<Delivery>,
    /// Whether the target started the run by itself.
    pub wake: bool,
}

impl Evidence {
    /// Each `show` step, and its value.
    pub fn shown(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.moments.iter().filter_map(|moment| Some((moment.step.as_str(), moment.values.get(Show::RECORDED)?)))
    }

    pub fn of(history: &History, moments: Vec<Moment>, journal: Vec<journal::Entry>) -> Self {
        let threads = history.named_threads().filter_map(|named| {
            let state = history.state(&named.id)?;
            let stored =
                |(id, run): (_, &crate::history::RunState)| state.snapshot.runs.get(id).unwrap_or(&run.record).clone();
            Some(ThreadEvidence {
                name: named.name.clone(),
                id: named.id.clone(),
                provider: state.providers.last().copied().unwrap_or(named.provider),
                runs: state.runs().iter().map(stored).collect(),
                messages: state.snapshot.messages.values().cloned().collect(),
                inputs: state.receipts.inputs.clone(),
            })
        });
        let mut began = std::collections::HashMap::new();
        let sends = history.entries().iter().filter_map(|entry| match &entry.fact {
            Fact::Began { step, .. } => began.insert(*step, entry.at).and(None),
            Fact::Run(named) => Some(SendEvidence {
                at: began.get(&named.step).copied().filter(|_| !named.is_wake).unwrap_or(entry.at),
                name: named.name.clone(),
                from: named.from.clone(),
                to: history.label(&named.thread),
                run: named.run.clone(),
                delivery: named.delivery,
                wake: named.is_wake,
            }),
            _ => None,
        });
        Self { moments, threads: threads.collect(), sends: sends.collect(), journal }
    }
}
