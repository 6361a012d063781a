//! One turn of a thread: what is stored, and how a host is shown it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::items::TurnError;

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub status: TurnStatus,
    pub items: Vec<Value>,
    pub error: Option<TurnError>,
    pub started_ms: Option<u64>,
    pub completed_ms: Option<u64>,
    /// In a subagent's thread, the turn that spawned it.
    #[serde(default)]
    pub root: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    InProgress,
    Completed,
    Interrupted,
    Failed,
}

impl Turn {
    pub fn new(id: &str) -> Self {
        let status = TurnStatus::InProgress;
        Self {
            id: id.to_owned(),
            status,
            items: Vec::new(),
            error: None,
            started_ms: None,
            completed_ms: None,
            root: None,
        }
    }

    pub fn last_message(&self) -> Option<&Value> {
        self.items.iter().rfind(|item| item["type"] == "agentMessage")
    }

    /// As replies and notifications show it: with no item but a completed turn's last message.
    pub fn brief(&self) -> Value {
        match self.last_message().filter(|_| self.status == TurnStatus::Completed) {
            Some(message) => self.view("summary", std::slice::from_ref(message)),
            None => self.view("notLoaded", &[]),
        }
    }

    pub fn full(&self) -> Value {
        self.view("full", &self.items)
    }

    /// As `thread/turns/list` shows it. A summary has the first message and the last.
    pub fn listed(&self, items_view: Option<&str>) -> Value {
        let mut turn = match items_view {
            Some("summary") => {
                let prompt = self.items.iter().find(|item| item["type"] == "userMessage");
                self.view("summary", &prompt.into_iter().chain(self.last_message()).cloned().collect::<Vec<_>>())
            }
            Some("notLoaded") => self.view("notLoaded", &[]),
            _ => self.full(),
        };
        turn["metadata"] = json!({"data": [], "nextCursor": null});
        turn
    }

    fn view(&self, name: &str, items: &[Value]) -> Value {
        let duration = self.completed_ms.zip(self.started_ms).map(|(end, start)| end.saturating_sub(start));
        json!({
            "id": self.id, "clientTurnId": null, "rootTurnId": self.root.as_ref().unwrap_or(&self.id), "items": items,
            "itemsView": name,
            "status": self.status, "error": self.error, "startedAt": self.started_ms.map(seconds),
            "completedAt": self.completed_ms.map(seconds), "durationMs": duration,
        })
    }
}

pub fn seconds(ms: u64) -> u64 {
    ms / 1000
}
