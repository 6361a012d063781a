//! Whether a tool may run: by the rules, the mode and the hooks, or else by the host's word.

use serde_json::{Value, json};

use super::{
    Conversation, State,
    frames::with,
    rules::{self, Behavior, Rule, Source},
    tools,
};
use crate::engine::Action;

#[derive(Clone)]
pub enum Permission {
    /// By whom, and for which reason where Claude Code gives one.
    Allowed(&'static str, Option<&'static str>),
    /// The host must be asked, with these further fields in the request.
    Needed(Value),
    /// The host was asked, and has not answered.
    Pending,
    Denied(Denial),
}

#[derive(Clone)]
pub struct Denial {
    /// What the model is told.
    pub message: String,
    /// What the host is told with the tool's result.
    pub meta: Value,
    /// The further fields of `system/permission_denied`, if that is sent.
    pub notice: Option<Value>,
}

impl Denial {
    pub fn new(message: impl Into<String>, source: &str, reason: Option<&str>) -> Self {
        let mut decision = json!({"decision": "reject", "source": source});
        if let Some(reason) = reason {
            decision["reason_type"] = reason.into();
        }
        let meta = json!({"non_execution_kind": "permission-rule", "permission_decision": decision});
        Self { message: message.into(), meta, notice: None }
    }

    /// With its `meta` merged with `patch`.
    pub fn noting(mut self, patch: &Value) -> Self {
        json_patch::merge(&mut self.meta, patch);
        self
    }

    pub fn by_hook(message: impl Into<String>) -> Self {
        Self::new(message, "hook", Some("hook")).noting(&json!({"refused_by": "hook"}))
    }

    fn announced(self, fields: Value) -> Self {
        Self { notice: Some(fields), ..self }
    }

    fn by_rule(rule: Rule, action: &Action) -> Self {
        let source = if is_users(rule.source) { "user_reject" } else { "config" };
        let (name, meta) =
            (tools::name(action), json!({"refused_by": "rule", "denial_words": {"only_names_call": true}}));
        let (message, reason) = match (rule.content, action) {
            (Some(_), Action::Edit(_) | Action::Read(_)) => {
                let message = "File is in a directory that is denied by your permission settings.";
                let denial = Self::new(format!("<tool_use_error>{message}</tool_use_error>"), source, Some("rule"));
                return denial.noting(&with(meta, json!({"non_execution_kind": null})));
            }
            (Some(_), Action::Shell(_) | Action::Search { .. }) => {
                (format!("Permission to use Bash with command {} has been denied.", action.command()), SUBCOMMANDS)
            }
            _ => (format!("Permission to use {name} has been denied."), "rule"),
        };
        Self::new(message, source, Some(reason)).noting(&meta).announced(json!({"decision_reason_type": reason}))
    }
}

const SUBCOMMANDS: &str = "subcommandResults";

fn is_users(source: Source) -> bool {
    matches!(source, Source::Session | Source::LocalSettings | Source::UserSettings)
}

impl State {
    /// Whether the model has the tool at all. A rule that came with an answer only denies its use.
    pub(super) fn offers(&self, name: &str) -> bool {
        let is_chosen =
            |chosen: &Vec<String>| chosen.iter().any(|it| it == "default" || tools::current_name(it) == name);
        let mut denied = self.settings.rules(Behavior::Deny).filter(|rule| rule.source != Source::Session);
        (name.starts_with("mcp__") || self.tools.as_ref().is_none_or(is_chosen))
            && !denied.any(|rule| rule.covers_tool(name))
    }

    fn allowed_by_rule(&self, action: &Action, cwd: &str) -> Option<Permission> {
        let find = |test: &dyn Fn(Rule) -> bool| self.settings.rules(Behavior::Allow).find(|rule| test(*rule));
        let (rule, reason) = match action {
            Action::Shell(shell) => {
                let whole = |rule: Rule| {
                    rule.covers_tool("Bash") || rule.content == Some(&shell.run) && rule.covers(action, cwd)
                };
                let each = rules::commands(&shell.run).into_iter().map(|it| find(&|rule| rule.covers_command(it)));
                let in_parts = || Some((*each.collect::<Option<Vec<_>>>()?.first()?, SUBCOMMANDS));
                find(&whole).map(|rule| (rule, "rule")).or_else(in_parts)?
            }
            _ => (find(&|rule| rule.covers(action, cwd))?, "rule"),
        };
        let source = match rule.source {
            Source::Session => "user_temporary",
            other if is_users(other) => "user_permanent",
            _ => "config",
        };
        Some(Permission::Allowed(source, Some(reason)))
    }
}

impl Conversation {
    /// `by_hook` is what the `PreToolUse` hooks have decided, short of a denial.
    pub(super) fn permission(&self, action: &Action, by_hook: Option<Permission>) -> Permission {
        let state = self.state();
        let covering = |behavior| state.settings.rules(behavior).find(|rule| rule.covers(action, &self.cwd));
        if let Some(rule) = covering(Behavior::Deny) {
            let denial = Denial::by_rule(rule, action);
            return Permission::Denied(Denial { notice: denial.notice.filter(|_| by_hook.is_none()), ..denial });
        }
        if let Some(rule) = covering(Behavior::Ask) {
            return Permission::Needed(
                json!({"decision_reason_type": "rule", "decision_reason_rule_source": rule.source,
                                             "server_policy_ask_only": false}),
            );
        }
        let configured = |reason| Permission::Allowed("config", reason);
        by_hook.unwrap_or_else(|| match (action, &*state.permission_mode) {
            (Action::Plan(_), _) | (Action::Edit(_), "plan") => Permission::Needed(json!({})),
            (_, "bypassPermissions") | (Action::Read(_), _) | (Action::Edit(_), "acceptEdits" | "auto") => {
                configured(Some("mode"))
            }
            (Action::Search { .. }, _) => configured(Some(SUBCOMMANDS)),
            // A question is put to the host in any case, by the tool itself.
            (Action::Todo(_) | Action::Subagent { .. } | Action::Question(_), _) => configured(None),
            _ => state.allowed_by_rule(action, &self.cwd).unwrap_or(Permission::Needed(json!({}))),
        })
    }

    /// How Claude Code itself denies a tool that needs the host's word, where it may not or cannot ask.
    pub(super) fn unasked(&self, action: &Action) -> Option<Denial> {
        let name = tools::name(action);
        let (message, notice) = match (action, &*self.state().permission_mode) {
            (_, "dontAsk") => {
                let message = format!(
                    "Permission to use {name} has been denied because Claude Code is running in don't ask mode."
                );
                let denial = Denial::new(message, "config", Some("mode")).noting(&json!({"refused_by": "dont_ask"}));
                return Some(denial.announced(json!({"decision_reason_type": "mode"})));
            }
            _ if self.output.prompts_are_off => {
                let denial = Denial::new("Permission for this tool use was denied.", "config", Some("asyncAgent"));
                let reason = "no approval surface in this session; permission request denied automatically";
                return Some(
                    denial.announced(json!({"decision_reason_type": "asyncAgent", "decision_reason": reason})),
                );
            }
            _ if self.output.permission_prompts => return None,
            (Action::Edit(change), "plan") => (
                format!("Cannot write to {} while in plan mode.", change.file.path.display()),
                json!({"decision_reason_type": "mode"}),
            ),
            (Action::Edit(change), _) => {
                let path = change.file.path.display();
                (format!("Claude requested permissions to write to {path}, but you haven't granted it yet."), json!({}))
            }
            (Action::Shell(_), _) => {
                (NEEDS_APPROVAL.to_owned(), json!({"decision_reason_type": "other", "decision_reason": NEEDS_APPROVAL}))
            }
            _ => (format!("Claude requested permissions to use {name}, but you haven't granted it yet."), json!({})),
        };
        Some(
            Denial::new(message, "config", None)
                .noting(&json!({"non_execution_kind": "user-rejected"}))
                .announced(notice),
        )
    }

    pub(super) fn set_mode(&self, mode: &str) {
        mode.clone_into(&mut self.state().permission_mode);
        self.emit(json!({"type": "system", "subtype": "status", "status": null, "permissionMode": mode}));
    }
}

pub const NEEDS_APPROVAL: &str = "This command requires approval";
