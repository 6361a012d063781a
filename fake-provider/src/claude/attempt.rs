//! What is known of a use of a tool between its call and its result.

use std::path::Path;

use contracts::{
    Short,
    script::{Call, Shell, Step, Subagent},
    work::{Edit, InnerPath},
};
use serde_json::Value;

use super::{Conversation, permission::Permission, tools};
use crate::{
    engine::{Action, Tool},
    surface::lacks,
};

#[derive(Default)]
pub struct Attempt {
    pub id: String,
    pub name: String,
    /// As the host has last rewritten it, if it has.
    pub input: Value,
    pub is_rewritten: bool,
    /// `None` until its `PreToolUse` hooks have answered.
    pub permission: Option<Permission>,
    /// A hook wants the turn to end after it.
    pub is_last: bool,
    /// What hooks have said to the user, which comes with its result.
    pub notices: Vec<Value>,
}

impl Attempt {
    pub fn new(call: &tools::Use) -> Self {
        Self { id: call.id.clone(), name: call.name.clone(), input: call.input.clone(), ..Self::default() }
    }
}

impl Conversation {
    pub(super) fn with_attempt<T>(&self, tool: &Tool, work: impl FnOnce(&mut Attempt) -> T) -> Option<T> {
        let id = tools::use_id(tool);
        self.state().attempts.iter_mut().rfind(|attempt| attempt.id == id).map(work)
    }

    /// The step that does what `updatedInput` says, unless that changes nothing.
    pub(super) fn rewrite(&self, tool: &Tool, input: &Value) -> Option<Result<Step, String>> {
        // A question's input comes back with the answer in it.
        let is_answer = matches!(tool.action, Action::Question(_));
        let is_new = input.as_object().is_some_and(|fields| !fields.is_empty())
            && self.with_attempt(tool, |attempt| {
                let is_new = std::mem::replace(&mut attempt.input, input.clone()) != *input;
                attempt.is_rewritten |= is_new && !is_answer;
                is_new
            })?;
        let step = (is_new && !is_answer).then(|| self.step_for(&tool.action, input))?;
        let name = tools::name(&tool.action);
        Some(step.ok_or_else(|| lacks(format_args!("this `updatedInput` for {name}: {input}"))))
    }

    fn step_for(&self, action: &Action, input: &Value) -> Option<Step> {
        let text = |field: &str| input[field].as_str().map(str::to_owned);
        let path = || {
            let path = Path::new(input["file_path"].as_str()?);
            InnerPath::try_from(path.strip_prefix(&self.cwd).unwrap_or(path).to_str()?.to_owned()).ok()
        };
        let background = input["run_in_background"] == true;
        Some(match action {
            Action::Shell(_) | Action::Search { .. } => {
                Step::Shell(Short(Shell { run: text("command")?, background, description: text("description") }))
            }
            Action::Call { server, call } => {
                Step::Call(Call { args: input.as_object()?.clone(), server: Some(server.clone()), ..call.clone() })
            }
            Action::Edit(_) => Step::Edit(Edit { path: path()?, text: text("content")? }),
            Action::Read(_) if input.as_object()?.len() == 1 => Step::Read(path()?),
            Action::Plan(plan) => Step::Plan(text("plan").unwrap_or_else(|| plan.clone())),
            // The engine keeps the steps that the script gave it.
            Action::Subagent { background: own, .. } if background == *own => {
                Step::Subagent(Subagent { task: text("prompt")?, steps: vec![], background })
            }
            _ => return None,
        })
    }
}
