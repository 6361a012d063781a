//! The database: the events, and the two tables that T3 projects from them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use contracts::t3::model::ThreadId;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::records::Event;
use crate::now;

// Without syncing, a commit outlives the process but perhaps not the machine, and only the first is ever tested.
const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS projects (project_id TEXT PRIMARY KEY, workspace_root TEXT);
    CREATE TABLE IF NOT EXISTS orchestration_events (
        sequence INTEGER PRIMARY KEY, stream_id TEXT, event_type TEXT, occurred_at TEXT, payload_json TEXT);
    CREATE TABLE IF NOT EXISTS orchestration_v2_projection_runs (
        run_id TEXT PRIMARY KEY, thread_id TEXT, ordinal INTEGER, status TEXT, requested_at TEXT, completed_at TEXT,
        payload_json TEXT);
    CREATE TABLE IF NOT EXISTS orchestration_v2_projection_messages (
        message_id TEXT PRIMARY KEY, thread_id TEXT, run_id TEXT, role TEXT, payload_json TEXT);
    CREATE INDEX IF NOT EXISTS events_by_thread ON orchestration_events (stream_id, sequence);
    CREATE INDEX IF NOT EXISTS runs_by_thread ON orchestration_v2_projection_runs (thread_id, ordinal);
    CREATE INDEX IF NOT EXISTS messages_by_thread ON orchestration_v2_projection_messages (thread_id);";

const PUT_EVENT: &str = "INSERT INTO orchestration_events VALUES (?, ?, ?, ?, ?)";
const PUT_RUN: &str = "REPLACE INTO orchestration_v2_projection_runs VALUES (?, ?, ?, ?, ?, ?, ?)";
const PUT_MESSAGE: &str = "REPLACE INTO orchestration_v2_projection_messages VALUES (?, ?, ?, ?, ?)";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("a stored event is malformed: {0}")]
    Event(#[from] serde_json::Error),
}

pub struct Store(Connection);

pub struct Stored {
    pub sequence: i64,
    pub thread: ThreadId,
    pub at: String,
    pub event: Event,
}

impl Store {
    pub fn open(path: &Path) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    pub(super) fn add_project(&self, id: &str, root: &Path) -> rusqlite::Result<usize> {
        self.0.execute("INSERT INTO projects VALUES (?, ?)", params![id, root.to_str()])
    }

    pub(super) fn projects(&self) -> rusqlite::Result<HashMap<String, PathBuf>> {
        let mut query = self.0.prepare("SELECT * FROM projects")?;
        query.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.into())))?.collect()
    }

    pub(super) fn append<'a>(
        &mut self,
        events: impl Iterator<Item = (i64, &'a ThreadId, &'a Event)>,
    ) -> rusqlite::Result<()> {
        let (transaction, at) = (self.0.transaction()?, now());
        let put = |statement, values: &[&dyn rusqlite::ToSql]| transaction.prepare_cached(statement)?.execute(values);
        for (sequence, ThreadId(thread), event) in events {
            let tagged = json!(event);
            let payload = tagged["payload"].to_string();
            put(PUT_EVENT, params![sequence, thread, tagged["type"].as_str(), at, payload])?;
            if let Event::RunCreated(run) | Event::RunUpdated(run) = event {
                let status = tagged["payload"]["status"].as_str();
                put(
                    PUT_RUN,
                    params![run.id.0, thread, run.ordinal, status, run.requested_at, run.completed_at, payload],
                )?;
            } else if let Event::Message(message) = event {
                let run = message.body.run_id.as_ref().map(|run| &run.0);
                put(PUT_MESSAGE, params![message.body.id.0, thread, run, message.body.role, payload])?;
            }
        }
        transaction.commit()
    }

    pub(super) fn events(&self) -> Result<Vec<Stored>, StoreError> {
        let mut query = self.0.prepare("SELECT * FROM orchestration_events ORDER BY sequence")?;
        let rows = query.query_and_then([], |row| {
            let payload: Value = serde_json::from_str(&row.get::<_, String>(4)?)?;
            let event = serde_json::from_value(json!({"type": row.get::<_, String>(2)?, "payload": payload}))?;
            Ok(Stored { sequence: row.get(0)?, thread: ThreadId(row.get(1)?), at: row.get(3)?, event })
        })?;
        rows.collect()
    }
}
