//! One use of a tool as the model asks for it: its id, its name and its input.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::config_folder;
use crate::engine::{Action, Tool};

/// A `tool_use` block. One step may take several.
pub struct Use {
    pub id: String,
    pub name: String,
    pub input: Value,
    /// The server and the tool, for an MCP call.
    pub mcp: Option<(String, String)>,
}

impl Use {
    pub fn of(tool: &Tool) -> Self {
        let mcp = match &tool.action {
            Action::Call { server, call } => Some((server.clone(), call.tool.clone())),
            _ => None,
        };
        Self { id: use_id(tool), name: name(&tool.action), input: input(tool), mcp }
    }

    pub fn new(name: &str, input: Value) -> Self {
        Self { id: format!("toolu_{}", crate::hex_id()), name: name.to_owned(), input, mcp: None }
    }

    pub fn block(&self) -> Value {
        json!({"type": "tool_use", "id": self.id, "name": self.name, "input": self.input})
    }
}

pub const AGENT_TYPE: &str = "general-purpose";

/// A tool's name, given one that it may once have had.
pub fn current_name(name: &str) -> &str {
    if name == "Task" { "Agent" } else { name }
}

pub fn use_id(tool: &Tool) -> String {
    format!("toolu_{}", tool.id)
}

pub fn name(action: &Action) -> String {
    let name = match action {
        // This release has no tool for searching, and has the model run grep.
        Action::Shell(_) | Action::Search { .. } => "Bash",
        Action::Call { server, call } => return format!("mcp__{server}__{}", call.tool),
        Action::Edit(_) => "Write",
        Action::Read(_) => "Read",
        Action::Todo(_) => "TaskCreate",
        Action::Plan(_) => "ExitPlanMode",
        Action::Question(_) => "AskUserQuestion",
        Action::Subagent { .. } => "Agent",
    };
    name.to_owned()
}

pub fn plan_file(tool: &Tool) -> PathBuf {
    config_folder().join(format!("plans/{}.md", tool.id))
}

pub fn input(tool: &Tool) -> Value {
    match &tool.action {
        Action::Shell(shell) if shell.background => {
            json!({"command": shell.run, "description": shell.label(), "run_in_background": true})
        }
        Action::Shell(shell) => json!({"command": shell.run, "description": shell.label()}),
        Action::Search { .. } => json!({"command": tool.action.command()}),
        Action::Call { call, .. } => call.args.clone().into(),
        Action::Edit(change) => json!({"file_path": change.file.path.to_string_lossy(), "content": change.after}),
        Action::Read(file) => json!({"file_path": file.path.to_string_lossy()}),
        Action::Todo(items) => json!({"todos": items}),
        Action::Plan(plan) => json!({"plan": plan, "planFilePath": plan_file(tool).to_string_lossy()}),
        Action::Question(question) => {
            let options: Value =
                question.options.iter().map(|option| json!({"label": option, "description": option})).collect();
            json!({"questions": [{"question": question.text, "header": "Question", "options": options,
                   "multiSelect": false}]})
        }
        Action::Subagent { task, background } => {
            json!({"description": task, "prompt": task, "subagent_type": AGENT_TYPE, "run_in_background": background})
        }
    }
}

pub fn label(tool: &Tool) -> String {
    match &tool.action {
        Action::Shell(shell) => shell.label().to_owned(),
        other => other.command().into_owned(),
    }
}
