//! One thread: the sum of its events, and the ways in which clients see it.

use std::sync::Arc;

use contracts::t3::{
    Refusal,
    model::{MessageId, Run, RunId, RunStatus},
    tools::RuntimeMode,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use super::{
    records::{
        Attempt, Event, LostWork, Message, ProviderThread, ProviderTurn, Request, RequestStatus, Task, ThreadInfo,
    },
    turns::Exchange,
};
use crate::{
    rules::{Rule, Rules},
    settings::Instance,
};

pub struct Thread {
    pub info: ThreadInfo,
    pub updated_at: String,
    pub runs: Vec<Run>,
    pub messages: Vec<Message>,
    pub(super) tasks: Vec<Task>,
    pub(super) attempts: Vec<Attempt>,
    pub(super) turns: Vec<ProviderTurn>,
    pub(super) requests: Vec<Request>,
    pub(super) provider: ProviderThread,
    /// Background work that a restart ended. The provider is told of it until a run completes.
    pub(super) lost_work: Vec<LostWork>,

    /// `None` if the settings have changed since the thread was made.
    pub(super) instance: Option<Arc<Instance>>,
    pub(super) token: String,
    pub(super) exchange: Exchange,
    pub(super) subscribers: Vec<mpsc::UnboundedSender<Value>>,
    pub(super) changed: watch::Sender<()>,
}

fn upsert<T, K: PartialEq>(records: &mut Vec<T>, record: T, id: impl Fn(&T) -> &K) {
    match records.iter_mut().rfind(|old| id(old) == id(&record)) {
        Some(old) => *old = record,
        None => records.push(record),
    }
}

impl Thread {
    pub(super) fn new(info: ThreadInfo, instance: Option<Arc<Instance>>, token: String) -> Self {
        Self {
            updated_at: info.created_at.clone(),
            info,
            runs: Vec::new(),
            messages: Vec::new(),
            tasks: Vec::new(),
            attempts: Vec::new(),
            turns: Vec::new(),
            requests: Vec::new(),
            provider: ProviderThread::default(),
            lost_work: Vec::new(),
            instance,
            token,
            exchange: Exchange::default(),
            subscribers: Vec::new(),
            changed: watch::Sender::new(()),
        }
    }

    pub(super) fn apply(&mut self, event: Event, at: String) {
        self.updated_at = at;
        match event {
            Event::ThreadCreated(info) => self.info = info,
            Event::RunCreated(run) | Event::RunUpdated(run) => {
                if run.status == RunStatus::Completed {
                    self.lost_work.clear();
                }
                upsert(&mut self.runs, run, |run| &run.id);
            }
            Event::Attempt(attempt) => upsert(&mut self.attempts, attempt, |attempt| &attempt.id),
            Event::ProviderTurn(turn) => upsert(&mut self.turns, turn, |turn| &turn.id),
            Event::ProviderThread(provider) => self.provider = provider,
            Event::Message(message) => upsert(&mut self.messages, message, |message| &message.body.id),
            Event::Request(request) => upsert(&mut self.requests, request, |request| &request.id),
            Event::Task(task) => upsert(&mut self.tasks, task, |task| &task.id),
            Event::BackgroundWorkCancelled { restart_cancelled_background_work: work, .. } => {
                self.lost_work.extend(work);
            }
        }
    }

    pub fn active(&self) -> Option<&Run> {
        self.runs.iter().rfind(|run| run.status.is_active())
    }

    pub(super) fn queue(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.status == RunStatus::Queued)
    }

    pub(super) fn last_started(&self) -> Option<&Run> {
        self.runs.iter().filter(|run| run.started_at.is_some()).max_by_key(|run| (&run.started_at, run.ordinal))
    }

    pub fn run(&self, id: &RunId) -> Result<&Run, Refusal> {
        let missing = || Refusal::new("run_not_found", format!("The thread {} has no run {id}.", self.info.id));
        self.runs.iter().rfind(|run| run.id == *id).ok_or_else(missing)
    }

    pub fn task(&self, id: &str) -> Result<&Task, Refusal> {
        let missing = || Refusal::new("task_not_found", format!("The thread {} has no task {id}.", self.info.id));
        self.tasks.iter().rfind(|task| task.id == id).ok_or_else(missing)
    }

    pub fn message(&self, id: &MessageId) -> Option<&Message> {
        self.messages.iter().rfind(|message| message.body.id == *id)
    }

    pub fn open_requests(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| request.status == RequestStatus::Pending)
    }

    /// Whether the provider must ask before it runs a command.
    pub fn asks(&self) -> bool {
        self.info.runtime_mode != RuntimeMode::FullAccess
    }

    pub fn status(&self) -> Value {
        self.active().or(self.runs.last()).map_or(json!("idle"), |run| json!(run.status))
    }

    pub(super) fn shell_row(&self, rules: Rules) -> Value {
        let active = self.active();
        let anchor = match rules.breaks(Rule::ShellRow) {
            true => active.and_then(|run| run.started_at.as_deref()),
            false => active.map(Run::anchor),
        };
        let listed = self.provider.shells.iter().filter(|_| active.is_none() && !rules.breaks(Rule::BackgroundListing));
        let tasks: Vec<_> =
            listed.map(|shell| json!({"taskId": shell.id, "kind": "command", "description": shell.label})).collect();
        json!({
            "id": self.info.id, "projectId": self.info.project_id, "title": self.info.title, "status": self.status(),
            "activeRunId": active.map(|run| &run.id), "activityRunStatus": active.map(|run| run.status),
            "activityRunStartedAt": anchor, "pendingBackgroundTasks": tasks,
        })
    }

    pub fn projection(&self) -> Value {
        let session = self.instance.as_ref().map(|instance| {
            json!({"providerInstanceId": instance.id, "capabilities": {"turns": {
                "supportsActiveSteering": true, "supportsSteeringByInterruptRestart": instance.restarts(),
                "supportsInterrupt": true, "supportsQueuedMessages": true,
            }}})
        });
        let status = if self.active().is_some() { "active" } else { "idle" };
        json!({
            "thread": self.info, "runs": self.runs, "attempts": self.attempts, "providerTurns": self.turns,
            "providerSessions": session.as_slice(),
            "providerThreads": [{"status": status, "nativeThreadRef": {"nativeId": self.provider.native_id}}],
            "runtimeRequests": self.requests, "subagents": self.tasks, "messages": self.messages,
            "updatedAt": self.updated_at,
        })
    }
}
