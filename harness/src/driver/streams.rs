//! Each thread as a subscribed client sees it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use contracts::{
    lock,
    t3::model::{RunId, ThreadId},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    Client,
    records::{Record, Run, ShellRow},
};
use crate::{Error, Result};

pub(super) const SHELL: &str = "orchestration.subscribeShell";

/// It outlives a restart of the server. A shell row can come before anyone watches its thread.
#[derive(Default)]
pub struct Streams(Mutex<HashMap<ThreadId, View>>);

#[derive(Default)]
struct View {
    /// The last event that the thread's stream has covered.
    sequence: i64,
    runs: HashMap<RunId, Streamed>,
    shell: Option<ShellRow>,
    /// The last event that the shell stream has covered for it, and whether that took its row away.
    shell_sequence: i64,
    is_removed: bool,
    /// Told of each change.
    news: Option<watch::Sender<()>>,
    subscription: Option<String>,
}

/// What the two streams have said of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Streamed {
    pub run: Option<Run>,
    /// The last shell row that showed it as running. A row's anchor is null once the thread is idle.
    pub shell: Option<ShellRow>,
}

impl Streams {
    fn look<T>(&self, thread: &ThreadId, look: impl FnOnce(&View) -> Option<T>) -> Option<T> {
        lock(&self.0).get(thread).and_then(look)
    }

    fn change(&self, thread: &ThreadId, change: impl FnOnce(&mut View)) {
        let mut views = lock(&self.0);
        let view = views.entry(thread.clone()).or_default();
        change(view);
        view.news.iter().for_each(|news| news.send_replace(()));
    }

    /// Whether the thread's stream has delivered this event. One that nobody watches has nothing to deliver.
    pub fn has_delivered(&self, thread: &ThreadId, sequence: i64) -> bool {
        self.look(thread, |view| view.subscription.as_ref().map(|_| view.sequence >= sequence)).unwrap_or(true)
    }

    /// Whether the shell stream has shown all that it will of a running run's anchor.
    pub fn has_shown(&self, thread: &ThreadId, run: &RunId) -> bool {
        let shown = |view: &View| view.runs.get(run).is_some_and(|run| run.shell.is_some());
        self.look(thread, |view| Some(shown(view) || view.shell.as_ref()?.anchor().is_err())).unwrap_or(false)
    }

    pub fn run(&self, thread: &ThreadId, run: &RunId) -> Streamed {
        self.look(thread, |view| view.runs.get(run).cloned()).unwrap_or_default()
    }

    pub fn shell_row(&self, thread: &ThreadId) -> Option<ShellRow> {
        self.look(thread, |view| view.shell.clone())
    }

    /// The row that a sidebar has for the thread, if the shell stream has covered this event.
    pub fn sidebar(&self, thread: &ThreadId, sequence: i64) -> Option<Option<ShellRow>> {
        let row = |view: &View| view.shell.clone().filter(|_| !view.is_removed);
        self.look(thread, |view| (view.shell_sequence >= sequence).then(|| row(view)))
    }
}

impl View {
    fn take_thread_item(&mut self, mut item: Value) {
        let sequence = item["sequence"].as_i64().or(item["snapshotSequence"].as_i64());
        self.sequence = self.sequence.max(sequence.unwrap_or_default());
        let runs = match item["event"]["type"].as_str() {
            Some("run.created" | "run.updated") => vec![item["event"]["payload"].take()],
            _ => take_list(&mut item, "/projection/runs"),
        };
        for run in runs.into_iter().map(Run::from) {
            if let Ok(id) = run.id() {
                self.runs.entry(id).or_default().run = Some(run);
            }
        }
    }

    fn take_shell_row(&mut self, row: ShellRow) {
        if let Some(run) = row.running() {
            self.runs.entry(run).or_default().shell = Some(row.clone());
        }
        self.shell = Some(row);
    }
}

fn take_list(item: &mut Value, pointer: &str) -> Vec<Value> {
    item.pointer_mut(pointer).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}

/// The rows in an item of the shell stream. A snapshot may be partial, so it never removes one.
fn shell_rows(mut item: Value) -> impl Iterator<Item = (ThreadId, ShellRow)> {
    let mut rows = take_list(&mut item, "/snapshot/threads");
    rows.append(&mut take_list(&mut item, "/snapshot/archivedThreads"));
    rows.extend(item.get_mut("thread").map(Value::take));
    rows.into_iter().map(ShellRow::from).filter_map(|row| Some((row.get("id").ok()?, row)))
}

impl Client {
    pub fn watch_shell(&self, streams: Arc<Streams>) {
        self.rpc.subscribe(SHELL, json!({}), move |item| {
            let sequence = item["sequence"].as_i64().or(item["snapshot"]["snapshotSequence"].as_i64());
            let removed = ThreadId::deserialize(&item["threadId"]).ok().filter(|_| item["kind"] == "thread.removed");
            for (id, row) in shell_rows(item).map(|(id, row)| (id, Some(row))).chain(removed.map(|id| (id, None))) {
                streams.change(&id, |view| {
                    view.shell_sequence = view.shell_sequence.max(sequence.unwrap_or_default());
                    view.is_removed = row.is_none();
                    row.into_iter().for_each(|row| view.take_shell_row(row));
                });
            }
        });
    }

    /// Follows a thread, and tells `news` of each change.
    pub fn watch_thread(&self, thread: &ThreadId, streams: &Arc<Streams>, news: watch::Sender<()>) {
        let (id, followed) = (thread.clone(), streams.clone());
        let subscription = self.rpc.subscribe(Self::THREAD_STREAM, json!({"threadId": thread}), move |item| {
            followed.change(&id, |view| view.take_thread_item(item));
        });
        streams.change(thread, |view| (view.news, view.subscription) = (Some(news), Some(subscription)));
    }

    pub fn forget_thread(&self, thread: &ThreadId, streams: &Streams) {
        let view = lock(&streams.0).remove(thread);
        view.and_then(|view| view.subscription).into_iter().for_each(|subscription| self.rpc.unsubscribe(subscription));
    }

    /// A thread's shell row as a client that connects now would get it. A deleted thread has none.
    pub async fn fresh_shell_row(&self, thread: &ThreadId) -> Result<Option<ShellRow>> {
        let own = |item| shell_rows(item).find(|(id, _)| id == thread).map(|(_, row)| row);
        let snapshot = self.rpc.first(SHELL, json!({}), |item| item.get("snapshot").is_some().then_some(item)).await?;
        if let Some(row) = own(snapshot) {
            return Ok(Some(row));
        }
        match self.rpc.call("orchestration.getArchivedShellSnapshot", json!({})).await {
            Err(Error::Unsupported(_)) => Ok(None),
            archived => Ok(own(json!({"snapshot": archived?}))),
        }
    }
}
