//! Whether a tool needs the host's word, how that is asked for, and what the answer changes.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Conversation, frames::with, message, tools};
use crate::{
    args::Args,
    engine::{Action, Tool},
};

/// How a tool came to run, or not to.
pub enum Permission {
    /// Nobody was asked. The reason is such as `mode` or `rule`, where Claude Code gives one.
    Configured(Option<&'static str>),
    /// A rule that the host had kept in the project's settings covers it.
    Kept,
    /// The host was asked, and has not answered.
    Pending,
    Granted,
    /// With the host's message to the model.
    Refused(String),
    /// There was nobody to ask. With Claude Code's message to the model.
    Unasked(String),
}

/// An entry of `updatedPermissions`.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Update {
    SetMode { mode: String },
    AddRules { rules: Vec<Rule>, behavior: String, destination: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    tool_name: String,
    rule_content: Option<String>,
}

fn local_settings(cwd: &str) -> PathBuf {
    Path::new(cwd).join(".claude/settings.local.json")
}

pub fn allowed_by_flags(args: &Args) -> Vec<String> {
    let flags = args.values("--allowedTools").chain(args.values("--allowed-tools"));
    flags.flat_map(|list| list.split(',')).map(|rule| rule.trim().to_owned()).collect()
}

/// The rules that an earlier process was told to keep.
pub fn kept_rules(args: &Args, cwd: &str) -> Option<Vec<String>> {
    if args.value("--setting-sources").is_some_and(|sources| !sources.contains("local")) {
        return None;
    }
    let settings: Value = serde_json::from_slice(&fs::read(local_settings(cwd)).ok()?).ok()?;
    Vec::deserialize(&settings["permissions"]["allow"]).ok()
}

fn keep_locally(cwd: &str, rules: &[String]) -> io::Result<()> {
    let path = local_settings(cwd);
    let mut settings: Value = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => json!({}),
        bytes => serde_json::from_slice(&bytes?)?,
    };
    let mut allowed = settings["permissions"]["allow"].as_array().cloned().unwrap_or_default();
    allowed.extend(rules.iter().map(|rule| json!(rule)));
    json_patch::merge(&mut settings, &json!({"permissions": {"allow": allowed}}));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, format!("{settings:#}\n"))
}

/// Whether a rule covers an action.
fn allows(rule: &str, action: &Action) -> bool {
    let matches = |pattern: &str, text: &str| match pattern.strip_suffix('*') {
        Some(prefix) => text.starts_with(prefix.trim_end_matches([':', ' '])),
        None => pattern == text,
    };
    match action {
        Action::Shell(shell) => {
            let pattern = rule.strip_prefix("Bash(").and_then(|rest| rest.strip_suffix(')'));
            rule == "Bash" || pattern.is_some_and(|pattern| matches(pattern, &shell.run))
        }
        Action::Call { server, .. } => rule == format!("mcp__{server}") || matches(rule, &tools::name(action)),
        _ => rule == tools::name(action),
    }
}

impl Conversation {
    /// How an action is allowed without a question, if it is.
    pub(super) fn configured(&self, action: &Action) -> Option<Permission> {
        let state = self.state();
        let reason = match (action, &*state.permission_mode) {
            (Action::Plan(_), _) => return None,
            (_, "bypassPermissions") | (Action::Read(_), _) | (Action::Edit(_), "acceptEdits" | "auto") => Some("mode"),
            (Action::Search { .. }, _) => Some("subcommandResults"),
            // A question is put to the host in any case, by the tool itself.
            (Action::Todo(_) | Action::Subagent { .. } | Action::Question(_), _) => None,
            (Action::Edit(_), "plan") => return None,
            _ if state.allowed.iter().any(|rule| allows(rule, action)) => Some("rule"),
            _ => return state.kept.iter().any(|rule| allows(rule, action)).then_some(Permission::Kept),
        };
        Some(Permission::Configured(reason))
    }

    /// The notice with which Claude Code itself denies a tool, where it may not or cannot ask.
    pub(super) fn denial(&self, tool: &Tool) -> Option<Value> {
        let name = tools::name(&tool.action);
        let (message, by_mode) = match (&tool.action, &*self.state().permission_mode) {
            // `ask` promises a request in any mode.
            (Action::Shell(_) | Action::Call { .. }, _) => return None,
            (_, "dontAsk") => (
                format!("Permission to use {name} has been denied because Claude Code is running in don't ask mode."),
                true,
            ),
            _ if self.output.permission_prompts => return None,
            (Action::Edit(change), "plan") => {
                (format!("Cannot write to {} while in plan mode.", change.file.path.display()), true)
            }
            (Action::Edit(change), _) => {
                let path = change.file.path.display();
                (format!("Claude requested permissions to write to {path}, but you haven't granted it yet."), false)
            }
            _ => return None,
        };
        let notice = json!({"type": "system", "subtype": "permission_denied", "tool_name": name,
                            "tool_use_id": tools::use_id(tool), "message": message});
        Some(if by_mode { with(notice, json!({"decision_reason_type": "mode"})) } else { notice })
    }

    /// The body of `can_use_tool`. A host allows a tool for good by sending the suggestions back.
    pub(super) fn permission_request(&self, tool: &Tool) -> Value {
        let name = tools::name(&tool.action);
        let rule = |rule: Value| {
            json!([{"type": "addRules", "rules": [rule], "behavior": "allow",
                                         "destination": "localSettings"}])
        };
        let fields = match &tool.action {
            Action::Shell(shell) => json!({
                "description": shell.label(), "permission_suggestions": rule(json!({"toolName": name,
                "ruleContent": shell.run})),
                "decision_reason": "This command requires approval", "decision_reason_type": "other",
            }),
            Action::Edit(change) if self.state().permission_mode == "plan" => {
                json!({"description": change.file.name, "decision_reason_type": "mode"})
            }
            Action::Edit(change) => json!({"description": change.file.name,
                "permission_suggestions": [{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]}),
            Action::Question(_) => json!({"requires_user_interaction": true}),
            Action::Plan(_) => json!({"auto_mode_offered": true, "requires_user_interaction": true}),
            Action::Call { server, call } => json!({
                "display_name": message::title(&call.tool), "mcp_server": {"name": server, "source": "dynamic"},
                "permission_suggestions": rule(json!({"toolName": name})), "server_policy_ask_only": true,
            }),
            _ => json!({}),
        };
        let request = json!({"subtype": "can_use_tool", "tool_name": name, "display_name": name,
                             "input": tools::input(tool), "tool_use_id": tools::use_id(tool)});
        with(request, fields)
    }

    pub(super) fn set_mode(&self, mode: &str) {
        mode.clone_into(&mut self.state().permission_mode);
        self.emit(json!({"type": "system", "subtype": "status", "status": null, "permissionMode": mode}));
    }

    /// Applies an answer's `updatedPermissions`.
    pub(super) fn update_permissions(&self, updates: &Value) {
        for update in updates.as_array().into_iter().flatten() {
            match Update::deserialize(update) {
                Ok(Update::SetMode { mode }) => self.set_mode(&mode),
                Ok(Update::AddRules { rules, behavior, destination }) if behavior == "allow" => {
                    let text = |Rule { tool_name, rule_content }| match rule_content {
                        Some(content) => format!("{tool_name}({content})"),
                        None => tool_name,
                    };
                    let rules: Vec<_> = rules.into_iter().map(text).collect();
                    if destination != "localSettings" {
                        self.state().allowed.extend(rules);
                        continue;
                    }
                    if let Err(error) = keep_locally(&self.cwd, &rules) {
                        eprintln!("understudy: cannot update {}: {error}", local_settings(&self.cwd).display());
                    }
                    self.state().kept.extend(rules);
                }
                _ => self.host.note_unknown(format!("updatedPermissions: {update}")),
            }
        }
    }
}
