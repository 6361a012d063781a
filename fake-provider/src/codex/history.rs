//! A thread's settings and turns: what is stored, and how a host is shown it.

use std::path::{Path, PathBuf};

use contracts::{Provider, t3, time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    VERSION,
    items::TurnError,
    params::{ApprovalPolicy, Changes, ListTurns, Sandbox},
};
use crate::host::Store;

const MODEL_PROVIDER: &str = "openai";

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub id: String,
    pub forked_from: Option<String>,
    /// The name of the client that started it.
    originator: String,
    pub ephemeral: bool,
    created_at: u64,
    pub cwd: PathBuf,
    model: String,
    pub approval_policy: ApprovalPolicy,
    sandbox: Sandbox,
    /// How often the model has replied, for the token count.
    pub replies: u64,
    /// The first turn that left something to read. The fake never hears that it was read.
    pub first_unread: Option<String>,
    pub turns: Vec<Turn>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub status: TurnStatus,
    pub items: Vec<Value>,
    pub error: Option<TurnError>,
    pub started_ms: Option<u64>,
    pub completed_ms: Option<u64>,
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
        Self { id: id.to_owned(), status, items: Vec::new(), error: None, started_ms: None, completed_ms: None }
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

    fn full(&self) -> Value {
        self.view("full", &self.items)
    }

    fn view(&self, name: &str, items: &[Value]) -> Value {
        let duration = self.completed_ms.zip(self.started_ms).map(|(end, start)| end.saturating_sub(start));
        json!({
            "id": self.id, "clientTurnId": null, "rootTurnId": self.id, "items": items, "itemsView": name,
            "status": self.status, "error": self.error, "startedAt": self.started_ms.map(seconds),
            "completedAt": self.completed_ms.map(seconds), "durationMs": duration,
        })
    }
}

fn seconds(ms: u64) -> u64 {
    ms / 1000
}

impl History {
    pub fn new(originator: &str, cwd: &Path) -> Self {
        Self {
            id: crate::uuid(),
            forked_from: None,
            originator: originator.to_owned(),
            ephemeral: false,
            created_at: time::now_ms(),
            cwd: cwd.to_owned(),
            model: t3::model_slug(Provider::Codex).to_owned(),
            approval_policy: ApprovalPolicy::default(),
            sandbox: Sandbox::default(),
            replies: 0,
            first_unread: None,
            turns: Vec::new(),
        }
    }

    /// The stored thread. A turn that was running when it was stored has been cut short.
    pub fn load(store: &Store, id: &str) -> Result<Self, String> {
        let mut history: Self = store.load(id).ok_or_else(|| format!("no rollout found for thread id {id}"))?;
        for turn in history.turns.iter_mut().filter(|turn| turn.status == TurnStatus::InProgress) {
            turn.status = TurnStatus::Interrupted;
        }
        Ok(history)
    }

    pub fn apply(&mut self, changes: Changes) {
        self.cwd.extend(changes.cwd);
        self.sandbox = changes.sandbox.unwrap_or(self.sandbox);
        if let Some(model) = changes.model {
            self.model = model;
        }
        if let Some(policy) = changes.approval_policy {
            self.approval_policy = policy;
        }
    }

    pub fn position(&self, turn_id: &str) -> Result<usize, String> {
        self.turns.iter().position(|turn| turn.id == turn_id).ok_or_else(|| format!("turn not found: {turn_id}"))
    }

    /// One page of `thread/turns/list`.
    pub fn page(&self, query: &ListTurns) -> Result<Value, String> {
        let from = query.cursor.as_deref().map(|cursor| self.position(cursor)).transpose()?;
        let turns: Vec<&Turn> = match query.sort_direction.as_deref() {
            Some("asc") => self.turns[from.unwrap_or(0)..].iter().collect(),
            _ => self.turns[..from.map_or(self.turns.len(), |from| from + 1)].iter().rev().collect(),
        };
        let limit = query.limit.unwrap_or(usize::MAX).max(1);
        let cursor = |index: usize| turns.get(index).map(|turn| &turn.id);
        let data: Value = turns.iter().take(limit).map(|turn| turn.full()).collect();
        Ok(json!({"data": data, "nextCursor": cursor(limit), "backwardsCursor": cursor(0)}))
    }

    pub fn view(&self, store: &Store, status: Value, with_turns: bool) -> Value {
        let cwd = self.cwd.to_string_lossy();
        let first_item = self.turns.first().and_then(|turn| turn.items.first());
        let preview = first_item.and_then(|item| item["content"][0]["text"].as_str()).unwrap_or_default();
        let updated = self.turns.last().and_then(|turn| turn.completed_ms.or(turn.started_ms));
        let updated = seconds(updated.unwrap_or(self.created_at));
        let path = (!self.ephemeral).then(|| store.path(&self.id).to_string_lossy().into_owned());
        let turns: Value = self.turns.iter().filter(|_| with_turns).map(Turn::full).collect();
        json!({
            "id": self.id, "environments": [{"environmentId": "local", "cwd": cwd, "runtimeWorkspaceRoots": [cwd]}],
            "extra": null, "sessionId": self.id, "forkedFromId": self.forked_from, "attachedToThreadId": null,
            "parentThreadId": null, "preview": preview, "ephemeral": self.ephemeral, "section": null,
            "sectionEnteredAt": null, "projectId": null, "historyMode": "paginated", "modelProvider": MODEL_PROVIDER,
            "model": self.model, "reasoningEffort": null, "createdAt": seconds(self.created_at), "updatedAt": updated,
            "recencyAt": updated, "status": status, "path": path, "cwd": cwd, "cliVersion": VERSION,
            "originator": self.originator, "source": "vscode", "canAcceptDirectInput": true, "threadSource": null,
            "agentNickname": null, "agentRole": null, "gitInfo": null, "name": null, "daybreakEnabled": null,
            "daybreakProgramPropagationEnrolled": false, "turns": turns,
        })
    }

    /// The reply to `thread/start` and `thread/fork`, given the thread's view.
    pub fn opened(&self, thread: Value) -> Value {
        let cwd = self.cwd.to_string_lossy();
        json!({
            "thread": thread, "model": self.model, "modelProvider": MODEL_PROVIDER, "serviceTier": null,
            "disabledPluginIds": [], "cwd": cwd, "runtimeWorkspaceRoots": [cwd], "instructionSources": [],
            "approvalPolicy": self.approval_policy, "approvalsReviewer": "user", "sandbox": self.sandbox.policy(),
            "activePermissionProfile": null, "reasoningEffort": null, "multiAgentMode": "explicitRequestOnly",
        })
    }

    /// The reply to `thread/resume`.
    pub fn resumed(&self, thread: Value) -> Value {
        let mut reply = self.opened(thread);
        let settings = json!({"model": self.model, "reasoning_effort": null, "developer_instructions": null});
        let cursor = json!(self.turns.last().map(|turn| &turn.id));
        reply["collaborationMode"] = json!({"mode": "default", "settings": settings});
        reply["initialTurnsPage"] = Value::Null;
        reply["turnsBackwardsCursor"] = cursor.clone();
        reply["itemsBackwardsCursor"] = cursor;
        reply
    }
}
