//! T3's SQLite database, opened read-only.

use std::{path::PathBuf, sync::Mutex};

use contracts::{
    lock,
    t3::model::{Message, Run, ThreadId},
};
use rusqlite::{Connection, OpenFlags, Params};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, error::Context};

pub struct Database(Mutex<Connection>);

impl Database {
    pub fn open(state_folders: impl Iterator<Item = PathBuf>) -> Result<Self> {
        // A later build copies the earlier file and leaves it there.
        let mut paths = state_folders.flat_map(|state| ["statev2.sqlite", "state.sqlite"].map(|name| state.join(name)));
        let path = paths.find(|path| path.exists());
        let path = path.ok_or_else(|| Error::Target("the target made no database in its home".into()))?;
        let connection = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        Ok(Self(Mutex::new(connection.cannot(format_args!("open {}", path.display()))?)))
    }

    /// Whether the build has the orchestrator that the rows are about.
    pub fn has_runs(&self) -> Result<bool> {
        lock(&self.0).table_exists(None, "orchestration_v2_projection_runs").cannot("read the target's database")
    }

    pub fn runs(&self, thread: &ThreadId) -> Result<Vec<Run>> {
        let query = "SELECT payload_json FROM orchestration_v2_projection_runs WHERE thread_id = ? ORDER BY ordinal";
        self.payloads(query, [&thread.0])
    }

    pub fn messages(&self, thread: &ThreadId) -> Result<Vec<Message>> {
        let query = "SELECT payload_json FROM orchestration_v2_projection_messages WHERE thread_id = ? ORDER BY rowid";
        self.payloads(query, [&thread.0])
    }

    pub fn events(&self, thread: &ThreadId, kind: &str) -> Result<Vec<Value>> {
        let query =
            "SELECT payload_json FROM orchestration_events WHERE stream_id = ? AND event_type = ? ORDER BY sequence";
        self.payloads(query, [&thread.0, kind])
    }

    /// The thread in which a user's message holds `words`.
    pub fn thread_prompted_with(&self, words: &str) -> Result<ThreadId> {
        let query =
            "SELECT thread_id FROM orchestration_v2_projection_messages WHERE role = 'user' AND instr(payload_json, ?)";
        lock(&self.0).query_row(query, [words], |row| row.get(0).map(ThreadId)).cannot("find the child in the database")
    }

    fn payloads<T: DeserializeOwned>(&self, query: &str, params: impl Params) -> Result<Vec<T>> {
        let read = || -> rusqlite::Result<Vec<String>> {
            lock(&self.0).prepare_cached(query)?.query_map(params, |row| row.get(0))?.collect()
        };
        let texts = read().cannot("read the target's database")?;
        texts
            .iter()
            .map(|text| serde_json::from_str(text).cannot("understand a row of the target's database"))
            .collect()
    }
}
