//! Codex's settings, from `config.toml`, the command line and a thread's `config`. The fake acts on the model, the
//! sandbox, approvals, the MCP servers and the switch for to-do lists.

use std::{collections::BTreeMap, env, fs, io, path::PathBuf};

use contracts::limits::DEPTH;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{args::Args, engine::McpServer, surface::lacks};

const NAMED: &str = "analytics approval_policy approvals_reviewer apps browser_use compact_prompt computer_use desktop \
    developer_instructions forced_chatgpt_workspace_id forced_login_method instructions model \
    model_auto_compact_token_limit model_auto_compact_token_limit_scope model_context_window model_provider \
    model_reasoning_effort model_reasoning_summary model_verbosity review_model sandbox_mode sandbox_workspace_write \
    service_tier tools web_search";

#[derive(Clone, Default)]
pub struct Config(Value);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    enabled: Option<bool>,
    url: Option<String>,
    http_headers: BTreeMap<String, String>,
    /// For each header, the variable that holds its value.
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
}

pub fn home() -> PathBuf {
    env::var_os("CODEX_HOME").map_or_else(|| env::home_dir().unwrap_or_default().join(".codex"), PathBuf::from)
}

impl Config {
    pub fn load(args: &Args) -> Result<Self, String> {
        let own = Some("config.toml".to_owned()).filter(|_| !args.has("--ignore-user-config"));
        let mut settings = json!({});
        for name in own.into_iter().chain(args.value("--profile").map(|name| format!("{name}.config.toml"))) {
            let path = home().join(name);
            let text = match fs::read_to_string(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                text => text.map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            };
            let layer = toml::from_str(&text).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            json_patch::merge(&mut settings, &layer);
        }
        Self(settings).with_args(args)
    }

    fn with_args(&self, args: &Args) -> Result<Self, String> {
        let mut overrides = Map::new();
        for setting in args.values("--config") {
            let (key, text) = setting.split_once('=').ok_or("a setting after -c must have the form key=value")?;
            // As in Codex, a value that is not TOML is a string.
            let parsed = toml::from_str::<Value>(&format!("value = {text}"));
            let value = parsed.map_or_else(|_| text.trim().into(), |mut table| table["value"].take());
            overrides.insert(key.trim().to_owned(), value);
        }
        let bypasses = args.has("--dangerously-bypass-approvals-and-sandbox");
        let sandbox = args.value("--sandbox");
        let flags = [
            ("model", args.value("--model")),
            ("sandbox_mode", if bypasses { Some("danger-full-access") } else { sandbox }),
            ("approval_policy", if bypasses { Some("never") } else { args.value("--ask-for-approval") }),
        ];
        overrides.extend(flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into()))));
        Ok(self.with(overrides))
    }

    /// What they choose for a thread, as the parameters of `thread/start` would say it.
    pub fn choices(&self) -> Value {
        let settings = &self.0;
        json!({"model": settings["model"], "sandbox": settings["sandbox_mode"], "approvalPolicy": settings["approval_policy"],
               "effort": settings["model_reasoning_effort"], "approvalsReviewer": settings["approvals_reviewer"],
               "permissions": settings.get("default_permissions").filter(|_| settings["sandbox_mode"].is_null())})
    }

    /// Says what they ask for that the fake will not do.
    pub fn warn(&self) {
        if self.0.get("hooks").is_some() || home().join("hooks.json").exists() {
            eprintln!("understudy: {}", lacks("Codex's hooks, and runs none"));
        }
    }

    /// These settings with others laid over them. A key may be a dotted path.
    pub fn with(&self, overrides: Map<String, Value>) -> Self {
        let mut settings = self.0.clone();
        for (path, value) in overrides {
            let keys: Vec<&str> = path.splitn(DEPTH, '.').collect();
            json_patch::merge(&mut settings, &keys.iter().rev().fold(value, |inner, key| json!({*key: inner})));
        }
        Self(settings)
    }

    pub fn has_todo_tool(&self) -> bool {
        self.0["tools"]["update_plan"]["enabled"] == true
    }

    /// Whether the model has this tool of an MCP server.
    pub fn offers(&self, server: &str, tool: &str) -> bool {
        let lists = |name: &str| Some(self.0["mcp_servers"][server][name].as_array()?.iter().any(|it| it == tool));
        lists("enabled_tools") != Some(false) && lists("disabled_tools") != Some(true)
    }

    /// The reply to `config/read`: these settings, and null for each other one that the schema names.
    pub fn read(&self) -> Value {
        let mut config: Map<_, _> = NAMED.split_whitespace().map(|name| (name.to_owned(), Value::Null)).collect();
        config.insert("mcp_servers".into(), json!({}));
        config.extend(self.0.as_object().cloned().unwrap_or_default());
        json!({"config": config, "origins": {}})
    }

    pub fn mcp_servers(&self) -> Result<BTreeMap<String, McpServer>, String> {
        let servers = Option::<BTreeMap<String, Server>>::deserialize(&self.0["mcp_servers"])
            .map_err(|error| format!("invalid mcp_servers: {error}"))?;
        let enabled = servers.into_iter().flatten().filter(|(_, server)| server.enabled != Some(false));
        enabled
            .map(|(name, server)| match server.resolve() {
                Ok(server) => Ok((name, server)),
                Err(problem) => Err(format!("invalid mcp_servers.{name}: {problem}")),
            })
            .collect()
    }
}

impl Server {
    fn resolve(self) -> Result<McpServer, String> {
        let Some(url) = self.url else {
            let command = self.command.ok_or("it needs `url` or `command`")?;
            return Ok(McpServer::Stdio { command, args: self.args, env: self.env });
        };
        let mut headers = self.http_headers;
        headers.extend(self.env_http_headers.into_iter().filter_map(|(name, from)| Some((name, env::var(from).ok()?))));
        if let Some(variable) = self.bearer_token_env_var {
            let token = env::var(&variable).map_err(|_| format!("the variable {variable} is not set"))?;
            headers.insert("Authorization".into(), format!("Bearer {token}"));
        }
        Ok(McpServer::Http { url, headers })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(settings: &[&str]) -> Config {
        let args = settings.iter().flat_map(|setting| ["-c".to_owned(), (*setting).to_owned()]);
        Config::default().with_args(&Args::parse(crate::codex::SURFACE, args.collect()).unwrap()).unwrap()
    }

    #[test]
    fn a_threads_settings_lie_over_those_of_the_command_line() {
        let shared = config(&["mcp_servers.a.url=http://127.0.0.1/mcp", r#"mcp_servers.a.http_headers={X = "1"}"#]);
        let own = Map::from_iter([("mcp_servers.a".into(), json!({"http_headers": {"Y": "2"}}))]);
        let headers = [("X".into(), "1".into()), ("Y".into(), "2".into())].into();
        let expected = McpServer::Http { url: "http://127.0.0.1/mcp".into(), headers };
        assert_eq!(shared.with(own).mcp_servers().unwrap()["a"], expected);
    }

    #[test]
    fn a_server_that_cannot_be_reached_is_named_unless_it_is_disabled() {
        let problem = config(&["mcp_servers.a.args=[]"]).mcp_servers().unwrap_err();
        assert_eq!(problem, "invalid mcp_servers.a: it needs `url` or `command`");
        assert!(config(&["mcp_servers.a.enabled=false"]).mcp_servers().unwrap().is_empty());
    }
}
