//! The names that a fork changes. Rows, scripts and our own tools keep T3's, which are the default.

use std::{collections::BTreeMap, path::PathBuf};

use super::settings::STATE_FOLDERS;

#[derive(Clone, Debug, PartialEq)]
pub struct ProductNames {
    /// The key of the home in the bootstrap.
    pub home_key: String,
    /// The path at which a server describes itself.
    pub environment_path: String,
    /// The type of the token that it is started with.
    pub token_type: String,
    pub protocol_header: String,
    /// The variables that turn telemetry and tracing off, each with its value.
    pub switches: BTreeMap<String, &'static str>,
    /// Where in its home it may keep its settings and its database, the likeliest first.
    pub state_folders: Vec<PathBuf>,
    pub secrets_folders: Vec<PathBuf>,
    /// Its own providers. Any that is left on would be probed, which starts whatever has its name on PATH.
    pub providers: Vec<String>,
    /// Whether it starts no ACP agent of the user's choice, so that the fake must stand in for Grok's, which speaks ACP.
    pub has_acp_as_grok: bool,
    /// Its name for each of T3's MCP tools that it has renamed.
    pub tools: BTreeMap<String, String>,
}

impl ProductNames {
    pub const TELEMETRY: &str = "_TELEMETRY_ENABLED";
    /// How the name of each switch ends. A trace of every query costs the server time, and a kept home tens of megabytes.
    pub const SWITCHES: [(&str, &str); 2] = [(Self::TELEMETRY, "false"), ("_TRACE_MIN_LEVEL", "None")];
}

impl Default for ProductNames {
    fn default() -> Self {
        let providers =
            ["codex", "claudeAgent", "cursor", "grok", "opencode", "antigravity", "fx", "kiro", "muse", "pi"];
        Self {
            home_key: "t3Home".into(),
            environment_path: "/.well-known/t3/environment".into(),
            token_type: "urn:t3:params:oauth:token-type:environment-bootstrap".into(),
            protocol_header: "x-t3-orchestration-protocol".into(),
            switches: Self::SWITCHES.map(|(end, value)| (format!("T3CODE{end}"), value)).into(),
            state_folders: STATE_FOLDERS.map(PathBuf::from).into(),
            secrets_folders: STATE_FOLDERS.map(|state| PathBuf::from(state).join("secrets")).into(),
            providers: providers.map(str::to_owned).into(),
            has_acp_as_grok: false,
            tools: BTreeMap::new(),
        }
    }
}
