//! OpenCode's configuration, as far as it changes what a script does: the permission rules.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use super::rules::{Effect, Rule};

/// The rules that hold in a folder, the weakest first.
pub fn rules(directory: &str) -> Vec<Rule> {
    let home = env::var_os("XDG_CONFIG_HOME")
        .map_or_else(|| env::home_dir().unwrap_or_default().join(".config"), PathBuf::from);
    let mut projects: Vec<_> =
        Path::new(directory).ancestors().flat_map(|it| [it.join(".opencode"), it.into()]).collect();
    projects.retain(|_| env::var_os("OPENCODE_DISABLE_PROJECT_CONFIG").is_none());
    let within = |folder: PathBuf| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let files = within(home.join("opencode")).into_iter().chain(env::var_os("OPENCODE_CONFIG").map(PathBuf::from));
    let files = files.chain(projects.into_iter().rev().flat_map(within));
    let texts = files.filter_map(|path| fs::read_to_string(path).ok()).chain(env::var("OPENCODE_CONFIG_CONTENT"));
    texts.flat_map(|text| parse(&text)).collect()
}

fn parse(text: &str) -> Vec<Rule> {
    let config = match jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()) {
        Ok(parsed) => parsed.value.map_or(Value::Null, Value::from),
        Err(error) => {
            eprintln!("understudy: a configuration of OpenCode is not JSON: {error}");
            return Vec::new();
        }
    };
    let mut rules = earlier_form(&config["permission"]);
    rules.extend(Vec::deserialize(&config["permissions"]).unwrap_or_default());
    rules
}

/// OpenCode 1 has an effect for each action, or for each resource of it.
fn earlier_form(permission: &Value) -> Vec<Rule> {
    let by_key = |value: &Value| match value {
        Value::Object(fields) => fields.clone().into_iter().collect(),
        effect => vec![("*".to_owned(), effect.clone())],
    };
    let mut rules = Vec::new();
    for (action, resources) in by_key(permission) {
        let action = match &*action {
            "bash" => "shell",
            "task" => "subagent",
            other => other,
        };
        rules.extend(by_key(&resources).into_iter().filter_map(|(resource, effect)| {
            Some(Rule { action: action.to_owned(), resource, effect: Effect::deserialize(effect).ok()? })
        }));
    }
    rules
}
