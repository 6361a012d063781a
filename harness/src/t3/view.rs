//! Each thread as a subscribed client sees it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
};

use contracts::{
    lock,
    t3::model::{Run, RunId, RunStatus, ThreadId},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::Item;

#[derive(Default)]
pub struct Views(Mutex<HashMap<ThreadId, watch::Sender<View>>>);

#[derive(Default)]
pub struct View {
    /// From `subscribeThread`.
    pub runs: BTreeMap<RunId, Run>,
    /// The status of each attempt's provider turn.
    turns: HashMap<String, String>,
    /// The ids of the permission requests that wait for the user.
    pub open_requests: Vec<String>,
    /// From `subscribeShell`.
    pub shell: Option<ShellRow>,
    /// `activityRunStartedAt` as it last stood while each run was running. It is null once the thread is idle.
    pub shell_anchors: HashMap<RunId, Option<String>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShellRow {
    pub id: ThreadId,
    active_run_id: Option<RunId>,
    activity_run_status: Option<RunStatus>,
    /// The outer `None` is a build without the field; null is a value.
    #[serde(default, deserialize_with = "contracts::present")]
    pub activity_run_started_at: Option<Option<String>>,
    #[serde(default)]
    pub pending_background_tasks: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProviderTurn {
    run_attempt_id: Option<String>,
    status: String,
}

impl Views {
    /// A shell row can come before the thread's id is known, so a view is made by whoever asks first.
    pub fn of(&self, thread: &ThreadId) -> watch::Sender<View> {
        lock(&self.0).entry(thread.clone()).or_default().clone()
    }

    pub(super) fn take_shell_item(&self, item: Value) {
        for row in shell_rows(item) {
            self.of(&row.id).send_modify(|view| {
                if let (Some(run), Some(anchor)) = (row.running(), &row.activity_run_started_at) {
                    view.shell_anchors.insert(run.clone(), anchor.clone());
                }
                view.shell = Some(row);
            });
        }
    }
}

/// The rows in an item of `subscribeShell`. A snapshot may be partial, so it never removes one.
pub(super) fn shell_rows(item: Value) -> Vec<ShellRow> {
    match item["kind"].as_str() {
        Some("snapshot") => each(&item["snapshot"]["threads"]).collect(),
        Some("thread.updated") => ShellRow::deserialize(&item["thread"]).into_iter().collect(),
        _ => Vec::new(),
    }
}

fn each<'a, T: Deserialize<'a>>(list: &'a Value) -> impl Iterator<Item = T> {
    list.as_array().into_iter().flatten().filter_map(|item| T::deserialize(item).ok())
}

impl ShellRow {
    /// Until a run is running, its row may show the time of the request instead of the anchor.
    fn running(&self) -> Option<&RunId> {
        self.active_run_id
            .as_ref()
            .filter(|_| self.activity_run_status.is_none_or(|status| status == RunStatus::Running))
    }
}

impl View {
    /// Returns whether the item was of any interest.
    pub(super) fn take_thread_item(&mut self, item: Value) -> bool {
        let (payload, projection) = (&item["event"]["payload"], &item["projection"]);
        match (item["kind"].as_str(), item["event"]["type"].as_str()) {
            (Some("snapshot"), _) => {
                self.take_runs(each(&projection["runs"]));
                self.take_turns(each(&projection["providerTurns"]));
                self.take_requests(each(&projection["runtimeRequests"]));
            }
            (_, Some("run.created" | "run.updated")) => self.take_runs(Run::deserialize(payload)),
            (_, Some("provider-turn.updated")) => self.take_turns(ProviderTurn::deserialize(payload)),
            (_, Some("runtime-request.updated")) => self.take_requests(Item::deserialize(payload)),
            _ => return false,
        }
        true
    }

    fn take_runs(&mut self, runs: impl IntoIterator<Item = Run>) {
        self.runs.extend(runs.into_iter().map(|run| (run.id.clone(), run)));
    }

    fn take_turns(&mut self, turns: impl IntoIterator<Item = ProviderTurn>) {
        self.turns.extend(turns.into_iter().filter_map(|turn| Some((turn.run_attempt_id?, turn.status))));
    }

    fn take_requests(&mut self, requests: impl IntoIterator<Item = Item>) {
        for request in requests {
            self.open_requests.retain(|open| *open != request.id);
            self.open_requests.extend((request.status == "pending").then_some(request.id));
        }
    }

    /// Oldest first.
    pub fn runs_in_order(&self) -> impl Iterator<Item = &Run> {
        let mut runs: Vec<_> = self.runs.values().collect();
        runs.sort_by_key(|run| run.ordinal);
        runs.into_iter()
    }

    pub fn active(&self) -> Option<&Run> {
        self.runs.values().find(|run| run.status.is_active())
    }

    /// Whether no run is active, and none is about to leave the queue.
    pub fn is_idle(&self) -> bool {
        self.runs
            .values()
            .all(|run| run.status.has_ended() || run.status == RunStatus::Queued && run.queue_held == Some(true))
    }

    /// The run that can take a steer, once its shell row has been seen too.
    pub fn steerable(&self) -> Option<&Run> {
        let run = self.active().filter(|run| run.status == RunStatus::Running)?;
        let turn = self.turns.get(run.active_attempt_id.as_ref()?)?;
        let shell_seen =
            self.shell.as_ref()?.activity_run_started_at.is_none() || self.shell_anchors.contains_key(&run.id);
        (turn == "running" && shell_seen).then_some(run)
    }

    /// Whether the stream has caught up with these stored runs. Their times are for a row to compare.
    pub fn has_caught_up(&self, stored: &[Run]) -> bool {
        stored.iter().all(|run| {
            self.runs.get(&run.id).is_some_and(|seen| {
                (seen.status, &seen.active_attempt_id, seen.queue_held)
                    == (run.status, &run.active_attempt_id, run.queue_held)
            })
        })
    }
}
