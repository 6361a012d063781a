//! Which tools a thread has, which need the host's word, and what its answer does.

use std::sync::Arc;

use contracts::script::Step;
use serde_json::{Value, json};

use super::{
    items::QUESTION_ID,
    params::{ApprovalPolicy, Mode, Sandbox},
    thread::Thread,
};
use crate::{
    engine::{Action, Answer},
    jsonrpc::Question,
    surface::lacks,
};

impl Thread {
    /// Why the model cannot do this in the thread as it is set up.
    pub fn missing_tool(&self, step: &Step) -> Option<&'static str> {
        if let Step::Call(call) = step {
            let server = self.session.setup().mcp.name_for(call)?;
            return (!self.state().config.offers(&server, &call.tool)).then_some("the settings disable that tool");
        }
        let state = self.state();
        let settings = &state.history.settings;
        Some(match (step, settings.mode) {
            (Step::Question(_), Mode::Default) => "request_user_input is unavailable in Default mode",
            (Step::Plan(_), Mode::Default) => "outside Plan mode a proposed plan is plain text",
            (Step::Todo(_), _) if !state.config.has_todo_tool() => {
                "update_plan needs the setting tools.update_plan.enabled"
            }
            (Step::Todo(_), Mode::Plan) => "update_plan is not allowed in Plan mode",
            (Step::Edit(_), _)
                if settings.sandbox == Sandbox::ReadOnly && settings.approval_policy == ApprovalPolicy::Never =>
            {
                "the sandbox is read-only, and the approval policy is `never`"
            }
            _ => return None,
        })
    }

    /// What the step would need here that the fake does not have.
    pub fn lacked(&self, step: &Step) -> Option<String> {
        let settings = &self.state().history.settings;
        let is_reviewed = match step {
            Step::Subagent(_) if self.wire.is_unattended => {
                return Some(lacks("subagents in `exec`; use `app-server`"));
            }
            Step::Shell(_) | Step::Read(_) | Step::Search(_) => settings.asks(false),
            Step::Edit(_) => settings.asks(true),
            _ => false,
        };
        (is_reviewed && settings.reviewer() != "user")
            .then(|| lacks(format_args!("the approvalsReviewer `{}`, which is a model", settings.reviewer())))
    }

    pub fn asks_before(&self, action: &Action) -> bool {
        let state = self.state();
        match action {
            Action::Shell(_) | Action::Read(_) | Action::Search { .. } => state.history.settings.asks(false),
            Action::Edit(_) => state.history.settings.asks(true),
            _ => false,
        }
    }

    /// Acts on the host's answer to a request. An answer that Codex does not know is a denial.
    pub fn decide(self: &Arc<Self>, request: &Value, Question { tool, answer, .. }: Question, result: &Value) {
        let asker = self.speaking();
        asker.notify("serverRequest/resolved", json!({"requestId": request}));
        if answer.is_closed() {
            return;
        }
        asker.announce(asker.status());
        if let Action::Question(_) = tool.action {
            let choice = result["answers"][QUESTION_ID]["answers"][0].as_str().map(str::to_owned);
            let _ = answer.send(Answer::chosen(!result.is_null(), choice));
            return;
        }
        let decision = &result["decision"];
        let for_good = decision == "acceptForSession" || decision.get("acceptWithExecpolicyAmendment").is_some();
        let _ = answer.send(Answer { for_good, ..(for_good || decision == "accept").into() });
        if decision == "cancel" {
            self.stop();
        }
    }
}
