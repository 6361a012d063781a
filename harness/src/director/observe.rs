//! What the target and the provider show of a thread. Nothing here knows what is expected.

use std::sync::Arc;

use contracts::{
    Provider, hub,
    t3::model::{Delivery, Message, Run, RunId, RunStatus, ThreadId},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Clock, Director,
    cast::{Mark, Thread},
    clock,
    verbs::OnThread,
};
use crate::{
    Result,
    hub::SeatState,
    process::{ProcessFacts, ProcessId},
    t3::{Projection, ShellRow},
};

/// A thread at one moment. In its texts `<shell>` stands for a shell's id, so that equal runs give equal values.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadObservation {
    pub name: String,
    #[serde(rename = "threadId")]
    pub thread_id: ThreadId,
    pub provider: Provider,
    /// Its runs, oldest first.
    pub runs: Vec<RunObservation>,
    /// The messages that joined a run: steers and restarts.
    pub steers: Vec<RunObservation>,
    /// The status of each run.
    pub statuses: Vec<RunStatus>,
    /// Whether any run has left the queue and not ended.
    pub active: bool,
    /// The status that the target gives its provider thread.
    pub provider_status: Option<String>,
    /// Each of `pendingBackgroundTasks`, as `label (id …)`.
    pub background: Vec<String>,
    /// The `kind` of each of those.
    pub background_kinds: Vec<Option<String>>,
    /// Each entry of the stored `run.background-work-cancelled` events, as `kind: label`.
    pub cancelled_work: Vec<String>,
    /// Each provider process that has had a turn of this thread, oldest first.
    pub providers: Vec<Life>,
    /// How many of those are alive, not counting the newest.
    pub leaked: usize,
    /// Each shell that it has started.
    pub shells: Vec<Life>,
    /// The parent of its newest living shell.
    pub shell_parent: Option<Parent>,
    /// What `/proc` says of those that are alive.
    pub processes: Vec<ProcessFacts>,
    /// How many children the target lists under it.
    pub children: usize,
    /// How many permission requests are open.
    pub open_requests: usize,
    /// The last reply that the target has stored, cut to 200 characters.
    pub reply: Option<String>,
    /// That reply's whole length in bytes.
    pub reply_bytes: Option<usize>,
}

/// A run, or a message that joined one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunObservation {
    /// The name given with `as`. A thread's first run has the thread's name.
    pub name: Option<String>,
    #[serde(rename = "runId")]
    pub run_id: RunId,
    pub status: RunStatus,
    /// How the message was delivered, if it was sent from here.
    pub delivery: Option<Delivery>,
    /// Null until the run has started.
    pub clock: Option<Clock>,
    /// The thread that the target stored as the message's sender: its name, or else its id.
    pub sender: Option<String>,
    /// For a message that joined a run: whether the run's anchor changed.
    pub anchor: Option<Anchor>,
    /// Each attempt, as `reason: status`.
    pub attempts: Vec<String>,
    /// How many times the provider has received the message.
    pub received: usize,
    /// The whole text in which it last did.
    pub prompt: Option<String>,
    /// The run that this one continues after a server restart.
    pub continues: Option<String>,
    pub anchors: Anchors,
}

/// A run's anchor in the three places that must agree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Anchors {
    /// From the SQLite row.
    pub stored: String,
    /// From the run as `subscribeThread` delivered it.
    pub stream: Option<String>,
    /// `activityRunStartedAt` as `subscribeShell` delivered it while the run was running.
    pub shell: Option<String>,
    /// Whether a shell row showed the run as running at all.
    pub shell_seen: bool,
    /// Whether this build's shell rows have that field.
    pub shell_supported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Kept,
    Moved,
}

/// Whether a process is in `/proc`. A zombie is gone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Life {
    Alive,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Parent {
    Provider,
    Other,
}

/// All that has been read about a thread.
struct Readings<'a> {
    director: &'a Director,
    thread: &'a Thread,
    runs: Vec<Run>,
    messages: Vec<Message>,
    projection: Projection,
    fresh_row: Option<ShellRow>,
    seat: SeatState,
    marks: Vec<(String, Mark)>,
}

impl Director {
    /// Reads a thread from the database, both streams, the hub and `/proc`.
    pub async fn observe(&self, on: OnThread) -> Result<ThreadObservation> {
        let thread = self.thread(&on.thread)?;
        self.name_wakes(&thread)?;
        let observation = self.read(&thread).await?;
        self.record_expectations(&observation);
        Ok(observation)
    }

    /// The thread that a named run is in, and the name under which it is observed: a repeated message has its first.
    pub(crate) fn locate(&self, run: &str) -> Result<(String, String)> {
        let (name, mark) = self.mark(run)?;
        let same = |(_, other): &(String, Mark)| (&other.run, &other.message) == (&mark.run, &mark.message);
        let first = self.marks_of(&mark.thread).into_iter().find(same);
        Ok((mark.thread.name.clone(), first.map_or(name, |(first, _)| first)))
    }

    async fn read(&self, thread: &Arc<Thread>) -> Result<ThreadObservation> {
        let life = self.stage.life()?;
        let awaited = format!("the stream of {} to catch up with the database", thread.name);
        let idle = self.wait(thread, &awaited, |now| Some(now.view.active().is_none())).await?;
        let runs = life.database.runs(&thread.id)?;
        let projection = self.stage.call("the thread's projection", life.client.projection(&thread.id)).await?;
        // Updates of a shell row are merged, so none marks the moment when it shows the background tasks of an idle
        // thread, or the anchor of a second attempt.
        let restarted = projection.attempts.iter().any(|attempt| attempt.attempt_ordinal > 1);
        let fresh_row = match idle || restarted {
            true => Some(self.stage.call("the thread's shell row", life.client.fresh_shell_row(&thread.id)).await?),
            false => None,
        };
        let readings = Readings {
            director: self,
            thread,
            runs,
            messages: life.database.messages(&thread.id)?,
            projection,
            fresh_row,
            seat: thread.seat.state.borrow().clone(),
            marks: self.marks_of(thread),
        };
        let observation = readings.thread(&life.database.events(&thread.id, "run.background-work-cancelled")?);
        // A provider's command line can hold its credential.
        let secrets = self.stage.hub.secrets();
        let masked = |facts: ProcessFacts| ProcessFacts { command: secrets.mask(facts.command), ..facts };
        Ok(ThreadObservation { processes: observation.processes.into_iter().map(masked).collect(), ..observation })
    }
}

impl Readings<'_> {
    fn thread(&self, cancellations: &[Value]) -> ThreadObservation {
        let own_mark = |run: &Run| self.marks.iter().find(|(_, mark)| mark.run == run.id && mark.joined.is_none());
        let joined = self.marks.iter().filter(|(_, mark)| mark.joined.is_some());
        let joined = joined.filter_map(|named| Some((self.runs.iter().find(|run| run.id == named.1.run)?, named)));
        let row = self.fresh_row.clone().or_else(|| self.thread.view.borrow().shell.clone());
        let tasks = row.map(|row| row.pending_background_tasks).unwrap_or_default();
        let cancelled = cancellations.iter().filter_map(|event| event["restartCancelledBackgroundWork"].as_array());
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let life = |process: ProcessId| if process.facts().is_some() { Life::Alive } else { Life::Gone };
        let shells = || self.seat.shells.iter().map(|shell| shell.process);
        let reply = self.messages.iter().rfind(|message| message.role == "assistant");

        ThreadObservation {
            name: self.thread.name.clone(),
            thread_id: self.thread.id.clone(),
            provider: self.thread.provider,
            runs: self.runs.iter().map(|run| self.run(run, own_mark(run))).collect(),
            steers: joined.map(|(run, named)| self.run(run, Some(named))).collect(),
            statuses: self.runs.iter().map(|run| run.status).collect(),
            active: self.runs.iter().any(|run| run.status.is_active()),
            provider_status: self.projection.provider_threads.last().map(|thread| thread.status.clone()),
            background: tasks
                .iter()
                .map(|task| self.stable(&format!("{} (id {})", text(&task["description"]), text(&task["taskId"]))))
                .collect(),
            background_kinds: tasks.iter().map(|task| task["kind"].as_str().map(str::to_owned)).collect(),
            cancelled_work: cancelled
                .flatten()
                .map(|work| self.stable(&format!("{}: {}", text(&work["kind"]), text(&work["label"]))))
                .collect(),
            providers: self.seat.providers.iter().copied().map(life).collect(),
            leaked: self.seat.providers.iter().rev().skip(1).filter_map(|process| process.facts()).count(),
            shells: shells().map(life).collect(),
            shell_parent: self.seat.shells.iter().rev().find_map(|shell| {
                Some(if shell.process.facts()?.ppid == shell.provider_pid { Parent::Provider } else { Parent::Other })
            }),
            processes: self.seat.providers.iter().copied().chain(shells()).filter_map(ProcessId::facts).collect(),
            children: self.projection.subagents.len(),
            open_requests: self
                .projection
                .runtime_requests
                .iter()
                .filter(|request| request.status == "pending")
                .count(),
            reply: reply.map(|reply| self.stable(&format!("{:.200}", reply.text))),
            reply_bytes: reply.map(|reply| reply.text.len()),
        }
    }

    fn run(&self, run: &Run, named: Option<&(String, Mark)>) -> RunObservation {
        let mark = named.map(|(_, mark)| mark);
        let joined = mark.and_then(|mark| mark.joined.as_ref());
        // A restart replaces the run's message, so the first message is looked for among the run's own.
        let message = match mark.and_then(|mark| mark.message.as_ref()) {
            Some(id) => self.messages.iter().find(|message| message.id == *id),
            None => {
                self.messages.iter().find(|message| message.role == "user" && message.run_id.as_ref() == Some(&run.id))
            }
        };
        let name_of =
            |thread: &ThreadId| self.director.thread(&thread.0).map_or_else(|_| thread.0.clone(), |t| t.name.clone());
        let receipts: Vec<_> = mark.into_iter().flat_map(|mark| mark.receipts(&self.seat)).collect();
        let mut attempts: Vec<_> = self.projection.attempts.iter().filter(|attempt| attempt.run_id == run.id).collect();
        attempts.sort_by_key(|attempt| attempt.attempt_ordinal);

        RunObservation {
            name: named.map(|(name, _)| name.clone()),
            run_id: run.id.clone(),
            status: run.status,
            delivery: mark.and_then(|mark| mark.delivery),
            clock: match joined {
                Some(joined) => Some(if joined.run_count_kept { Clock::SameRun } else { Clock::Other }),
                None => clock::of(run, &self.runs),
            },
            sender: message.and_then(|message| message.sender_thread_id.as_ref()).map(name_of),
            anchor: joined
                .map(|joined| if joined.anchor_before == run.anchor() { Anchor::Kept } else { Anchor::Moved }),
            attempts: attempts.iter().map(|attempt| format!("{}: {}", attempt.reason, attempt.status)).collect(),
            received: receipts.len(),
            prompt: receipts.last().map(|text| self.stable(text)),
            continues: run.restart_continuation_of_run_id.as_ref().map(|id| {
                self.marks
                    .iter()
                    .find(|(_, mark)| mark.run == *id)
                    .map_or_else(|| id.0.clone(), |(name, _)| name.clone())
            }),
            anchors: self.anchors(run),
        }
    }

    fn anchors(&self, run: &Run) -> Anchors {
        let view = self.thread.view.borrow();
        let fresh = self.fresh_row.as_ref().filter(|_| run.status == RunStatus::Running);
        let shell = fresh
            .and_then(|row| row.activity_run_started_at.clone())
            .or_else(|| view.shell_anchors.get(&run.id).cloned());
        Anchors {
            stored: run.anchor().to_owned(),
            stream: view.runs.get(&run.id).map(|run| run.anchor().to_owned()),
            shell_seen: shell.is_some(),
            shell: shell.flatten(),
            shell_supported: view.shell.as_ref().is_none_or(|row| row.activity_run_started_at.is_some()),
        }
    }

    /// `text` without the ids that differ from run to run.
    fn stable(&self, text: &str) -> String {
        self.seat.shells.iter().fold(hub::unmarked(text), |text, shell| text.replace(&shell.id, "<shell>"))
    }
}
