//! What can be observed and expected. `check` has the function behind each field.

use std::borrow::Cow;

use contracts::{
    Provider,
    t3::model::{Delivery, RunStatus, ThreadId},
    time::Period,
    work::InnerPath,
    yaml,
};
use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{About, Arguments, Invariant, Name, OfPage, Problem, values};
use crate::{
    driver::vocabulary::{Word, misspelling},
    expression::Expression,
    verdict::{Check, Verdict},
};

/// Declares the checks. The outer `Option` of each is whether it is made, and the inner one is null.
macro_rules! checks {
    (run { $($(#[$run_doc:meta])* $run:ident: $run_type:ty,)* } thread { $($(#[$doc:meta])* $thread:ident: $type:ty,)* }) => {
        /// What a run or a thread must show. Each field from `delivery` on is a check, and null is a value like any
        /// other. In texts, `<shell>` is a shell's id.
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Expect {
            /// The run or message to observe, by name. Its thread is observed with it.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub run: Option<String>,
            /// Or the thread alone.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub thread: Option<String>,
            /// Or a named result, for `value`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub result: Option<String>,
            /// Or the page: words that its text must have, or `true` for a `value` over its `text`, `tree` and `path`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub page: Option<OfPage>,
            /// Its tab, if not the last opened.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub tab: Option<String>,
            /// A CEL expression over the thread's projection, `shell`, `stream`, `events`, `inputs`, `requests` and
            /// `journal`, or over the result's fields. `show` prints them.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub value: Option<Expression>,
            /// A file of the thread's folder. Its text, or null, is what `is` is held against, and `file` in `value`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub file: Option<InnerPath>,
            /// What `value` or `file` must be. For `value` the default is true.
            #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "contracts::present")]
            pub is: Option<Value>,
            /// Or check, by itself, that all the threads keep this invariant.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub invariant: Option<Invariant>,
            /// A word for this moment. It goes before the name of each value, as in `restarted.shells`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub at: Option<String>,
            /// The checks must hold from now until this long has passed. `within` excuses nothing in that time.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub quiet: Option<Period>,
            /// Observe again until every check passes, for at most this long. For what a target does in its own time.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub within: Option<Period>,
            /// Values to keep as evidence and not judge: any of the fields below, and `processes`.
            #[serde(skip_serializing_if = "Vec::is_empty")]
            pub record: Vec<String>,
            $(
                $(#[$run_doc])*
                #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "contracts::present")]
                pub $run: Option<Option<$run_type>>,
            )*
            $(
                $(#[$doc])*
                #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "contracts::present")]
                pub $thread: Option<Option<$type>>,
            )*
        }

        pub const RUN_CHECKS: &[&str] = &[$(stringify!($run)),*];
        pub const THREAD_CHECKS: &[&str] = &[$(stringify!($thread)),*];

        impl Expect {
            /// Each check that it makes, and the value that it wants.
            pub fn expected(&self) -> Vec<(&'static str, Value)> {
                let run = [$(self.$run.as_ref().map(|value| (stringify!($run), json!(value)))),*];
                let thread = [$(self.$thread.as_ref().map(|value| (stringify!($thread), json!(value)))),*];
                run.into_iter().chain(thread).flatten().collect()
            }
        }
    };
}

checks! {
    run {
        /// Run: how its message was delivered.
        delivery: Delivery,
        /// Run: what it did to the work clock. This also checks that the database and both streams agree on the anchor.
        clock: Clock,
        /// Run: the thread stored as its message's sender, or null for none.
        sender: String,
        /// Run: its status.
        status: RunStatus,
        /// Run: whether a steer or a restart changed its anchor.
        anchor: Anchor,
        /// Run: each attempt, as `reason: status`.
        attempts: Vec<String>,
        /// Run: how many times the provider received its message.
        received: usize,
        /// Run: a regular expression, sought in the whole text in which the provider last received it.
        prompt: String,
        /// Run: the run that it continues after a server restart.
        continues: String,
    }
    thread {
        /// Thread: the status of each run, oldest first.
        statuses: Vec<RunStatus>,
        /// Thread: whether any run has left the queue and not ended.
        active: bool,
        /// Thread: the status of its provider thread, such as `idle`.
        provider_status: String,
        /// Thread: each of `pendingBackgroundTasks`, as `label (id <shell>)`.
        background: Vec<String>,
        /// Thread: the `kind` of each of those.
        background_kinds: Vec<String>,
        /// Thread: each entry of its `run.background-work-cancelled` events, as `kind: label`.
        cancelled_work: Vec<String>,
        /// Thread: each provider process that has had one of its turns, oldest first.
        providers: Vec<Liveness>,
        /// Thread: how many of those are alive, not counting the newest.
        leaked: usize,
        /// Thread: each shell that it has started.
        shells: Vec<Liveness>,
        /// Thread: the parent of its newest living shell.
        shell_parent: Parent,
        /// Thread: how many children the target lists under it.
        children: usize,
        /// Thread: how many requests wait for the user.
        open_requests: usize,
        /// Thread: a regular expression, sought in the first 200 characters of its last stored reply.
        reply: String,
        /// Thread: that reply's length in bytes.
        reply_bytes: usize,
    }
}

/// A value that can be recorded, but is too changeable to judge.
pub const PROCESSES: &str = "processes";

/// What a message did to the time that T3 shows a thread as having worked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Clock {
    /// The run has no `workStartedAt`.
    Reset,
    /// Its `workStartedAt` is the anchor of the run that started last before it.
    Continued,
    /// The message joined a run, and made none.
    SameRun,
    /// None of those.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    Kept,
    Moved,
}

/// Whether a process exists. A zombie is gone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Liveness {
    Alive,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Parent {
    Provider,
    Other,
}

impl Arguments for Expect {
    fn names(&mut self) -> Vec<Name<'_>> {
        let runs = self.run.iter_mut().chain(self.continues.iter_mut().flatten()).map(Name::Run);
        let threads = self.sender.iter_mut().flatten().map(Name::Thread);
        let values = values::used(&mut self.thread, &self.result, self.value.as_ref());
        runs.chain(values).chain(threads).chain(self.is.iter_mut().flat_map(Name::in_json)).collect()
    }

    fn check(&self) -> Result<(), Problem> {
        if self.invariant.is_some() {
            let Self { at, quiet, within, invariant, .. } = self.clone();
            let is_alone = json!(self) == json!(Self { at, quiet, within, invariant, ..Self::default() });
            let message = "an `invariant` is about all the threads, and takes only `at`, `quiet` and `within`";
            return if is_alone { Ok(()) } else { Err(Problem::new("", message)) };
        }
        self.about()?;
        let known = || RUN_CHECKS.iter().chain(THREAD_CHECKS).copied().chain([PROCESSES]);
        if let Some(name) = self.record.iter().find(|name| known().all(|known| known != *name)) {
            return Err(Problem::new(name, yaml::unknown("value", name, known())));
        }
        let read = self.reads();
        let misfit = match (&self.value, &self.file, &self.is) {
            (None, None, Some(_)) => Some("`is` needs a `value` or a `file`"),
            (None, Some(_), None) => Some("`file` needs `is`, or a `value` that reads `file`"),
            (Some(value), Some(_), _) if value.variables().all(|name| name != "file") => {
                Some("the `value` beside `file` must read `file`")
            }
            _ if self.page.is_none() && self.tab.is_some() => Some("`tab` goes with `page`"),
            (_, file, _) if self.page.is_some() && (file.is_some() || !read.is_empty()) => {
                Some("a `page` is checked by its words, or with `value`")
            }
            _ if let Some(OfPage::Has(words)) = &self.page => {
                words.trim().is_empty().then_some("any page has the empty text")
            }
            _ if self.page == Some(OfPage::Itself(false)) => Some("`page` takes words, or `true`"),
            (None, None, None) if read.is_empty() => Some("this `expect` checks nothing and records nothing"),
            (_, file, _) if self.result.is_some() && (file.is_some() || !read.is_empty()) => {
                Some("a `result` is checked with `value` alone")
            }
            _ => None,
        };
        misfit.map_or(Ok(()), |message| Err(Problem::new("", message)))?;
        if let (Some(name), None) = (read.iter().find(|name| RUN_CHECKS.contains(name)), &self.run) {
            return Err(Problem::new(name, format!("`{name}` belongs to a run, so give `run` in place of `thread`")));
        }
        let provider = self.provider_status.iter().flatten().map(|status| (Word::ProviderStatus, status.as_str()));
        let attempts = self.attempts.iter().flatten().flatten();
        let attempts = attempts.filter_map(|attempt| Some((Word::AttemptStatus, attempt.rsplit_once(": ")?.1)));
        for (word, status) in provider.chain(attempts) {
            misspelling(word, status, []).map_or(Ok(()), |complaint| Err(Problem::new(status, complaint)))?;
        }
        let mut patterns = self.prompt.iter().chain(&self.reply).flatten();
        patterns.try_for_each(|text| Regex::new(text).map(drop).map_err(|error| Problem::new(text, error.to_string())))
    }
}

impl Expect {
    pub fn about(&self) -> Result<About<'_>, Problem> {
        if self.page.is_some() {
            let is_alone = [&self.thread, &self.run, &self.result].iter().all(|other| other.is_none());
            let problem = || Problem::new("page", "`page` takes the place of `thread`, `run` and `result`");
            return is_alone.then_some(About::Page(self.tab.as_deref())).ok_or_else(problem);
        }
        About::one_of(self.thread.as_deref(), self.run.as_deref(), self.result.as_deref())
    }

    /// The named values that it checks or records.
    pub fn reads(&self) -> Vec<&str> {
        self.expected().into_iter().map(|(name, _)| name).chain(self.record.iter().map(String::as_str)).collect()
    }
}

/// What an `expect` found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Judged {
    pub verdict: Verdict,
    pub checks: Vec<Check>,
    pub recorded: Map<String, Value>,
}

/// A thread at one moment: the value of each check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub name: String,
    #[serde(rename = "threadId")]
    pub thread_id: ThreadId,
    pub provider: Provider,
    /// Its runs, oldest first, each with its `name` and `runId`.
    pub runs: Vec<Map<String, Value>>,
    /// The messages that joined a run: steers and restarts.
    pub steers: Vec<Map<String, Value>>,
    #[serde(flatten)]
    pub values: Map<String, Value>,
    /// Why each value that could not be read is null.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub absent: Map<String, Value>,
}

/// It names the values, and leaves their types to `expect`.
impl JsonSchema for Observation {
    fn schema_name() -> Cow<'static, str> {
        "Observation".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let named = |names: &[&[&str]]| Map::from_iter(names.concat().into_iter().map(|name| (name.into(), json!({}))));
        let mut fields =
            named(&[&["name", "threadId", "provider", "runs", "steers"], THREAD_CHECKS, &[PROCESSES, "absent"]]);
        let run = json!({"type": "object", "properties": named(&[&["name", "runId"], RUN_CHECKS, &["anchors"]])});
        fields["runs"] = json!({"type": "array", "items": run});
        json_schema!({"type": "object", "properties": fields})
    }
}
