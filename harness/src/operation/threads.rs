//! The operations on whole threads and on the server.

use contracts::{
    Provider,
    t3::model::{RunId, ThreadId},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Arguments, Kind, Name, Needs, Problem, Traits, from_text, is_default};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// A new name for the thread. It also names the thread's first run.
    pub name: String,
    /// The fake to run it on. The default is the one chosen with `--provider`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: Option<Provider>,
    /// The fakes that will do, best first. It runs on the `--provider` if that is one of them, else on the first that
    /// the target hosts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub providers: Vec<Provider>,
    /// The user's first message. A script in it is played when the turn is finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    /// Make the thread ask before it runs a command. The default is full access.
    #[serde(default, skip_serializing_if = "is_default")]
    pub supervised: bool,
    /// Start it in plan mode.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plan: bool,
    /// Give it a new git worktree, from `main`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub worktree: bool,
    /// A project that a step has added. The default is the row's own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub project: Option<String>,
    /// More of `launchThread`'s fields, such as `runtimeMode`. They are merged into the usual ones.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Map<String, Value>,
}

from_text!(Start.name);

impl Arguments for Start {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.project.iter().map(|name| Name::Value(name)).chain([Name::Gives(&self.name, Kind::Thread)]).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        match ["projectId", "initialMessage"].into_iter().find(|field| self.options.contains_key(*field)) {
            Some(field) => Err(Problem::new(field, format!("`{field}` is no option: give `project` or `prompt`"))),
            None => Ok(()),
        }
    }

    fn traits(&self) -> Traits<'_> {
        Traits {
            prompts: self.prompt.as_deref().into_iter().collect(),
            providers: self.provider.into_iter().chain(self.providers.clone()).collect(),
            // A request that it leaves open can hold up every thread of its process.
            needs: if self.supervised || self.plan || !self.options.is_empty() {
                Needs::Provider
            } else {
                Needs::Nothing
            },
            ..Traits::default()
        }
    }
}

/// A thread whose first turn is held.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    pub thread_id: ThreadId,
    pub run_id: RunId,
    pub provider: Provider,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Adopt {
    /// Its id, or a `$name`. The default is the oldest thread with a run and no name.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub id: Option<Value>,
    /// A new name for it and its first run.
    #[serde(rename = "as")]
    pub name: String,
}

impl Arguments for Adopt {
    fn names(&mut self) -> Vec<Name<'_>> {
        self.id.iter_mut().flat_map(Name::in_json).chain([Name::Gives(&self.name, Kind::Thread)]).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        self.id.iter().all(Value::is_string).then_some(()).ok_or_else(|| Problem::new("id", "an `id` is a text"))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnThread {
    /// The thread's name or id.
    pub thread: String,
}

from_text!(OnThread.thread);

impl Arguments for OnThread {
    fn names(&mut self) -> Vec<Name<'_>> {
        vec![Name::Thread(&mut self.thread)]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wake {
    /// The thread that is to be woken.
    pub thread: String,
    /// The child whose end it must report. Any other wake is passed over.
    #[serde(default, rename = "for", skip_serializing_if = "is_default")]
    pub child: Option<String>,
    /// A new name for the run.
    #[serde(default, rename = "as", skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

from_text!(Wake.thread);

impl Arguments for Wake {
    fn names(&mut self) -> Vec<Name<'_>> {
        let threads = [&mut self.thread].into_iter().chain(&mut self.child).map(Name::Thread);
        threads.chain([Name::MayGive(&mut self.name, Kind::Run)]).collect()
    }
}

/// A run that the target started by itself.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Woken {
    pub name: String,
    pub run_id: RunId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    /// How to stop the server. The default is SIGTERM, which becomes SIGKILL after 15 s.
    #[serde(default)]
    pub signal: Stopping,
    /// Hand the home from the older build, which `--from` names, to the target.
    #[serde(default, skip_serializing_if = "is_default")]
    pub upgrade: bool,
}

/// How to stop the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Stopping {
    /// An orderly stop, as for an update.
    #[default]
    Sigterm,
    /// A crash.
    Sigkill,
}

impl Arguments for Restart {
    fn names(&mut self) -> Vec<Name<'_>> {
        Vec::new()
    }

    fn traits(&self) -> Traits<'_> {
        Traits { needs: Needs::Server, ..Traits::default() }
    }
}

/// The server is up again.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Restarted {
    /// Whether it had not exited 15 s after SIGTERM, and was killed.
    pub escalated: bool,
}
