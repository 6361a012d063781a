//! The operations that pass anything on to T3, as its own client could.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Arguments, Kind, Name, Problem, Traits, check_refused, is_default};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnyCommand {
    /// The thread for its `threadId`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread: Option<String>,
    /// Such as `thread.archive`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its other fields. Any text may be a `$name`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Map<String, Value>,
    /// T3 must refuse it, with these words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: Option<String>,
}

impl Arguments for AnyCommand {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.thread.iter_mut().map(Name::Thread).chain(Name::in_fields(&mut self.with)).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        if self.with.contains_key("type") {
            return Err(Problem::new("", "a command's `type` goes beside `with`, not in it"));
        }
        check_refused(self.refused.as_deref())
    }

    fn traits(&self) -> Traits<'_> {
        Traits { prompts: self.with.values().filter_map(Value::as_str).collect(), ..Traits::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnyRpc {
    /// Such as `orchestration.getTurnDiff`.
    pub method: String,
    /// Its payload. Any text may be a `$name`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Map<String, Value>,
    /// For a stream that never ends: how many items to take. A stream's result is a list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub items: Option<NonZeroUsize>,
    /// T3 must refuse it, with these words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: Option<String>,
    /// A new name for the result.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

impl Arguments for AnyRpc {
    fn names(&mut self) -> Vec<Name<'_>> {
        let given = self.name.iter().map(|name| Name::Gives(name, Kind::Value));
        Name::in_fields(&mut self.with).chain(given).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        if self.refused.is_some() && self.name.is_some() {
            return Err(Problem::new("", "a call that is refused has no result to name"));
        }
        check_refused(self.refused.as_deref())
    }
}

/// T3's answer, or the refusal that was wanted.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Outcome {
    pub result: Value,
    pub refusal: Option<String>,
}
