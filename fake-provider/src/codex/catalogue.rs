//! What Codex says about itself: the replies to a host's probes.

use std::env;

use contracts::{Provider, t3};
use serde_json::{Value, json};

use super::{
    VERSION, config,
    params::{ClientInfo, PROFILES},
};

/// Codex keeps its own from one process to the next. All fakes share one.
const INSTALLATION: &str = "3d5e7a10-6c0d-4e8b-9a41-0f2b7c5d1e66";

pub fn initialized(ClientInfo { name, version }: &ClientInfo) -> Value {
    let (os, arch) = (env::consts::OS, env::consts::ARCH);
    let home = config::home();
    json!({
        // Hosts read the release from after the first slash.
        "userAgent": format!("{name}/{VERSION} ({os}; {arch}) understudy ({name}; {version})"),
        "codexHome": home.to_string_lossy(), "platformFamily": env::consts::FAMILY, "platformOs": os,
    })
}

pub fn remote_control() -> Value {
    json!({"status": "disabled", "serverName": "understudy", "installationId": INSTALLATION, "environmentId": null})
}

pub fn account() -> Value {
    json!({"account": {"type": "apiKey"}, "userId": null, "requiresOpenaiAuth": false, "workspaceRouting": null})
}

pub fn rate_limits(percent_used: Option<u8>) -> Value {
    let window =
        |used| json!({"usedPercent": used, "windowDurationMins": 300, "resetsAt": crate::engine::limit_resets_at()});
    json!({"rateLimits": {
        "limitId": "codex", "limitName": null, "normalModelSlug": null, "primary": percent_used.map(window),
        "secondary": null,
        "credits": null, "individualLimit": null, "spendControlReached": null, "planType": null,
        "rateLimitReachedType": null,
    }})
}

pub fn skills(folders: &[String]) -> Value {
    json!({"data": folders.iter().map(|cwd| json!({"cwd": cwd, "skills": [], "errors": []})).collect::<Value>()})
}

pub fn models() -> Value {
    let slug = t3::model_slug(Provider::Codex);
    let efforts = ["low", "medium", "high", "xhigh"]
        .map(|effort| json!({"reasoningEffort": effort, "description": "A script plays the same at any effort"}));
    let model = json!({
        "id": slug, "model": slug, "upgrade": null, "upgradeInfo": null, "availabilityNux": null,
        "displayName": slug.to_uppercase(), "description": "Plays understudy scripts.", "modelSpecialty": null,
        "hidden": false, "supportedReasoningEfforts": efforts, "defaultReasoningEffort": "medium",
        "inputModalities": ["text", "image"], "supportsPersonality": false, "multiAgentVersion": null,
        "additionalSpeedTiers": [], "serviceTiers": [], "defaultServiceTier": null, "availableAccessPrograms": null,
        "isDefault": true,
    });
    json!({"data": [model], "nextCursor": null})
}

fn whole(data: Value) -> Value {
    json!({"data": data, "nextCursor": null})
}

pub fn permission_profiles() -> Value {
    whole(PROFILES.iter().map(|(id, _)| json!({"id": id, "description": null, "allowed": true})).collect())
}

pub fn collaboration_modes() -> Value {
    json!({"data": [{"name": "Plan", "mode": "plan", "model": null, "reasoning_effort": "medium"},
                    {"name": "Default", "mode": "default", "model": null, "reasoning_effort": null}]})
}

pub fn hooks(folders: &[String]) -> Value {
    json!({"data": folders.iter().map(|cwd| json!({"cwd": cwd, "hooks": [], "warnings": [], "errors": []})).collect::<Value>()})
}

pub fn features() -> Value {
    whole(json!([]))
}

/// A server is connected at its first call, so its tools are not known.
pub fn mcp_servers(names: impl Iterator<Item = String>) -> Value {
    let status =
        |name| json!({"name": name, "authStatus": "unknown", "tools": {}, "resources": [], "resourceTemplates": []});
    whole(names.map(status).collect())
}
