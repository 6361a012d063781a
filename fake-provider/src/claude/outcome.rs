//! The frame with a tool's result.

use serde_json::{Value, json};

use super::{
    attempt::Attempt,
    frames::{self, with},
    permission::{Denial, Permission},
    tools,
};
use crate::engine::{Action, Change, File, Tool, ToolEnd, grep_lines};

pub struct Outcome {
    /// The fields of the `tool_result` block, which the model reads.
    block: Value,
    /// The same for the host, as data.
    details: Value,
    /// How the call went.
    meta: Value,
}

impl Outcome {
    pub fn new(content: impl Into<Value>, details: Value) -> Self {
        Self { block: json!({"content": content.into()}), details, meta: json!({}) }
    }

    pub fn failure(text: &str) -> Self {
        Self {
            block: json!({"content": text, "is_error": true}),
            details: json!(format!("Error: {text}")),
            meta: json!({}),
        }
    }

    fn printed(stdout: &str, fields: Value) -> Self {
        let output =
            json!({"stdout": stdout, "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false});
        let text = if stdout.is_empty() { "(Bash completed with no output)" } else { stdout };
        Self { block: json!({"content": text, "is_error": false}), details: with(output, fields), meta: json!({}) }
    }

    pub fn noting(self, meta: Value) -> Self {
        Self { meta: with(self.meta, meta), ..self }
    }

    pub fn allowed(self, permission: Option<&Permission>) -> Self {
        let decision = match permission {
            Some(Permission::Allowed(source, Some(reason))) => json!({"source": source, "reason_type": reason}),
            Some(Permission::Allowed(source, None)) => json!({"source": source}),
            _ => json!({"source": "config"}),
        };
        self.noting(json!({"permission_decision": with(json!({"decision": "accept"}), decision)}))
    }

    /// For a shell in the background, if it was a steer that moved it there.
    pub fn moved(mut self, was_moved: bool) -> Self {
        if let Some(id) = self.details["backgroundTaskId"].as_str().filter(|_| was_moved) {
            self.block["content"] = format!("Command was moved to the background (ID: {id}).").into();
            self.details["backgroundedToDeliverMessage"] = true.into();
        }
        self
    }

    /// What the model reads.
    pub fn content(&self) -> &Value {
        &self.block["content"]
    }

    /// The event that hooks hear of when a tool has run, with its fields.
    pub fn for_hooks(&self) -> (&'static str, Value) {
        match self.block["is_error"] == true {
            true => ("PostToolUseFailure", json!({"error": self.content(), "is_interrupt": false, "duration_ms": 0})),
            false => ("PostToolUse", json!({"tool_response": self.details, "duration_ms": 0})),
        }
    }

    /// Takes a hook's `updatedToolOutput`. Returns whether the fake knows how the model is shown that tool's output.
    pub fn replace(&mut self, tool: &str, output: Value) -> bool {
        self.block["content"] = match output.get("stdout") {
            Some(stdout) if tool == "Bash" => stdout.clone(),
            _ if tool.starts_with("mcp__") => output.clone(),
            _ => return false,
        };
        self.details = output;
        true
    }

    pub fn frame(self, id: &str) -> Value {
        let frame = frames::user(with(json!({"type": "tool_result", "tool_use_id": id}), self.block));
        let frame = with(frame, json!({"tool_use_result": self.details}));
        match self.meta == json!({}) {
            true => frame,
            false => with(frame, json!({"tool_result_meta": [with(json!({"id": id}), self.meta)]})),
        }
    }

    pub fn of(tool: &Tool, end: &ToolEnd, attempt: &Attempt, cwd: &str) -> Self {
        let permission = attempt.permission.as_ref();
        let ran = match (end, &tool.action) {
            (ToolEnd::Denied, _) => return Self::denied(permission),
            (ToolEnd::Launched, _) => unreachable!("the subagent has its own"),
            (ToolEnd::Interrupted, _) => return Self::interrupted(permission),
            (ToolEnd::Unavailable(reason), _) => return Self::unavailable(reason),
            (ToolEnd::Broken(message), _) => Self::failure(message),
            (ToolEnd::Exited { end, .. }, _) => match (end.exit_code, end.output.trim_end()) {
                (Some(0), text) => Self::printed(text, json!({})),
                (code, text) => Self::failure(format!("Exit code {}\n{text}", code.unwrap_or(137)).trim_end()),
            },
            (ToolEnd::Detached(shell), _) => {
                let (id, path) = (&shell.id, shell.output_file.to_string_lossy());
                let text = format!("Command running in background with ID: {id}. Output is being written to: {path}.");
                let task = json!({"backgroundTaskId": id, "backgroundOutputPath": path});
                Self { block: json!({"content": text, "is_error": false}), ..Self::printed("", task) }
            }
            (ToolEnd::Replied(reply), _) if reply.is_error => {
                Self::failure(&reply.text()).noting(json!({"mcp_error_source": "downstream_error"}))
            }
            (ToolEnd::Replied(reply), _) => Self::new(reply.content.clone(), json!(reply.content)),
            (ToolEnd::Found(matches), _) if matches.is_empty() => {
                Self::printed("", json!({"returnCodeInterpretation": "No matches found", "exitMeaning": "no_match"}))
            }
            (ToolEnd::Found(matches), _) => {
                // The grep that Claude Code brings leaves the `./` off.
                let lines = grep_lines(matches);
                let lines: Vec<_> = lines.lines().map(|line| line.strip_prefix("./").unwrap_or(line)).collect();
                Self::printed(&lines.join("\n"), json!({}))
            }
            (ToolEnd::NotFound, Action::Search { within, .. }) => {
                Self::failure(&format!("Exit code 2\ngrep: {}: No such file or directory", within.name))
            }
            (ToolEnd::NotFound, _) => {
                Self::failure(&format!("File does not exist. Note: your current working directory is {cwd}."))
                    .noting(json!({"file_refusal": {"reason": "file_not_found"}}))
            }
            (ToolEnd::Text(text), Action::Read(file)) => Self::read(file, text),
            (ToolEnd::Chosen(choice), _) => Self::answered(tool, choice.as_deref()),
            (ToolEnd::Done, Action::Edit(change)) => Self::written(change),
            (ToolEnd::Done, Action::Plan(plan)) => Self::new(
                format!("User has approved your plan.\n\n## Approved Plan:\n{plan}"),
                json!({"plan": plan, "isAgent": false, "filePath": tools::plan_file(tool).to_string_lossy()}),
            ),
            (ToolEnd::Done | ToolEnd::Text(_), _) => unreachable!("a list and a subagent make their own results"),
        };
        let mut ran = ran.allowed(permission);
        if attempt.is_rewritten {
            ran.meta["input_changed"] = true.into();
            if let Some(modified) = ran.details.get_mut("userModified") {
                *modified = true.into();
            }
        }
        ran
    }

    fn denied(permission: Option<&Permission>) -> Self {
        let Denial { message, meta, .. } = match permission {
            Some(Permission::Denied(denial)) => denial.clone(),
            _ => Denial::new("Permission denied", "user_reject", None),
        };
        let plain = message.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
        Self { block: json!({"content": message, "is_error": true}), meta, ..Self::failure(plain) }
    }

    pub fn interrupted(permission: Option<&Permission>) -> Self {
        let when = match permission {
            Some(Permission::Pending) => json!({"call_ended": "stopped_before_run"}),
            Some(Permission::Allowed(..)) => json!({"call_ended": "stopped_during_run"}),
            _ => json!({}),
        };
        Self {
            details: json!("User rejected tool use"),
            ..Self::failure("The user doesn't want to proceed with this tool use.")
        }
        .noting(with(json!({"non_execution_kind": "user-rejected"}), when))
    }

    fn unavailable(reason: &str) -> Self {
        let (text, meta) = match reason.starts_with("No such tool") {
            true => (format!("Error: {reason}"), json!({"call_ended": "target_unavailable"})),
            false => (reason.to_owned(), json!({})),
        };
        let block = json!({"content": format!("<tool_use_error>{text}</tool_use_error>"), "is_error": true});
        Self { block, meta, ..Self::failure(reason) }
    }

    fn read(file: &File, text: &str) -> Self {
        let lines: Vec<_> = (1..).zip(text.split('\n')).map(|(number, line)| format!("{number}\t{line}")).collect();
        let content = match text {
            "" => "<system-reminder>Warning: the file exists but the contents are empty.</system-reminder>".to_owned(),
            _ => lines.join("\n"),
        };
        let file = json!({"filePath": file.path.to_string_lossy(), "content": text, "numLines": lines.len(),
                          "startLine": 1, "totalLines": lines.len()});
        Self::new(content, json!({"type": "text", "file": file}))
    }

    pub fn written(change: &Change) -> Self {
        let path = change.file.path.to_string_lossy();
        let (kind, text, patch) = match change.before {
            None => ("create", format!("File created successfully at: {path}"), Vec::new()),
            Some(_) => ("update", format!("The file {path} has been updated successfully."), structured_patch(change)),
        };
        let details = json!({"type": kind, "filePath": path, "content": change.after, "structuredPatch": patch,
                             "originalFile": change.before, "userModified": false});
        Self::new(text, details).noting(json!({"write_kind": kind}))
    }

    fn answered(tool: &Tool, choice: Option<&str>) -> Self {
        let question = tool.action.command();
        let (text, answers) = match choice {
            Some(choice) => {
                (format!("Your questions have been answered: \"{question}\"=\"{choice}\"."), json!({question: choice}))
            }
            None => ("The user did not answer the questions.".to_owned(), json!({})),
        };
        Self::new(text, with(tools::input(tool), json!({"answers": answers})))
    }
}

fn structured_patch(change: &Change) -> Vec<Value> {
    let diff = change.diff();
    let hunk = |operations: &Vec<similar::DiffOp>| {
        let old = operations[0].old_range().start..operations[operations.len() - 1].old_range().end;
        let new = operations[0].new_range().start..operations[operations.len() - 1].new_range().end;
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        let lines: Value =
            changes.map(|line| format!("{}{}", line.tag(), line.value().trim_end_matches('\n'))).collect();
        json!({"oldStart": old.start + 1, "oldLines": old.len(), "newStart": new.start + 1, "newLines": new.len(),
               "lines": lines})
    };
    diff.grouped_ops(3).iter().filter(|operations| !operations.is_empty()).map(hunk).collect()
}
