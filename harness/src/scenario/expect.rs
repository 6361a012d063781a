//! The `expect` step: observe a thread, then compare.

use std::time::Duration;

use contracts::{
    t3::model::{Delivery, RunStatus},
    time::Period,
    yaml,
};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use crate::{
    Error, Result,
    director::{Anchor, Anchors, Clock, Director, Life, Parent, RunObservation, ThreadObservation},
    results::{Check, Verdict},
};

/// What a run or a thread must show. Each field from `delivery` on is a check. In texts, `<shell>` is a shell's id.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// The run or message to observe, by name. Its thread is observed with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// Or the thread alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// A word for this moment. It goes before the name of each value, as in `restarted.shells`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Let this long pass first, to show that nothing more happens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quiet: Option<Period>,
    /// Observe again until every check passes, for at most this long. For what a target does in its own time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Period>,
    /// Values to keep as evidence and not judge: any of the fields below, and `processes`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub record: Vec<String>,

    /// Run: how its message was delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    /// Run: what it did to the work clock. This also checks that the database and both streams agree on the anchor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    /// Run: the thread stored as its message's sender, or null for none.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "contracts::present")]
    pub sender: Option<Option<String>>,
    /// Run: its status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    /// Run: whether a steer or a restart changed its anchor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Anchor>,
    /// Run: each attempt, as `reason: status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<Vec<String>>,
    /// Run: how many times the provider received its message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received: Option<usize>,
    /// Run: a regular expression, sought in the whole text in which the provider received it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Run: the run that it continues after a server restart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,

    /// Thread: the status of each run, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statuses: Option<Vec<RunStatus>>,
    /// Thread: whether any run has left the queue and not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<bool>,
    /// Thread: the status of its provider thread, such as `idle`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_status: Option<String>,
    /// Thread: each of `pendingBackgroundTasks`, as `label (id <shell>)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<Vec<String>>,
    /// Thread: the `kind` of each of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background_kinds: Option<Vec<String>>,
    /// Thread: each entry of its `run.background-work-cancelled` events, as `kind: label`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled_work: Option<Vec<String>>,
    /// Thread: each provider process that has had one of its turns, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub providers: Option<Vec<Life>>,
    /// Thread: how many of those are alive, not counting the newest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaked: Option<usize>,
    /// Thread: each shell that it has started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shells: Option<Vec<Life>>,
    /// Thread: the parent of its newest living shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell_parent: Option<Parent>,
    /// Thread: how many children the target lists under it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub children: Option<usize>,
    /// Thread: how many permission requests are open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_requests: Option<usize>,
    /// Thread: a regular expression, sought in the first 200 characters of its last stored reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// Thread: that reply's length in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_bytes: Option<usize>,
}

const NOT_CHECKS: [&str; 6] = ["run", "thread", "at", "quiet", "within", "record"];
const OF_A_RUN: [&str; 9] =
    ["delivery", "clock", "sender", "status", "anchor", "attempts", "received", "prompt", "continues"];
const PATTERNS: [&str; 2] = ["prompt", "reply"];

/// What one `expect` found.
#[derive(Default)]
pub(crate) struct Judgement {
    /// The checks of values that are the same in equal runs.
    pub facts: Vec<Check>,
    /// The checks that compare times.
    pub agreements: Vec<Check>,
    pub recorded: Map<String, Value>,
}

fn fields(value: impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

impl Expect {
    fn expected(&self) -> Map<String, Value> {
        fields(self).into_iter().filter(|(name, _)| !NOT_CHECKS.contains(&name.as_str())).collect()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.run.is_some() == self.thread.is_some() {
            return Err("`expect` takes either `run` or `thread`".into());
        }
        let expected = self.expected();
        if expected.is_empty() && self.record.is_empty() {
            return Err("this `expect` checks nothing and records nothing".into());
        }
        if !self.record.is_empty() {
            let schema = schemars::schema_for!(Self);
            let all = schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
            let known: Vec<_> =
                all.map(String::as_str).filter(|name| !NOT_CHECKS.contains(name)).chain(["processes"]).collect();
            if let Some(name) = self.record.iter().find(|name| !known.contains(&name.as_str())) {
                return Err(yaml::unknown("value", name, known));
            }
        }
        let of_a_run = expected.keys().chain(&self.record).find(|name| OF_A_RUN.contains(&name.as_str()));
        if let (Some(name), None) = (of_a_run, &self.run) {
            return Err(format!("`{name}` belongs to a run, so give `run` in place of `thread`"));
        }
        self.prompt
            .iter()
            .chain(&self.reply)
            .try_for_each(|pattern| Regex::new(pattern).map(drop).map_err(|e| e.to_string()))
    }

    pub(crate) async fn judge(&self, director: &Director) -> Result<Judgement> {
        let (thread, run) = match &self.run {
            Some(run) => director.locate(run).map(|(thread, run)| (thread, Some(run)))?,
            None => (self.thread.clone().unwrap_or_default(), None),
        };
        if let Some(quiet) = self.quiet {
            sleep(quiet.0).await;
        }
        let started = Instant::now();
        let mut pause = Duration::from_millis(5);
        loop {
            let judgement = self.compare(&director.observe(thread.clone().into()).await?, &run)?;
            let failed = judgement.facts.iter().any(|check| check.verdict == Verdict::Fail);
            if !failed || self.within.is_none_or(|within| started.elapsed() >= within.0) {
                return Ok(judgement);
            }
            // `/proc` and the database announce no change.
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(250));
        }
    }

    fn compare(&self, thread: &ThreadObservation, name: &Option<String>) -> Result<Judgement> {
        let is_ours = |run: &&RunObservation| run.name.is_some() && run.name == *name;
        let run = thread.runs.iter().chain(&thread.steers).find(is_ours);
        if let (Some(name), None) = (name, run) {
            return Err(Error::Refused {
                code: "no_run".into(),
                message: format!("the run `{name}` is not in the database"),
            });
        }
        let mut seen = fields(thread);
        seen.extend(fields(run));
        let value = |name: &str| seen.get(name).cloned().unwrap_or_default();
        let window = self.quiet.map(|quiet| format!("after a quiet window of {}", String::from(quiet)));

        let mut judgement = Judgement::default();
        for (name, expected) in self.expected() {
            let saw = value(&name);
            let holds = match (expected.as_str(), saw.as_str()) {
                (Some(pattern), Some(text)) if PATTERNS.contains(&name.as_str()) => {
                    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
                }
                _ => expected == saw,
            };
            let mut check = Check { note: window.clone(), ..Check::new(&name, holds, expected, saw) };
            if name == "sender" && check.saw.is_null() && run.is_some_and(|run| !run.anchors.shell_supported) {
                check = check.unsupported("this build predates stored senders");
            }
            judgement.facts.push(check);
        }
        judgement.recorded = self.record.iter().map(|name| (name.clone(), value(name))).collect();
        if let Some(run) = run.filter(|run| self.clock.is_some() && run.clock.is_some()) {
            judgement.agreements = agreements(&run.anchors, run.status);
            judgement.recorded.insert("anchors".into(), json!(run.anchors));
        }
        Ok(judgement)
    }
}

fn agreements(anchors: &Anchors, status: RunStatus) -> Vec<Check> {
    let agrees = |name, saw: &Option<String>| {
        Check::new(name, saw.as_ref() == Some(&anchors.stored), json!(anchors.stored), json!(saw))
    };
    let shell = agrees("shell", &anchors.shell);
    let shell = match anchors {
        Anchors { shell_supported: false, .. } => {
            Some(shell.unsupported("this build's shell rows have no activityRunStartedAt"))
        }
        // A run that was never held can come and go between two shell rows.
        Anchors { shell_seen: false, .. } if status.has_ended() => None,
        _ => Some(shell),
    };
    [agrees("stream", &anchors.stream)].into_iter().chain(shell).collect()
}

impl Check {
    pub(crate) fn new(name: &str, holds: bool, expected: Value, saw: Value) -> Self {
        Self {
            name: name.to_owned(),
            verdict: if holds { Verdict::Pass } else { Verdict::Fail },
            expected,
            saw,
            note: None,
        }
    }

    fn unsupported(self, why: &str) -> Self {
        Self { verdict: Verdict::Unsupported, note: Some(why.to_owned()), ..self }
    }
}
