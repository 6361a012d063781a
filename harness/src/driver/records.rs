//! T3's records, kept whole. A field is read when it is needed, and one that is not there is never given a default.

use std::sync::Arc;

use contracts::t3::model::{MessageId, RunId, RunStatus, ThreadId};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Error;

/// What T3 left out or sent in another shape, and what it sent instead.
#[derive(Clone, Debug, PartialEq)]
pub struct Absent(pub String);

pub type Found<T> = Result<T, Absent>;

impl From<Absent> for Error {
    fn from(Absent(what): Absent) -> Self {
        Self::Unexpected(what)
    }
}

/// The field `key` of `what`. It must be there, even where null is one of its values.
pub(super) fn read<T: DeserializeOwned>(record: &Value, what: &str, key: &str) -> Found<T> {
    let Some(value) = record.get(key) else {
        let keys: Vec<_> =
            record.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str)).collect();
        return Err(Absent(format!("{what} has no `{key}`; it has: {}", keys.join(", "))));
    };
    T::deserialize(value).map_err(|error| Absent(format!("`{key}` of {what} cannot be read: {error}")))
}

macro_rules! records {
    ($($name:ident $what:literal)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Arc<Value>);

        impl From<Value> for $name {
            fn from(record: Value) -> Self {
                Self(Arc::new(record))
            }
        }

        impl Record for $name {
            const WHAT: &str = $what;

            fn json(&self) -> &Value {
                &self.0
            }
        }
    )*};
}

records!(Run "T3's run" Message "T3's message" Projection "T3's projection" ShellRow "T3's shell row");
records!(BackgroundTask "T3's background task");

pub(super) trait Record {
    const WHAT: &str;

    fn json(&self) -> &Value;

    fn get<T: DeserializeOwned>(&self, key: &str) -> Found<T> {
        read(self.json(), Self::WHAT, key)
    }

    /// A field that T3 leaves out when it has no value. That looks just like a field that was renamed, so the record
    /// must not hold what `is_its_value` under any other name than those `besides`.
    fn optional(&self, key: &str, besides: &[&str], is_its_value: impl Fn(&str) -> bool) -> Found<Option<String>> {
        if self.json().get(key).is_some() {
            return self.get(key);
        }
        let mut others = self.json().as_object().into_iter().flatten();
        match others
            .find(|(name, value)| !besides.contains(&name.as_str()) && value.as_str().is_some_and(&is_its_value))
        {
            Some((name, _)) => Err(Absent(format!("{} has no `{key}`, but has such a value in `{name}`", Self::WHAT))),
            None => Ok(None),
        }
    }

    /// The items of a list, without a copy of them.
    fn list(&self, key: &str) -> Found<&[Value]> {
        match self.json().get(key) {
            Some(Value::Array(items)) => Ok(items),
            _ => self.get::<[Value; 0]>(key).map(|_| &[][..]),
        }
    }
}

impl Run {
    pub fn id(&self) -> Found<RunId> {
        self.get("id")
    }

    pub fn ordinal(&self) -> Found<u32> {
        self.get("ordinal")
    }

    pub fn status(&self) -> Found<RunStatus> {
        self.get::<String>("status").map(|word| RunStatus::of(&word))
    }

    pub fn requested_at(&self) -> Found<String> {
        self.get("requestedAt")
    }

    pub fn started_at(&self) -> Found<Option<String>> {
        self.get("startedAt")
    }

    /// `inherited` is the time that it would be, if the run continued the clock.
    pub fn work_started_at(&self, inherited: Option<&str>) -> Found<Option<String>> {
        self.optional("workStartedAt", &["requestedAt", "startedAt", "completedAt"], |time| Some(time) == inherited)
    }

    /// The run that this one continues after a server restart.
    pub fn continues(&self, is_run: impl Fn(&str) -> bool) -> Found<Option<RunId>> {
        Ok(self.optional("restartContinuationOfRunId", &["id"], is_run)?.map(RunId))
    }
}

/// Who made a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    User,
    /// A call of one of T3's tools.
    Tool,
    /// The server or the provider, unasked.
    Target,
}

impl Message {
    pub fn id(&self) -> Found<MessageId> {
        self.get("id")
    }

    pub fn text(&self) -> Found<String> {
        self.get("text")
    }

    /// Its text, if it is the agent's reply. A role that is new to us may be a reply too.
    pub fn reply(&self) -> Found<String> {
        match self.get::<String>("role")?.as_str() {
            "assistant" => self.text(),
            role => Err(Absent(format!("T3's last message has the unknown role `{role}`"))),
        }
    }

    pub fn sender(&self, is_thread: impl Fn(&str) -> bool) -> Found<Option<ThreadId>> {
        Ok(self.optional("senderThreadId", &["threadId"], is_thread)?.map(ThreadId))
    }

    pub fn origin(&self) -> Found<Origin> {
        // A scheduled run is the user's and keeps the source that made its schedule, so it is told by its id.
        let is_scheduled = self.get::<MessageId>("id")?.0.starts_with("scheduled-task");
        Ok(match (self.get::<String>("createdBy")?.as_str(), self.get::<String>("creationSource")?.as_str()) {
            _ if is_scheduled => Origin::Target,
            (_, "mcp") => Origin::Tool,
            (_, "server" | "provider") | ("agent" | "system", _) => Origin::Target,
            _ => Origin::User,
        })
    }

    /// Whether it tells a parent that this task has ended.
    pub fn reports_task(&self, task: &str) -> bool {
        self.0["delegatedCompletion"]["taskIds"].as_array().is_some_and(|tasks| tasks.iter().any(|id| id == task))
    }
}

pub(super) fn is_open(request: &Value) -> Found<bool> {
    match read::<String>(request, "T3's request", "status")?.as_str() {
        "pending" => Ok(true),
        "resolved" | "expired" | "cancelled" => Ok(false),
        other => Err(Absent(format!("T3's request has the unknown status `{other}`"))),
    }
}

impl ShellRow {
    pub fn title(&self) -> Found<String> {
        self.get("title")
    }

    pub const NO_ANCHOR: &str = "this build's shell rows have no activityRunStartedAt";

    pub fn background_tasks(&self) -> Found<Vec<BackgroundTask>> {
        self.get("pendingBackgroundTasks")
    }

    /// The anchor of the active run. Builds from before the work clock have no such field.
    pub fn anchor(&self) -> Found<Option<String>> {
        self.get("activityRunStartedAt")
    }

    /// Whether it has no anchor, under that name or one like it.
    pub fn predates_the_clock(&self) -> bool {
        let mut keys = self.0.as_object().into_iter().flat_map(|fields| fields.keys());
        !keys.any(|key| key.starts_with("activity") && key != "activityRunStatus")
    }

    pub fn active_run(&self) -> Found<Option<RunId>> {
        self.get("activeRunId")
    }

    /// Until a run is running, its row may show the time of the request instead of the anchor.
    pub fn running(&self) -> Option<RunId> {
        let status = &self.0["activityRunStatus"];
        self.get("activeRunId").ok().filter(|_| status.is_null() || status == "running")
    }
}

impl BackgroundTask {
    pub fn label(&self) -> Found<String> {
        Ok(format!("{} (id {})", self.get::<String>("description")?, self.get::<String>("taskId")?))
    }

    pub fn kind(&self) -> Found<String> {
        self.get("kind")
    }
}
