//! A folder's MCP servers, and which of them a session may use.
//!
//! T3 adds one for each thread, with that thread's credential, and denies a session all but its own.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
};

use serde::Deserialize;

use super::rules::{Effect, Rule};
use crate::engine::McpServer;

#[derive(Clone, PartialEq, Deserialize)]
pub struct Config {
    #[serde(flatten)]
    transport: Transport,
    #[serde(default)]
    disabled: bool,
    /// Unless this is false, the model reaches the server's tools through the tool `execute`.
    codemode: Option<bool>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Transport {
    Remote {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
    },
    Local {
        command: Vec<String>,
        #[serde(default)]
        environment: BTreeMap<String, String>,
    },
}

impl Config {
    pub fn server(&self) -> McpServer {
        match self.transport.clone() {
            Transport::Remote { url, headers } => McpServer::Http { url, headers },
            Transport::Local { command, environment: env } => {
                let mut words = command.into_iter();
                McpServer::Stdio { command: words.next().unwrap_or_default(), args: words.collect(), env }
            }
        }
    }
}

/// Keyed by `<name>_`, which is how rules start the name of each of a server's tools.
#[derive(Default)]
pub struct Servers(BTreeMap<String, Config>);

fn key(name: &str) -> String {
    format!("{name}_")
}

impl Servers {
    /// Returns the settings that it replaces.
    pub fn add(&mut self, name: &str, config: Config) -> Option<Config> {
        self.0.insert(key(name), config)
    }

    pub fn remove(&mut self, name: &str) -> Option<Config> {
        self.0.remove(&key(name))
    }

    pub fn is_direct(&self, name: &str) -> bool {
        self.0.get(&key(name)).is_some_and(|config| config.codemode == Some(false))
    }

    /// The servers that `rules` do not deny whole. Denied ones are skipped as a range, however many they are.
    pub fn offered(&self, rules: &[Rule]) -> BTreeMap<String, McpServer> {
        let mut denied: Vec<&str> = Vec::new();
        let mut keys = Vec::new();
        for rule in rules.iter().rev() {
            let start = rule.action.split(['*', '?']).next().unwrap_or_default();
            if rule.effect != Effect::Deny {
                keys.extend(self.reached(start, &denied));
            } else if rule.resource == "*" && &rule.action[start.len()..] == "*" {
                denied.push(start);
            }
        }
        // Before the session's rules stands the agent's, which allows everything.
        keys.extend(self.reached("", &denied));
        let usable = keys.into_iter().filter(|(_, config)| !config.disabled);
        usable.map(|(key, config)| (key[..key.len() - 1].to_owned(), config.server())).collect()
    }

    /// The servers that can have a tool whose name begins with `start` and with none of `denied`.
    fn reached(&self, start: &str, denied: &[&str]) -> Vec<(&String, &Config)> {
        let denial = |name: &str| denied.iter().find(|prefix| name.starts_with(**prefix));
        if denial(start).is_some() {
            return Vec::new();
        }
        let mut found: Vec<_> =
            start.match_indices('_').filter_map(|(at, _)| self.0.get_key_value(&start[..=at])).collect();
        let mut from = Included(start.to_owned());
        while let Some((key, config)) = self.0.range((from, Unbounded)).next().filter(|(key, _)| key.starts_with(start))
        {
            from = Excluded(match denial(key) {
                Some(prefix) => format!("{prefix}{}", char::MAX).max(key.clone()),
                None => {
                    found.push((key, config));
                    key.clone()
                }
            });
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn offered(rules: &[(&str, Effect)]) -> Vec<String> {
        let mut servers = Servers::default();
        for name in ["docs", "t3-code-a", "t3-code-ab", "t3-code-b", "web"] {
            servers.add(name, serde_json::from_value(json!({"type": "remote", "url": name})).unwrap());
        }
        let rule = |&(action, effect): &(&str, Effect)| Rule { action: action.into(), resource: "*".into(), effect };
        servers.offered(&rules.iter().map(rule).collect::<Vec<_>>()).into_keys().collect()
    }

    #[test]
    fn a_session_is_offered_its_own_server_and_those_that_nothing_denies() {
        use Effect::{Allow, Ask, Deny};
        assert_eq!(offered(&[]).len(), 5);
        assert_eq!(offered(&[("*", Allow), ("t3-code-*", Deny), ("t3-code-a_*", Allow)]), ["docs", "t3-code-a", "web"]);
        assert_eq!(offered(&[("t3-code-a_*", Allow), ("t3-code-*", Deny)]), ["docs", "web"]);
        assert_eq!(offered(&[("*", Deny), ("web_search", Ask)]), ["web"]);
    }
}
