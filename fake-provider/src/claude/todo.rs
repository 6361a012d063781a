//! The to-do list, which Claude Code changes one task at a time.

use contracts::work::{Progress, Todo};
use serde_json::{Value, json};

use super::{outcome::Outcome, tools::Use};

#[derive(Default)]
pub struct TodoList {
    made: usize,
    tasks: Vec<(String, Todo)>,
}

impl TodoList {
    /// The calls that turn this list into `wanted`. An item is known by its text.
    pub fn change_to(&mut self, wanted: &[Todo]) -> Vec<(Use, Outcome)> {
        let mut old = std::mem::take(&mut self.tasks);
        let mut calls = Vec::new();
        for item in wanted {
            let (id, status) = match old.iter().position(|(_, task)| task.text == item.text).map(|at| old.remove(at)) {
                Some((id, task)) => (id, task.status),
                None => {
                    self.made += 1;
                    calls.push(create(self.made, &item.text));
                    (self.made.to_string(), Progress::Pending)
                }
            };
            if status != item.status {
                calls.push(update(&id, status, json!(item.status)));
            }
            self.tasks.push((id, item.clone()));
        }
        calls.extend(old.iter().map(|(id, task)| update(id, task.status, json!("deleted"))));
        calls
    }

    /// The event for hooks that one of those calls brings about, with its fields.
    pub fn news_of(&self, call: &Use) -> Option<(&'static str, Value)> {
        let is_its_task =
            |(id, task): &&(String, Todo)| call.input["taskId"] == *id || call.input["subject"] == task.text;
        let (id, task) = self.tasks.iter().find(is_its_task)?;
        let event = match &*call.name {
            "TaskCreate" => "TaskCreated",
            _ if call.input["status"] == "completed" => "TaskCompleted",
            _ => return None,
        };
        Some((event, json!({"task_id": id, "task_subject": task.text, "task_description": task.text})))
    }
}

fn create(id: usize, text: &str) -> (Use, Outcome) {
    let task = json!({"task": {"id": id.to_string(), "subject": text, "description": text}});
    let outcome = Outcome::new(format!("Task #{id} created successfully: {text}"), task);
    (Use::new("TaskCreate", json!({"subject": text, "description": text})), outcome)
}

fn update(id: &str, from: Progress, to: Value) -> (Use, Outcome) {
    let field = if to == "deleted" { "deleted" } else { "status" };
    let details =
        json!({"success": true, "taskId": id, "updatedFields": [field], "statusChange": {"from": from, "to": to}});
    (
        Use::new("TaskUpdate", json!({"taskId": id, "status": to})),
        Outcome::new(format!("Updated task #{id} {field}"), details),
    )
}
