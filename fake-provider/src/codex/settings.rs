//! What the host has chosen for a thread's turns.

use contracts::{Provider, t3};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::params::{ApprovalPolicy, Changes, Collaboration, Mode, Sandbox};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub model: String,
    pub approval_policy: ApprovalPolicy,
    pub sandbox: Sandbox,
    #[serde(default)]
    pub mode: Mode,
    #[serde(default)]
    pub effort: Option<String>,
    #[serde(default)]
    instructions: Option<String>,
    /// The permission profile that chose the sandbox, if one did.
    #[serde(default)]
    profile: Option<String>,
    /// Who approves, if the host has said.
    #[serde(default)]
    reviewer: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: t3::model_slug(Provider::Codex).to_owned(),
            approval_policy: ApprovalPolicy::default(),
            sandbox: Sandbox::default(),
            mode: Mode::default(),
            effort: None,
            instructions: None,
            profile: None,
            reviewer: None,
        }
    }
}

impl Settings {
    pub fn apply(&mut self, changes: Changes) -> Result<(), String> {
        if let Some(sandbox) = changes.chosen_sandbox()? {
            (self.sandbox, self.profile) = (sandbox, changes.permissions);
        }
        self.reviewer = changes.approvals_reviewer.filter(|it| it != self.reviewer()).or(self.reviewer.take());
        self.effort = changes.effort.or(self.effort.take());
        if let Some(model) = changes.model {
            self.model = model;
        }
        if let Some(policy) = changes.approval_policy {
            self.approval_policy = policy;
        }
        if let Some(Collaboration { mode, settings }) = changes.collaboration_mode {
            (self.mode, self.model) = (mode, settings.model);
            (self.effort, self.instructions) = (settings.reasoning_effort, settings.developer_instructions);
        }
        Ok(())
    }

    /// Whether an edit, or else a command, needs approval.
    pub fn asks(&self, for_an_edit: bool) -> bool {
        self.approval_policy == ApprovalPolicy::Untrusted || for_an_edit && self.sandbox == Sandbox::ReadOnly
    }

    pub fn reviewer(&self) -> &str {
        self.reviewer.as_deref().unwrap_or("user")
    }

    pub fn profile(&self) -> Value {
        json!(self.profile.as_ref().map(|id| json!({"id": id, "extends": null})))
    }

    pub fn collaboration(&self) -> Value {
        json!({"mode": self.mode, "settings": {"model": self.model, "reasoning_effort": self.effort,
                                               "developer_instructions": self.instructions}})
    }
}
