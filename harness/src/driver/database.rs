//! T3's SQLite database, opened read-only.

use std::{collections::HashSet, path::PathBuf, sync::Mutex};

use contracts::{
    lock,
    t3::model::{MessageId, RunId, ThreadId},
    time,
};
use rusqlite::{Connection, OpenFlags, Params, Row};
use serde_json::Value;

use super::{
    events::{Event, THREAD_CREATED},
    records::{Message, Projection, Run},
    refusals::without_long_ids,
};
use crate::{Error, Result, error::Context};

const RUNS: &str = "SELECT run_id, payload_json FROM orchestration_v2_projection_runs";
const MESSAGES: &str = "SELECT message_id, payload_json FROM orchestration_v2_projection_messages";
/// How far back the start of a session is sought.
const RECENT_EVENTS: i64 = 2000;
const READ: &str = "read the target's database";

pub struct Database {
    connection: Mutex<Connection>,
    has_outbox: bool,
}

impl Database {
    pub const NO_OUTBOX: &str =
        "T3's database has no `orchestration_v2_effect_outbox`, so nothing tells whether it has done its work";

    /// `version` is the build's, for an error to name.
    pub fn open(state_folders: impl Iterator<Item = PathBuf>, version: &str) -> Result<Self> {
        // A later build copies the earlier file and leaves it there.
        let mut paths = state_folders.flat_map(|state| ["statev2.sqlite", "state.sqlite"].map(|name| state.join(name)));
        let path = paths.find(|path| path.exists());
        let path = path.ok_or_else(|| Error::Target("the target made no database in its home".into()))?;
        let connection = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY);
        let connection = connection.cannot(format_args!("open {}", path.display()))?;
        if !connection.table_exists(None, "orchestration_v2_projection_runs").cannot(READ)? {
            return Err(Error::Target(format!(
                "T3 {version} has the older orchestrator, without runs or t3_thread_send, so it cannot be driven; give a \
                 later build. To use the fake in this one by hand, see `understudy register`"
            )));
        }
        // The reference has none: it acts in the transaction that asks it to.
        let has_outbox = connection.table_exists(None, "orchestration_v2_effect_outbox").cannot(READ)?;
        Ok(Self { connection: Mutex::new(connection), has_outbox })
    }

    pub fn has_outbox(&self) -> bool {
        self.has_outbox
    }

    /// The folder that the project of a thread has now. A target that keeps none cannot move it.
    pub fn project_folder(&self, thread: &Projection) -> Result<Option<PathBuf>> {
        if !lock(&self.connection).table_exists(None, "projection_projects").cannot(READ)? {
            return Ok(None);
        }
        let query = "SELECT workspace_root FROM projection_projects WHERE project_id = ?";
        Ok(self.rows(query, [thread.project()?], |row| Ok(row.get::<_, String>(0)?.into()))?.pop())
    }

    /// All of a thread's runs, oldest first.
    pub fn runs(&self, thread: &ThreadId) -> Result<Vec<(RunId, Run)>> {
        self.records(&format!("{RUNS} WHERE thread_id = ? ORDER BY ordinal"), &thread.0, RunId)
    }

    pub fn run(&self, id: &RunId) -> Result<Vec<(RunId, Run)>> {
        self.records(&format!("{RUNS} WHERE run_id = ?"), &id.0, RunId)
    }

    pub fn messages(&self, thread: &ThreadId) -> Result<Vec<(MessageId, Message)>> {
        self.records(&format!("{MESSAGES} WHERE thread_id = ? ORDER BY rowid"), &thread.0, MessageId)
    }

    pub fn message(&self, id: &MessageId) -> Result<Vec<(MessageId, Message)>> {
        self.records(&format!("{MESSAGES} WHERE message_id = ?"), &id.0, MessageId)
    }

    /// The last message that is not for the provider.
    pub fn last_reply(&self, thread: &ThreadId) -> Result<Option<Message>> {
        let query =
            format!("{MESSAGES} WHERE thread_id = ? AND role NOT IN ('user', 'system') ORDER BY rowid DESC LIMIT 1");
        Ok(self.records(&query, &thread.0, drop)?.pop().map(|((), reply)| reply))
    }

    pub fn last_sequence(&self) -> Result<i64> {
        let query = "SELECT coalesce(max(sequence), 0) FROM orchestration_events";
        lock(&self.connection).query_row(query, [], |row| row.get(0)).cannot(READ)
    }

    /// The events of some projects after `cursor`, each with its time. It moves the cursor on, and adds each new thread of
    /// theirs to `threads`.
    pub fn events(
        &self,
        projects: &[String],
        threads: &mut HashSet<ThreadId>,
        cursor: &mut i64,
    ) -> Result<Vec<(u64, Event)>> {
        let query = "SELECT sequence, stream_id, event_type, occurred_at, payload_json FROM orchestration_events \
                     WHERE sequence > ? ORDER BY sequence";
        let mut last = *cursor;
        let events = self.rows(query, [*cursor], |row| {
            let (thread, kind): (_, String) = (ThreadId(row.get(1)?), row.get(2)?);
            last = row.get(0)?;
            if !threads.contains(&thread) {
                if kind != THREAD_CREATED
                    || !projects.iter().any(|own| json(row, 4).is_ok_and(|it| it["projectId"] == *own))
                {
                    return Ok(None);
                }
                threads.insert(thread.clone());
            }
            let at = time::parse_iso(row.get_ref(3)?.as_str()?).unwrap_or_default();
            Ok(Some((at, Event { sequence: last, thread, kind, payload: json(row, 4)?.into() })))
        })?;
        *cursor = last;
        Ok(events.into_iter().flatten().collect())
    }

    /// The thread and the type of each effect that T3 has decided on and not yet carried out.
    pub fn open_effects(&self) -> Result<Vec<(ThreadId, String)>> {
        let query =
            "SELECT thread_id, effect_type FROM orchestration_v2_effect_outbox WHERE status IN ('pending', 'running')";
        if self.has_outbox {
            self.rows(query, [], |row| Ok((ThreadId(row.get(0)?), row.get(1)?)))
        } else {
            Ok(Vec::new())
        }
    }

    /// When one of a thread's effects last moved: T3 took or ended it, or did so with one that it is queued behind.
    /// Retries and effects made after `until` do not count, so the answer stops changing.
    pub fn effect_moved_at(&self, thread: &ThreadId, until: u64) -> Result<Option<u64>> {
        let query = "SELECT max(moved.updated_at) \
                     FROM orchestration_v2_effect_outbox own JOIN orchestration_v2_effect_outbox moved \
                     ON moved.effect_id = own.effect_id \
                     OR own.status = 'pending' AND own.attempt_count = 0 AND moved.created_at <= own.created_at \
                     WHERE own.thread_id = ? AND own.created_at <= ? AND moved.attempt_count = 1";
        if !self.has_outbox {
            return Ok(None);
        }
        let latest = self.rows(query, (&thread.0, time::iso(until)), |row| Ok(row.get::<_, Option<String>>(0)?))?;
        Ok(latest.into_iter().flatten().find_map(|at| time::parse_iso(&at)))
    }

    /// The type of an effect of this command that T3 has given up on, and its error.
    pub fn failed_effect(&self, command: &str) -> Result<Option<(String, String)>> {
        let query = "SELECT effect_type, coalesce(last_error, '') FROM orchestration_v2_effect_outbox \
                     WHERE command_id = ? AND status = 'failed'";
        if !self.has_outbox {
            return Ok(None);
        }
        // The error is a chain of causes, each with its stack.
        let causes = |error: String| {
            let lines = error.lines().map(str::trim).filter(|line| !line.starts_with("at "));
            without_long_ids(&lines.collect::<Vec<_>>().join(" "))
        };
        Ok(self.rows(query, [command], |row| Ok((row.get(0)?, causes(row.get(1)?))))?.pop())
    }

    /// The thread that has just been given a provider's session.
    pub fn thread_of_session(&self, session: &str) -> Result<Option<ThreadId>> {
        let query = "SELECT stream_id, event_type, payload_json FROM orchestration_events \
                     WHERE sequence > ? AND instr(payload_json, ?) ORDER BY sequence";
        let events = self.rows(query, (self.last_sequence()? - RECENT_EVENTS, session), |row| {
            Ok(Event { sequence: 0, thread: ThreadId(row.get(0)?), kind: row.get(1)?, payload: json(row, 2)?.into() })
        })?;
        Ok(events.into_iter().rfind(|event| event.session() == Some(session)).map(|event| event.thread))
    }

    fn records<I, R: From<Value>>(&self, query: &str, key: &str, id: fn(String) -> I) -> Result<Vec<(I, R)>> {
        self.rows(query, [key], |row| Ok((id(row.get(0)?), json(row, 1)?.into())))
    }

    fn rows<T>(&self, query: &str, params: impl Params, each: impl FnMut(&Row) -> Reading<T>) -> Result<Vec<T>> {
        let read =
            || -> Reading<_> { lock(&self.connection).prepare_cached(query)?.query_and_then(params, each)?.collect() };
        read().cannot(READ)
    }
}

type Reading<T> = Result<T, Box<dyn std::error::Error>>;

fn json(row: &Row, column: usize) -> Reading<Value> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each effect is its thread, status, attempts, and when it was made and last changed.
    fn moved_at(effects: &[(&str, &str, u8, u64, u64)]) -> Option<u64> {
        let connection = Connection::open_in_memory().unwrap();
        let table = "CREATE TABLE orchestration_v2_effect_outbox \
                     (effect_id INTEGER PRIMARY KEY, thread_id, status, attempt_count, created_at, updated_at)";
        connection.execute(table, []).unwrap();
        for (thread, status, attempts, made, changed) in effects {
            let insert = "INSERT INTO orchestration_v2_effect_outbox VALUES (NULL, ?, ?, ?, ?, ?)";
            connection.execute(insert, (thread, status, attempts, time::iso(*made), time::iso(*changed))).unwrap();
        }
        let database = Database { connection: Mutex::new(connection), has_outbox: true };
        database.effect_moved_at(&ThreadId("T".into()), 50).unwrap()
    }

    #[test]
    fn a_queued_effect_moves_with_those_ahead_of_it_and_with_no_others() {
        let queued = ("T", "pending", 0, 20, 20);
        assert_eq!(moved_at(&[("A", "succeeded", 1, 10, 40), ("B", "running", 1, 15, 41), queued]), Some(41));
        assert_eq!(moved_at(&[("A", "pending", 0, 10, 10), queued, ("B", "succeeded", 1, 30, 45)]), None);
    }

    #[test]
    fn an_effect_that_hangs_or_has_ended_is_not_moved_by_other_threads() {
        for status in ["running", "succeeded"] {
            assert_eq!(moved_at(&[("A", "succeeded", 1, 10, 45), ("T", status, 1, 20, 25)]), Some(25));
        }
        assert_eq!(moved_at(&[("A", "succeeded", 1, 10, 45)]), None);
    }

    #[test]
    fn retries_and_later_effects_cannot_keep_a_wait_going() {
        assert_eq!(moved_at(&[("A", "succeeded", 1, 10, 45), ("T", "pending", 2, 20, 46)]), None);
        assert_eq!(moved_at(&[("A", "running", 3, 10, 45), ("T", "pending", 0, 20, 20)]), None);
        assert_eq!(moved_at(&[("T", "succeeded", 1, 20, 25), ("T", "succeeded", 1, 60, 65)]), Some(25));
    }
}
