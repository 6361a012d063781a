use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A coding agent's protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Provider {
    /// Claude Code's stream-json.
    #[default]
    Claude,
    /// Codex's app-server.
    Codex,
    /// OpenCode 2's HTTP server.
    Opencode,
    /// The Agent Client Protocol.
    Acp,
}

impl Provider {
    /// Every provider.
    pub const ALL: &[Self] = &[Self::Claude, Self::Codex, Self::Opencode, Self::Acp];

    /// Whether a host may serve several threads from one of its processes.
    pub fn shares_its_process(self) -> bool {
        self != Self::Claude
    }

    /// The name used on the command line, in files, and for the link that makes the binary this provider.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Acp => "acp",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = || Self::ALL.iter().copied();
        known()
            .find(|provider| provider.name() == name)
            .ok_or_else(|| crate::yaml::unknown("provider", name, known().map(Self::name)))
    }
}
