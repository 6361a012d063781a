//! What a history holds.

use std::sync::Arc;

use contracts::{
    Provider, journal,
    t3::model::{Delivery, MessageId, RunId, ThreadId},
};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error,
    driver::{
        Streamed,
        events::Event,
        records::{Message, Projection, Run, ShellRow},
    },
    operation::{Measured, Operation, Picture},
    probe::Commit,
    process::ProcessFacts,
    verdict::{Judgement, Verdict},
};

/// Ties the entries of one operation together. They are counted from 1.
pub type StepId = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    #[serde(flatten)]
    pub fact: Fact,
}

impl Entry {
    pub fn picture(&self) -> Option<&Picture> {
        if let Fact::Picture { picture, .. } = &self.fact { picture.as_deref() } else { None }
    }

    pub fn measured(&self) -> Option<&Measured> {
        if let Fact::Measured(measured) = &self.fact { Some(measured) } else { None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fact {
    /// An operation began. It has names in place of ids.
    Began {
        step: StepId,
        operation: Operation,
        place: Place,
    },
    /// The target has taken it, and its effect is awaited.
    Accepted {
        step: StepId,
    },
    Judged {
        step: StepId,
        judgement: Judgement,
    },
    Ended {
        step: StepId,
        error: Option<Error>,
    },
    /// The row's project was made.
    Project(Project),
    /// A thread was named.
    Thread(NamedThread),
    /// T3 told the id of a child's task.
    Task {
        child: String,
        id: String,
    },
    /// A run, or a message that joined one, was named.
    Run(NamedRun),
    /// A result or a value was named.
    Value {
        name: String,
        value: Arc<Value>,
    },
    /// T3 stored an event.
    Event(Event),
    /// A fake received or did something.
    Provider {
        thread: ThreadId,
        entry: journal::Entry,
    },
    /// A thread was read. It stands until the next, which is only logged if it differs.
    Snapshot {
        thread: ThreadId,
        snapshot: Arc<Snapshot>,
    },
    /// The commits that a `crash` came to.
    Commits {
        commits: Vec<Commit>,
    },
    Measured(Measured),
    /// A page was read: its `text`, `tree` and `path`. It stands until the next.
    Page {
        page: Arc<Value>,
    },
    /// A picture was taken. Its row has it.
    Picture {
        name: String,
        #[serde(skip)]
        picture: Option<Arc<Picture>>,
    },
    /// What a reader of the row should know.
    Remark {
        words: String,
    },
    /// A thread did not come to rest in time. The row fails, and goes on to its checks.
    Restless {
        thread: ThreadId,
        why: String,
    },
    /// Something other than a step's own outcome ended the row.
    Stopped {
        error: Error,
    },
}

/// Where a scenario has an operation, and what it wants of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Words that the target must refuse it with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
    /// Whether any outcome at the target will do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tolerated: bool,
    /// A name for its outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The first step of those that it was in flight with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub together: Option<StepId>,
    /// The step that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<StepId>,
}

impl Place {
    /// Whether a row can pass though the step's wait expired: it judges the outcome, or a line of it tolerates any.
    pub fn may_pass_on_expiry(&self) -> bool {
        self.name.is_some() || self.is_tolerated && self.line.is_some_and(|line| line > 0)
    }

    /// Whether this outcome of the step is one that was wanted, or that will do.
    pub fn allows(&self, error: &Error) -> bool {
        self.is_tolerated && error.verdict() == Verdict::Fail
            || self.refused.is_some() && matches!(error, Error::Refused { .. })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Project {
    /// The server's home.
    pub home: String,
    /// The name of the project's folder.
    pub folder: String,
    /// What the ids of its own provider instances end in.
    pub lane: String,
    /// The fields that the target says it lacks.
    pub lacks: Vec<String>,
    /// Whether T3's table of effects is gone, though it does not say that it lacks one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_lost_its_outbox: bool,
    /// The other texts that only this server has, such as its temporary folder, each with what stands for it.
    #[serde(skip)]
    pub local: Vec<(String, &'static str)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedThread {
    pub step: StepId,
    pub name: String,
    pub id: ThreadId,
    pub provider: Provider,
    /// Known from a later entry.
    #[serde(skip)]
    pub task: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedRun {
    pub step: StepId,
    pub name: String,
    pub thread: ThreadId,
    /// The run that the message made or joined.
    pub run: RunId,
    pub message: MessageId,
    /// The thread that the director had send it. What the target stored is read apart.
    pub from: Option<String>,
    pub delivery: Option<Delivery>,
    /// Set if the run was there before the message.
    pub joined: Option<Joined>,
    pub is_wake: bool,
}

impl NamedRun {
    pub fn new(step: StepId, name: &str, thread: &ThreadId, run: &RunId, message: MessageId) -> Self {
        let (name, thread, run) = (name.to_owned(), thread.clone(), run.clone());
        Self { step, name, thread, run, message, from: None, delivery: None, joined: None, is_wake: false }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    /// The run as it was.
    pub before: Run,
    pub run_count_kept: bool,
}

/// A part of a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The run's own row.
    Run,
    /// The rows of all the thread's runs.
    Runs,
    /// The run's own message.
    Message,
    Reply,
    Projection,
    /// The shell row as the stream last gave it.
    Shell,
    /// The shell row as it is now. Its updates are merged, so none marks when it shows an idle thread's tasks.
    FreshShell,
    /// What the streams said of the run.
    Streamed,
    /// With that, a shell row that is known to have the anchor of the run's last attempt.
    Anchors,
    Processes,
}

/// What was read of a thread at one moment. Only the parts that were needed are read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub parts: Vec<Part>,
    /// From SQLite, oldest first.
    pub runs: IndexMap<RunId, Run>,
    pub messages: IndexMap<MessageId, Message>,
    pub reply: Option<Message>,
    pub projection: Option<Projection>,
    pub shell: Option<ShellRow>,
    /// What the streams had said of each run.
    pub streamed: IndexMap<RunId, Streamed>,
    /// Oldest first. One that has gone has no facts.
    pub providers: Vec<Option<ProcessFacts>>,
    pub shells: Vec<ShellFacts>,
    /// The text of each file that was asked for. One that is not there has none.
    pub files: IndexMap<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellFacts {
    pub provider_pid: u32,
    pub facts: Option<ProcessFacts>,
}
