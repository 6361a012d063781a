//! A fork's names for T3's tools. Scripts and the journal have T3's, and the host gets its own.

use std::{collections::BTreeMap, sync::LazyLock};

use contracts::{script::Call, t3::TOOLS_VAR};

static RENAMED: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    std::env::var(TOOLS_VAR).ok().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
});

pub fn for_host(call: &Call) -> Call {
    Call { tool: RENAMED.get(&call.tool).unwrap_or(&call.tool).clone(), ..call.clone() }
}

pub fn for_script(tool: &str) -> String {
    RENAMED.iter().find(|(_, own)| *own == tool).map_or(tool, |(usual, _)| usual).to_owned()
}
