//! The operations that move a conversation: to a fork and back, to another provider, or to an earlier point.

use contracts::{Provider, t3::model::ThreadId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Arguments, Kind, Name, Traits, from_text, is_default};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    /// The thread to fork.
    pub thread: String,
    /// The last run to take along. The default is the last that has ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<String>,
    /// A new name for the fork.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

impl Arguments for Fork {
    fn names(&mut self) -> Vec<Name<'_>> {
        let used = [Name::Thread(&mut self.thread)].into_iter().chain(self.at.iter_mut().map(Name::Run));
        used.chain([Name::MayGive(&mut self.name, Kind::Fork)]).collect()
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Forked {
    pub name: String,
    pub thread_id: ThreadId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeBack {
    /// The fork.
    pub thread: String,
    /// The thread that it came from.
    pub into: String,
}

impl Arguments for MergeBack {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Thread(&mut self.thread), Name::Thread(&mut self.into)]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// The thread's name or id.
    pub thread: String,
    /// The fake. With no `model` either, it is Codex for a thread on Claude, and Claude for any other.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<Provider>,
    /// T3's slug for the model.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
}

from_text!(Switch.thread);

impl Arguments for Switch {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Thread(&mut self.thread)]
    }

    fn traits(&self) -> Traits<'_> {
        let providers = match (self.provider, &self.model) {
            (None, None) => vec![Provider::Claude, Provider::Codex],
            (provider, _) => Vec::from_iter(provider),
        };
        Traits { providers, ..Traits::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// The thread's name or id.
    pub thread: String,
    /// The last run to keep. The default is none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: Option<String>,
}

from_text!(Rollback.thread);

impl Arguments for Rollback {
    fn names(&mut self) -> Vec<Name<'_>> {
        [Name::Thread(&mut self.thread)].into_iter().chain(self.to.iter_mut().map(Name::Run)).collect()
    }
}
