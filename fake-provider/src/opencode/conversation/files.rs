//! What the tools `write`, `read` and `grep` report.

use serde_json::{Value, json};

use super::outcome::{failure, success};
use crate::engine::{Action, Match, ToolEnd};

pub fn permission_metadata(action: &Action) -> Value {
    match action {
        Action::Edit(change) => {
            let (name, (additions, deletions)) = (&change.file.name, change.size());
            // OpenCode gives a hunk's length even when that is one.
            let with_length = |word: &str| match word.starts_with(['-', '+']) && !word.contains(',') {
                true => format!("{word},1"),
                false => word.to_owned(),
            };
            let line = |line: &str| match line.starts_with("@@") {
                true => line.split(' ').map(with_length).collect::<Vec<_>>().join(" "),
                false => line.to_owned(),
            };
            let hunks: String = change.hunks().split_inclusive('\n').map(line).collect();
            let patch = format!("Index: {name}\n{}\n--- {name}\n+++ {name}\n{hunks}", "=".repeat(67));
            let status = if change.before.is_some() { "modified" } else { "added" };
            json!({"files": [{"file": name, "patch": patch, "status": status, "additions": additions,
                   "deletions": deletions}]})
        }
        Action::Search { within, .. } => json!({"root": ".", "path": within.name}),
        _ => Value::Null,
    }
}

pub fn result(action: &Action, end: &ToolEnd) -> Value {
    let text = match (action, end) {
        (Action::Edit(change), _) if change.before.is_some() => {
            format!("Wrote file successfully: {}", change.file.name)
        }
        (Action::Edit(change), _) => format!("Created file successfully: {}", change.file.name),
        (Action::Read(file), ToolEnd::Text(text)) => {
            let lines: Vec<_> = (1..).zip(text.lines()).map(|(number, line)| format!("\n{number}: {line}")).collect();
            let range = if lines.is_empty() { "0 lines".to_owned() } else { format!("lines 1-{}", lines.len()) };
            format!("Read file {}, {range}{}", file.name, lines.concat())
        }
        (_, ToolEnd::Found(matches)) => return success([listing(matches)], json!({"matches": matches.len()})),
        (Action::Search { within, .. }, _) => {
            return failure("tool.execution", &format!("Search path does not exist: {}", within.name));
        }
        (Action::Read(file), _) => return failure("tool.execution", &format!("File not found: {}", file.name)),
        _ => unreachable!("only these three end so"),
    };
    success([text], json!({}))
}

fn listing(matches: &[Match]) -> String {
    if matches.is_empty() {
        return "No matches found".to_owned();
    }
    let of_file = |matches: &[Match]| {
        let lines: String =
            matches.iter().map(|Match { line, text, .. }| format!("\n  Line {line}: {text}\n")).collect();
        format!("{}:{lines}", matches[0].file.path.display())
    };
    let files: Vec<_> = matches.chunk_by(|one, next| one.file.path == next.file.path).map(of_file).collect();
    format!("Found {} matches\n{}", matches.len(), files.join("\n\n"))
}
