//! `can_use_tool`: how the host is asked, and what its answer changes. A `PermissionRequest` hook may answer first.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{
    Conversation,
    frames::with,
    message,
    permission::{Denial, NEEDS_APPROVAL, Permission},
    rules::{Behavior, Source},
    tools,
};
use crate::{
    engine::{Action, Answer, Tool},
    surface::lacks,
};

pub struct Question {
    tool: Tool,
    answer: oneshot::Sender<Answer>,
}

/// An entry of `updatedPermissions`.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Update {
    SetMode {
        mode: String,
    },
    AddRules(Rules),
    ReplaceRules(Rules),
    RemoveRules(Rules),
    /// Steps stay inside the session's folder.
    #[serde(alias = "removeDirectories")]
    AddDirectories,
}

#[derive(Deserialize)]
struct Rules {
    rules: Vec<RuleValue>,
    behavior: Behavior,
    destination: Source,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RuleValue {
    tool_name: String,
    rule_content: Option<String>,
}

impl Conversation {
    /// `agent` is the subagent that wants the tool, if one does.
    pub(super) fn ask(self: &Arc<Self>, tool: &Tool, answer: oneshot::Sender<Answer>, agent: Option<&str>) {
        let question = Question { tool: tool.clone(), answer };
        let (permission, input) =
            self.with_attempt(tool, |it| (it.permission.clone(), it.input.clone())).unwrap_or_default();
        let reason = match permission {
            Some(Permission::Denied(denial)) => return self.deny(question, denial),
            Some(Permission::Allowed("hook", _)) if input.get("answers").is_some() => {
                return self.settle(question, &json!({"behavior": "allow", "updatedInput": input}), true);
            }
            Some(Permission::Needed(reason)) => reason,
            _ => json!({}),
        };
        let mut request = self.permission_request(tool, &input, reason);
        let mut fields =
            json!({"tool_name": request["tool_name"], "tool_input": input, "tool_use_id": tools::use_id(tool)});
        if let Some(suggestions) = request.get("permission_suggestions") {
            fields["permission_suggestions"] = suggestions.clone();
        }
        if let Some(agent) = agent {
            request["agent_id"] = agent.into();
        }

        // `ask` promises a request in any mode.
        let unasked = self.unasked(&tool.action).filter(|_| !tool.only_asks);
        let request_id = crate::uuid();
        if unasked.is_none() {
            if self.state().input_ended {
                return;
            }
            self.with_attempt(tool, |attempt| attempt.permission = Some(Permission::Pending));
            self.announce("requires_action");
            self.send(json!({"type": "control_request", "request_id": request_id, "request": request}));
        }
        let hooks = self.run_hooks("PermissionRequest", fields, agent);
        let this = self.clone();
        let (question, is_mode_against) = match unasked {
            Some(denial) => (Some((question, denial)), self.state().permission_mode == "dontAsk"),
            None => (self.state().questions.insert(request_id.clone(), question).and(None), false),
        };
        tokio::spawn(async move {
            let said = if is_mode_against { Default::default() } else { hooks.await };
            let decision = said.decision.or(said.block.map(|message| json!({"behavior": "deny", "message": message})));
            let decision = said.lacked.map(|what| json!({"behavior": "deny", "message": lacks(what)})).or(decision);
            match (question, decision) {
                (Some((question, denial)), None) => this.deny(question, denial),
                (Some((question, _)), Some(decision)) => this.settle(question, &decision, true),
                (None, Some(decision)) => {
                    let Some(question) = this.state().questions.remove(&request_id) else { return };
                    this.send(json!({"type": "control_cancel_request", "request_id": request_id}));
                    this.settle(question, &decision, true);
                }
                (None, None) => {}
            }
        });
    }

    fn deny(&self, Question { tool, .. }: Question, denial: Denial) {
        if let Some(fields) = denial.notice.clone() {
            let notice = json!({"type": "system", "subtype": "permission_denied", "tool_name": tools::name(&tool.action),
                                "tool_use_id": tools::use_id(&tool), "message": denial.message});
            self.emit(with(notice, fields));
        }
        self.with_attempt(&tool, |attempt| attempt.permission = Some(Permission::Denied(denial)));
    }

    /// The body of `can_use_tool`. A host allows a tool for good by sending the suggestions back.
    fn permission_request(&self, tool: &Tool, input: &Value, reason: Value) -> Value {
        let name = tools::name(&tool.action);
        let rule = |rule: Value| json!([{"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "localSettings"}]);
        let fields = match &tool.action {
            Action::Shell(shell) => json!({
                "description": shell.label(),
                "permission_suggestions": rule(json!({"toolName": name, "ruleContent": shell.run})),
                "decision_reason": NEEDS_APPROVAL, "decision_reason_type": "other",
            }),
            Action::Edit(change) if self.state().permission_mode == "plan" => {
                json!({"description": change.file.name, "decision_reason_type": "mode"})
            }
            Action::Edit(change) => json!({"description": change.file.name,
                "permission_suggestions": [{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]}),
            Action::Read(file) => json!({"description": file.name}),
            Action::Question(_) => json!({"requires_user_interaction": true}),
            Action::Plan(_) => json!({"auto_mode_offered": true, "requires_user_interaction": true}),
            Action::Call { server, call } => json!({
                "display_name": message::title(&call.tool),
                "mcp_server": {"name": server, "source": self.state().mcp.source(server)},
                "permission_suggestions": rule(json!({"toolName": name})), "server_policy_ask_only": true,
            }),
            _ => json!({}),
        };
        let request = json!({"subtype": "can_use_tool", "tool_name": name, "display_name": name, "input": input,
                             "tool_use_id": tools::use_id(tool)});
        with(with(request, fields), reason)
    }

    /// Acts on the answer of the host, or of its hook.
    pub(super) fn settle(&self, Question { tool, answer }: Question, response: &Value, by_hook: bool) {
        let (allowed, input) = (response["behavior"] == "allow", &response["updatedInput"]);
        let message = response["message"].as_str().unwrap_or("Permission denied");
        let permission = match (allowed, by_hook) {
            (true, true) => Permission::Allowed("hook", Some("hook")),
            (true, false) => Permission::Allowed("user_temporary", None),
            (false, true) => Permission::Denied(Denial::by_hook(message)),
            (false, false) => Permission::Denied(Denial::new(message, "user_reject", None)),
        };
        let was = self.with_attempt(&tool, |attempt| attempt.permission.replace(permission));
        if allowed {
            self.update_permissions(&response["updatedPermissions"]);
        }
        if matches!(was, Some(Some(Permission::Pending))) {
            self.announce("running");
        }
        let choice = match &tool.action {
            Action::Question(question) if allowed => input["answers"][&question.text].as_str().map(str::to_owned),
            Action::Plan(_) if allowed && self.state().permission_mode == "plan" => {
                self.set_mode("default");
                None
            }
            _ => None,
        };
        let instead = if allowed { self.rewrite(&tool, input) } else { None };
        let _ = answer.send(Answer { instead, ..Answer::chosen(allowed, choice) });
        if response["interrupt"] == true {
            self.session().interrupt();
        }
    }

    fn update_permissions(&self, updates: &Value) {
        for update in updates.as_array().into_iter().flatten() {
            match Update::deserialize(update) {
                Ok(Update::SetMode { mode }) => self.set_mode(&mode),
                Ok(Update::AddRules(rules)) => self.change_rules(rules, |old, new| old.extend_from_slice(new)),
                Ok(Update::ReplaceRules(rules)) => self.change_rules(rules, |old, new| *old = new.to_vec()),
                Ok(Update::RemoveRules(rules)) => {
                    self.change_rules(rules, |old, new| old.retain(|it| !new.contains(it)))
                }
                Ok(Update::AddDirectories) => {}
                Err(error) => {
                    eprintln!("understudy: {}: {error}", lacks(format_args!("the permission update {update}")));
                    self.host.note_unknown(format!("updatedPermissions: {update}"));
                }
            }
        }
    }

    fn change_rules(&self, Rules { rules, behavior, destination }: Rules, change: fn(&mut Vec<Value>, &[Value])) {
        let text = |RuleValue { tool_name, rule_content }| match rule_content {
            Some(content) => json!(format!("{tool_name}({content})")),
            None => json!(tool_name),
        };
        let rules: Vec<_> = rules.into_iter().map(text).collect();
        self.state().settings.change_rules(destination, behavior, &self.cwd, |old| change(old, &rules));
    }
}
