//! The host's hooks: which there are, and for what.

mod run;
mod said;

use std::{collections::BTreeMap, time::Duration};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

pub use self::said::{Said, notice};
use super::tools;

const DEFAULT_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Hook {
    pub event: String,
    matcher: String,
    limit: Duration,
    blocks_on_failure: bool,
    handler: Handler,
}

#[derive(Clone)]
enum Handler {
    /// A function in the host, by its id.
    Callback(String),
    Command(String),
    /// What the fake cannot run.
    Lacked(String),
}

/// An entry of `hooks` in `initialize`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registered {
    matcher: Option<String>,
    hook_callback_ids: Vec<String>,
    timeout: Option<f64>,
    on_failure: Option<String>,
}

fn limit(seconds: Option<f64>) -> Duration {
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(DEFAULT_LIMIT)
}

pub fn registered(events: BTreeMap<String, Vec<Registered>>) -> Vec<Hook> {
    let mut hooks = Vec::new();
    for (event, entries) in events {
        for Registered { matcher, hook_callback_ids, timeout, on_failure } in entries {
            hooks.extend(hook_callback_ids.into_iter().map(|id| Hook {
                event: event.clone(),
                matcher: matcher.clone().unwrap_or_default(),
                limit: limit(timeout),
                blocks_on_failure: on_failure.as_deref() == Some("block"),
                handler: Handler::Callback(id),
            }));
        }
    }
    hooks
}

pub fn in_settings(events: &Value) -> Vec<Hook> {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut hooks = Vec::new();
    for (event, entries) in events.as_object().into_iter().flatten() {
        for entry in items(entries) {
            for hook in items(&entry["hooks"]) {
                let unusual =
                    ["if", "args", "shell", "async", "asyncRewake"].into_iter().find(|it| hook.get(it).is_some());
                let handler = match (hook["command"].as_str(), unusual) {
                    (Some(command), None) => Handler::Command(command.to_owned()),
                    (Some(_), Some(field)) => Handler::Lacked(format!("a {event} hook with `{field}`")),
                    (None, _) => Handler::Lacked(format!("a {event} hook of the type {}", hook["type"])),
                };
                hooks.push(Hook {
                    event: event.clone(),
                    matcher: entry["matcher"].as_str().unwrap_or_default().to_owned(),
                    limit: limit(hook["timeout"].as_f64()),
                    blocks_on_failure: hook["onFailure"] == "block",
                    handler,
                });
            }
        }
    }
    hooks
}

impl Hook {
    /// A matcher of plain names must have the subject among them. Any other is a regular expression.
    fn matches(&self, subject: Option<&str>) -> bool {
        let is_plain = self.matcher.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-|, ".contains(letter));
        match subject.filter(|_| !matches!(&*self.matcher, "" | "*")) {
            None => true,
            Some(name) if is_plain => self.matcher.split(['|', ',']).any(|it| tools::current_name(it.trim()) == name),
            Some(name) => Regex::new(&self.matcher).is_ok_and(|pattern| pattern.is_match(name)),
        }
    }
}
