//! A thread's settings and turns: what is stored, and how a host is shown it.

use std::path::{Path, PathBuf};

use contracts::{time, work::Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    VERSION,
    params::ListTurns,
    settings::Settings,
    turn::{Turn, TurnStatus, seconds},
};
use crate::host::Store;

const MODEL_PROVIDER: &str = "openai";
const NOMINAL_REPLY: Usage = Usage { input: 10, output: 5 };

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub id: String,
    pub forked_from: Option<String>,
    /// The name of the client that started it.
    originator: String,
    pub ephemeral: bool,
    pub created_at: u64,
    #[serde(default)]
    pub is_from_exec: bool,
    pub cwd: PathBuf,
    #[serde(flatten)]
    pub settings: Settings,
    /// How often the model has replied with the nominal number of tokens.
    replies: u64,
    /// The input and output tokens of the replies whose script gave a number.
    #[serde(default)]
    scripted_tokens: (u64, u64),
    #[serde(default)]
    last_scripted: Option<Usage>,
    #[serde(default)]
    pub parent: Option<String>,
    #[serde(default)]
    pub name: Option<String>,
    #[serde(default)]
    pub goal: Option<Value>,
    #[serde(default)]
    pub archived: bool,
    /// The first turn that left something to read. The fake never hears that it was read.
    pub first_unread: Option<String>,
    pub turns: Vec<Turn>,
}

impl History {
    pub fn new(originator: &str, cwd: &Path) -> Self {
        Self {
            id: crate::uuid(),
            forked_from: None,
            originator: originator.to_owned(),
            ephemeral: false,
            created_at: time::now_ms(),
            is_from_exec: false,
            cwd: cwd.to_owned(),
            settings: Settings::default(),
            replies: 0,
            scripted_tokens: (0, 0),
            last_scripted: None,
            parent: None,
            name: None,
            goal: None,
            archived: false,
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

    /// The thread of a subagent of this one.
    pub fn child(&self) -> Self {
        let (settings, parent) = (self.settings.clone(), Some(self.id.clone()));
        Self { settings, parent, ephemeral: self.ephemeral, ..Self::new(&self.originator, &self.cwd) }
    }

    pub fn count_reply(&mut self, scripted: Option<Usage>) {
        self.last_scripted = scripted;
        match scripted {
            Some(Usage { input, output }) => {
                self.scripted_tokens.0 += u64::from(input);
                self.scripted_tokens.1 += u64::from(output);
            }
            None => self.replies += 1,
        }
    }

    pub fn token_usage(&self) -> Value {
        let count = |input: u64, output: u64| {
            json!({"totalTokens": input + output, "inputTokens": input, "cachedInputTokens": 0,
                "cacheWriteInputTokens": 0, "outputTokens": output, "reasoningOutputTokens": 0})
        };
        let last = self.last_scripted.unwrap_or(NOMINAL_REPLY);
        let total = |nominal: u32, scripted| u64::from(nominal) * self.replies + scripted;
        let (input, output) = self.scripted_tokens;
        json!({"total": count(total(NOMINAL_REPLY.input, input), total(NOMINAL_REPLY.output, output)),
               "last": count(last.input.into(), last.output.into()), "modelContextWindow": 258_400})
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
        let data: Value = turns.iter().take(limit).map(|turn| turn.listed(query.items_view.as_deref())).collect();
        Ok(json!({"data": data, "nextCursor": cursor(limit), "backwardsCursor": cursor(0)}))
    }

    pub fn preview(&self) -> &str {
        let first_item = self.turns.first().and_then(|turn| turn.items.first());
        first_item.and_then(|item| item["content"][0]["text"].as_str()).unwrap_or_default()
    }

    pub fn updated_ms(&self) -> u64 {
        self.turns.last().and_then(|turn| turn.completed_ms.or(turn.started_ms)).unwrap_or(self.created_at)
    }

    pub fn source(&self) -> &'static str {
        if self.is_from_exec { "exec" } else { "vscode" }
    }

    pub fn read_state(&self) -> Value {
        let first = self.first_unread.as_ref().map(|turn| json!({"type": "turn", "turnId": turn}));
        json!({"firstUnread": first, "revision": crate::uuid()})
    }

    pub fn view(&self, store: &Store, status: Value, with_turns: bool) -> Value {
        let cwd = self.cwd.to_string_lossy();
        let (preview, updated) = (self.preview(), seconds(self.updated_ms()));
        let path = (!self.ephemeral).then(|| store.path(&self.id).to_string_lossy().into_owned());
        let turns: Value = self.turns.iter().filter(|_| with_turns).map(Turn::full).collect();
        let is_loaded = status["type"] != "notLoaded";
        let if_loaded = |value: Value| is_loaded.then_some(value);
        json!({
            "id": self.id, "environments": if_loaded(json!([{"environmentId": "local", "cwd": cwd,
            "runtimeWorkspaceRoots": [cwd]}])),
            "extra": null, "sessionId": self.id, "forkedFromId": self.forked_from, "attachedToThreadId": null,
            "parentThreadId": self.parent, "preview": preview, "ephemeral": self.ephemeral, "section": null,
            "sectionEnteredAt": null, "projectId": null, "historyMode": "paginated", "modelProvider": MODEL_PROVIDER,
            "model": self.settings.model, "reasoningEffort": self.settings.effort,
            "createdAt": seconds(self.created_at), "updatedAt": updated,
            "recencyAt": updated, "status": status, "path": path, "cwd": cwd, "cliVersion": VERSION,
            "originator": self.originator, "source": self.source(), "canAcceptDirectInput": if_loaded(json!(true)),
            "threadSource": null,
            "agentNickname": null, "agentRole": null, "gitInfo": null, "name": self.name, "daybreakEnabled": null,
            "daybreakProgramPropagationEnrolled": if_loaded(json!(false)), "turns": turns,
        })
    }

    /// The reply to `thread/start` and `thread/fork`, given the thread's view.
    pub fn opened(&self, thread: Value) -> Value {
        let cwd = self.cwd.to_string_lossy();
        json!({
            "thread": thread, "model": self.settings.model, "modelProvider": MODEL_PROVIDER, "serviceTier": null,
            "disabledPluginIds": [], "cwd": cwd, "runtimeWorkspaceRoots": [cwd], "instructionSources": [],
            "approvalPolicy": self.settings.approval_policy, "approvalsReviewer": self.settings.reviewer(),
            "sandbox": self.settings.sandbox.policy(),
            "activePermissionProfile": self.settings.profile(), "reasoningEffort": self.settings.effort,
            "multiAgentMode": "explicitRequestOnly",
        })
    }

    /// The parameters of `thread/settings/updated`.
    pub fn settings_view(&self) -> Value {
        let (cwd, settings) = (self.cwd.to_string_lossy(), &self.settings);
        json!({"threadSettings": {
            "disabledPluginIds": [], "cwd": cwd, "environments": [{"environmentId": "local", "cwd": cwd,
            "runtimeWorkspaceRoots": [cwd]}],
            "approvalPolicy": settings.approval_policy, "approvalsReviewer": settings.reviewer(),
            "sandboxPolicy": settings.sandbox.policy(),
            "activePermissionProfile": settings.profile(), "model": settings.model, "modelProvider": MODEL_PROVIDER,
            "serviceTier": null,
            "effort": settings.effort, "summary": null, "collaborationMode": settings.collaboration(),
            "multiAgentMode": "explicitRequestOnly", "personality": null,
        }})
    }

    /// The reply to `thread/resume`.
    pub fn resumed(&self, thread: Value) -> Value {
        let mut reply = self.opened(thread);
        reply["collaborationMode"] = self.settings.collaboration();
        self.with_cursors(reply)
    }

    /// A reply with the cursors from which a host pages back through the turns and the items.
    pub fn with_cursors(&self, mut reply: Value) -> Value {
        reply["turnsBackwardsCursor"] = json!(self.turns.last().map(|turn| &turn.id));
        reply["itemsBackwardsCursor"] = json!(self.turns.iter().rev().find_map(|turn| Some(&turn.items.last()?["id"])));
        reply
    }
}
