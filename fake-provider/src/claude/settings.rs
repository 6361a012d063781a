//! Claude Code's settings, as far as they change what a script does: rules, hooks and the environment.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    config_folder,
    hooks::{self, Hook},
    rules::{Behavior, Rule, Source},
};
use crate::args::Args;

/// Each source's settings, the weakest first.
#[derive(Default)]
pub struct Settings {
    layers: BTreeMap<Source, Value>,
    /// `--bare` runs no hook of the settings.
    is_bare: bool,
}

/// The file of a source that has one.
fn file(source: Source, cwd: &str) -> Option<PathBuf> {
    match source {
        Source::UserSettings => Some(config_folder().join("settings.json")),
        Source::ProjectSettings => Some(Path::new(cwd).join(".claude/settings.json")),
        Source::LocalSettings => Some(Path::new(cwd).join(".claude/settings.local.json")),
        _ => None,
    }
}

/// A flag's value that is JSON, or names a file of it.
pub fn json_of(flag: &str, value: &str) -> io::Result<Value> {
    let text = if value.trim_start().starts_with('{') { Ok(value.to_owned()) } else { fs::read_to_string(value) };
    let parsed = text.and_then(|text| Ok(serde_json::from_str(&text)?));
    parsed.map_err(|error| io::Error::other(format!("invalid {flag}: {error}")))
}

/// The rules in a list such as `Bash(git log *),Edit Read`.
pub fn listed<'a>(values: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let split = |list: &'a str| {
        let mut depth = 0;
        list.split(move |letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0 && matches!(letter, ',' | ' ')
        })
    };
    values.flat_map(split).filter(|rule| !rule.is_empty()).collect()
}

impl Settings {
    pub fn load(args: &Args, cwd: &str) -> io::Result<Self> {
        let mut layers = BTreeMap::new();
        let wanted = args.value("--setting-sources").unwrap_or("user,project,local");
        for (name, source) in
            [("user", Source::UserSettings), ("project", Source::ProjectSettings), ("local", Source::LocalSettings)]
        {
            // With no screen to complain on, Claude Code passes over a file that does not parse.
            let bytes = file(source, cwd).filter(|_| wanted.contains(name)).and_then(|path| fs::read(path).ok());
            layers.extend(bytes.and_then(|bytes| Some((source, serde_json::from_slice(&bytes).ok()?))));
        }
        for (flag, source) in [("--settings", Source::FlagSettings), ("--managed-settings", Source::PolicySettings)] {
            layers.extend(args.value(flag).map(|value| json_of(flag, value)).transpose()?.map(|it| (source, it)));
        }
        let (allow, deny) = (listed(args.values("--allowedTools")), listed(args.values("--disallowedTools")));
        layers.insert(Source::CliArg, json!({"permissions": {"allow": allow, "deny": deny}}));
        Ok(Self { layers, is_bare: args.has("--bare") })
    }

    /// The value at a JSON pointer in the strongest source that has one.
    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.layers.values().rev().find_map(|layer| layer.pointer(pointer))
    }

    /// `apply_flag_settings`, which replaces whole keys. Null removes one.
    pub fn apply(&mut self, changes: &Value) {
        let layer = self.layers.entry(Source::FlagSettings).or_default();
        for (key, value) in changes.as_object().into_iter().flatten() {
            json_patch::merge(layer, &json!({key: null}));
            json_patch::merge(layer, &json!({key: value}));
        }
    }

    pub fn env(&self) -> BTreeMap<String, String> {
        self.layers.values().filter_map(|layer| BTreeMap::deserialize(&layer["env"]).ok()).flatten().collect()
    }

    pub fn hooks(&self) -> Vec<Hook> {
        let are_on = !self.is_bare && self.get("/disableAllHooks") != Some(&Value::Bool(true));
        self.layers.values().filter(|_| are_on).flat_map(|layer| hooks::in_settings(&layer["hooks"])).collect()
    }

    pub fn rules(&self, behavior: Behavior) -> impl Iterator<Item = Rule<'_>> {
        self.layers.iter().flat_map(move |(source, layer)| {
            let texts = layer["permissions"][behavior.key()].as_array().into_iter().flatten();
            texts.filter_map(|text| Some(Rule::parse(text.as_str()?, *source)))
        })
    }

    /// Changes one list of rules, for this process and in its source's file.
    pub fn change_rules(&mut self, source: Source, behavior: Behavior, cwd: &str, change: impl Fn(&mut Vec<Value>)) {
        let amend = |settings: &mut Value| {
            let listed = settings.get("permissions").and_then(|lists| lists[behavior.key()].as_array());
            let mut rules = listed.cloned().unwrap_or_default();
            change(&mut rules);
            json_patch::merge(settings, &json!({"permissions": {behavior.key(): rules}}));
        };
        amend(self.layers.entry(source).or_insert(json!({})));
        let Some(path) = file(source, cwd) else { return };
        let write = || -> io::Result<()> {
            let mut settings = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => json!({}),
                bytes => Value::Object(serde_json::from_slice(&bytes?)?),
            };
            amend(&mut settings);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, format!("{settings:#}\n"))
        };
        if let Err(error) = write() {
            eprintln!("understudy: cannot update {}: {error}", path.display());
        }
    }
}
