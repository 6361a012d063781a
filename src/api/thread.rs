use contracts::t3::model::RunStatus;
use harness::operation::{self, Observation};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::{Error, Result};

/// A thread at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Thread {
    /// The target's id for it.
    pub id: String,
    /// Its runs, oldest first.
    pub runs: Vec<Run>,
    /// How many children the target lists under it.
    pub children: usize,
    /// The last reply that the target has stored. A long one is cut short.
    pub reply: Option<String>,
}

/// One run of a thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The target's id for it.
    pub id: String,
    /// Where it stands.
    pub status: Status,
    /// What it did to the work clock, once it has started.
    pub clock: Option<Clock>,
    /// The thread that the target stored as its message's sender: its name, or else its id.
    pub sender: Option<String>,
    /// The whole text in which the provider received its message, once it has.
    pub prompt: Option<String>,
}

/// Where a run stands, in T3's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Its workspace is being prepared.
    Preparing,
    /// It waits in the queue.
    Queued,
    /// Its provider is starting the turn.
    Starting,
    /// Its turn is going on, held or not.
    Running,
    /// Its work is done, and its checkpoint is not.
    Waiting,
    /// It ended by itself.
    Completed,
    /// It was stopped.
    Interrupted,
    /// It ended with an error.
    Failed,
    /// It was cancelled.
    Cancelled,
    /// The thread was taken back to before it.
    RolledBack,
    /// A status newer than this release.
    Unknown,
}

/// What a run did to the time that T3 shows its thread as having worked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// It starts afresh.
    Reset,
    /// It carries on from the run that started last before this one.
    Continued,
    /// Neither.
    Other,
}

impl Thread {
    pub(super) fn new(seen: &Observation) -> Result<Self> {
        let runs = seen.runs.iter().map(|run| Run::new(seen, run)).collect::<Result<_>>()?;
        let (children, reply) = (read(seen, &seen.values, "children")?, read(seen, &seen.values, "reply")?);
        Ok(Self { id: seen.thread_id.0.clone(), runs, children, reply })
    }
}

/// A value that the target left out is an error, since `None` and zero are values too.
fn read<T: DeserializeOwned>(seen: &Observation, values: &Map<String, Value>, name: &str) -> Result<T> {
    if let Some(why) = seen.absent.get(name).and_then(Value::as_str) {
        return Err(Error(harness::Error::Unexpected(why.to_owned())));
    }
    T::deserialize(values.get(name).unwrap_or(&Value::Null)).map_err(|error| Error::cannot("read the thread", error))
}

impl Run {
    fn new(seen: &Observation, run: &Map<String, Value>) -> Result<Self> {
        let status = match read(seen, run, "status")? {
            RunStatus::Preparing => Status::Preparing,
            RunStatus::Queued => Status::Queued,
            RunStatus::Starting => Status::Starting,
            RunStatus::Running => Status::Running,
            RunStatus::Waiting => Status::Waiting,
            RunStatus::Completed => Status::Completed,
            RunStatus::Interrupted => Status::Interrupted,
            RunStatus::Failed => Status::Failed,
            RunStatus::Cancelled => Status::Cancelled,
            RunStatus::RolledBack => Status::RolledBack,
            RunStatus::Unknown => Status::Unknown,
        };
        let clock = read::<Option<_>>(seen, run, "clock")?.map(|clock| match clock {
            operation::Clock::Reset => Clock::Reset,
            operation::Clock::Continued => Clock::Continued,
            _ => Clock::Other,
        });
        let (sender, prompt) = (read(seen, run, "sender")?, read(seen, run, "prompt")?);
        Ok(Self { id: read(seen, run, "runId")?, status, clock, sender, prompt })
    }
}
