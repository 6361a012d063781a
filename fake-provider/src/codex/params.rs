//! The parameters of the host's requests, as far as the fake needs them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::surface::lacks;

pub fn parse<'a, T: Deserialize<'a>>(params: &'a Value) -> Result<T, String> {
    T::deserialize(params).map_err(|error| format!("Invalid request: {error}"))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub client_info: ClientInfo,
    pub capabilities: Option<Capabilities>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub opt_out_notification_methods: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct ClientInfo {
    pub name: String,
    pub version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub thread_id: String,
}

/// `thread/start`, `thread/resume` and `thread/fork`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Open {
    #[serde(flatten)]
    pub changes: Changes,
    pub config: Option<Map<String, Value>>,
    pub ephemeral: Option<bool>,
    #[serde(default)]
    pub exclude_turns: bool,
    /// The last turn that a fork keeps.
    pub last_turn_id: Option<String>,
    /// The first that it does not.
    pub before_turn_id: Option<String>,
    pub initial_turns_page: Option<ListTurns>,
}

/// Settings that hold for the thread from this request on.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub approval_policy: Option<ApprovalPolicy>,
    pub sandbox: Option<Sandbox>,
    pub sandbox_policy: Option<SandboxPolicy>,
    /// The id of a permission profile.
    pub permissions: Option<String>,
    pub approvals_reviewer: Option<String>,
    pub effort: Option<String>,
    pub collaboration_mode: Option<Collaboration>,
}

/// The permission profiles that Codex brings.
pub const PROFILES: [(&str, Sandbox); 3] = [
    (":read-only", Sandbox::ReadOnly),
    (":workspace", Sandbox::WorkspaceWrite),
    (":danger-full-access", Sandbox::DangerFullAccess),
];

impl Changes {
    /// The sandbox that they choose, in whichever way.
    pub fn chosen_sandbox(&self) -> Result<Option<Sandbox>, String> {
        let own = self.sandbox_policy.map(Sandbox::from).or(self.sandbox);
        let Some(id) = &self.permissions else { return Ok(own) };
        match PROFILES.iter().find(|(known, _)| known == id) {
            _ if own.is_some() => Err("`permissions` cannot be combined with `sandbox`".into()),
            Some((_, sandbox)) => Ok(Some(*sandbox)),
            None => Err(lacks(format_args!("the permission profile `{id}`"))),
        }
    }
}

#[derive(Deserialize)]
pub struct Collaboration {
    pub mode: Mode,
    pub settings: ModeSettings,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Default,
    Plan,
}

#[derive(Deserialize)]
pub struct ModeSettings {
    pub model: String,
    pub reasoning_effort: Option<String>,
    pub developer_instructions: Option<String>,
}

/// A sandbox as `turn/start` names it.
#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SandboxPolicy {
    ReadOnly,
    WorkspaceWrite,
    #[serde(alias = "externalSandbox")]
    DangerFullAccess,
}

impl From<SandboxPolicy> for Sandbox {
    fn from(policy: SandboxPolicy) -> Self {
        match policy {
            SandboxPolicy::ReadOnly => Self::ReadOnly,
            SandboxPolicy::WorkspaceWrite => Self::WorkspaceWrite,
            SandboxPolicy::DangerFullAccess => Self::DangerFullAccess,
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalPolicy {
    /// The only one under which Codex asks although the model did not request it.
    Untrusted,
    #[default]
    #[serde(alias = "on-failure")]
    OnRequest,
    Never,
    Granular(Map<String, Value>),
}

/// It decides whether an edit needs approval. The fake confines no command.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sandbox {
    #[default]
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

impl Sandbox {
    pub fn policy(self) -> Value {
        match self {
            Self::ReadOnly => json!({"type": "readOnly", "networkAccess": false}),
            Self::WorkspaceWrite => json!({"type": "workspaceWrite", "writableRoots": [], "networkAccess": false,
                "excludeTmpdirEnvVar": false, "excludeSlashTmp": false}),
            Self::DangerFullAccess => json!({"type": "dangerFullAccess"}),
        }
    }
}

/// The user's message in `turn/start` and `turn/steer`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserMessage {
    pub input: Vec<Map<String, Value>>,
    pub client_user_message_id: Option<String>,
    /// What the replies of the turn that it starts must conform to.
    pub output_schema: Option<Value>,
}

impl UserMessage {
    pub fn text(&self) -> String {
        self.input.iter().filter_map(|part| part.get("text")?.as_str()).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Steer {
    pub expected_turn_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Interrupt {
    pub turn_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Read {
    #[serde(default)]
    pub include_turns: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListTurns {
    /// The id of the first turn of the page.
    pub cursor: Option<String>,
    pub limit: Option<usize>,
    pub sort_direction: Option<String>,
    pub items_view: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revert {
    pub before_turn_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terminate {
    pub process_id: String,
}

#[derive(Deserialize)]
pub struct Folders {
    #[serde(default)]
    pub cwds: Vec<String>,
}

#[derive(Deserialize)]
pub struct Inject {
    pub items: Vec<Map<String, Value>>,
}

#[derive(Deserialize)]
pub struct Name {
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetGoal {
    pub objective: Option<String>,
    pub status: Option<String>,
    #[serde(default, deserialize_with = "contracts::present")]
    pub token_budget: Option<Option<u64>>,
}
