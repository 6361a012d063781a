//! Shells as Claude Code reports them: as tasks.

use contracts::time;
use serde_json::{Value, json};

use super::{Conversation, frames::with, tools};
use crate::engine::{Finished, Job};

fn task(job: &Job, subtype: &str, fields: Value) -> Value {
    with(json!({"type": "system", "subtype": subtype, "task_id": job.shell.id, "run_id": job.tool.id}), fields)
}

pub fn started(job: &Job, background: bool) -> Value {
    let fields = json!({"tool_use_id": tools::use_id(&job.tool), "description": tools::label(&job.tool),
                        "is_backgrounded": background, "task_type": "local_bash"});
    task(job, "task_started", fields)
}

/// A task as a `Stop` hook is shown it.
pub fn summary(job: &Job) -> Value {
    json!({"id": job.shell.id, "type": "shell", "status": "running", "description": tools::label(&job.tool),
           "command": job.tool.action.command()})
}

fn updated(job: &Job, status: &str) -> Value {
    task(job, "task_updated", json!({"patch": {"status": status, "end_time": time::now_ms()}}))
}

/// The notice of a task's end, as it is for a task that has no output to point to.
pub fn notification(job: &Job, status: &str) -> Value {
    let fields = json!({"tool_use_id": tools::use_id(&job.tool), "status": status, "output_file": "",
                        "summary": tools::label(&job.tool),
                        "duration_ms": time::now_ms().saturating_sub(job.shell.at)});
    task(job, "task_notification", fields)
}

impl Conversation {
    /// `was_moved` says that the host knows it already, as a task in the foreground.
    pub(super) fn add_task(&self, job: Job, was_moved: bool) {
        let frame = match was_moved {
            true => task(&job, "task_updated", json!({"patch": {"is_backgrounded": true}})),
            false => started(&job, true),
        };
        self.state().jobs.push(job);
        self.list_tasks();
        self.emit(frame);
    }

    /// Reports that a background shell ended by itself.
    pub(super) fn end_task(&self, Finished { job, end }: &Finished) {
        let (status, how) = match end.exit_code {
            Some(0) => ("completed", "completed (exit code 0)".to_owned()),
            code => ("failed", format!("failed with exit code {}", code.unwrap_or(137))),
        };
        let summary = format!("Background command \"{}\" {how}", tools::label(&job.tool));
        self.remove_task(&job.shell.id, status, status, Some(summary));
    }

    /// Reports that the host has stopped a background shell.
    pub(super) fn stop_task(&self, id: &str) {
        self.remove_task(id, "killed", "stopped", None);
    }

    /// Reports that every background shell is about to die with the process.
    pub(super) fn drop_tasks(&self) {
        let jobs = std::mem::take(&mut self.state().jobs);
        for job in &jobs {
            self.emit(notification(job, "stopped"));
            self.emit(updated(job, "killed"));
        }
        if !jobs.is_empty() {
            self.list_tasks();
        }
    }

    /// Does nothing for a task whose end has been reported.
    fn remove_task(&self, id: &str, patch: &str, status: &str, summary: Option<String>) {
        let Some(job) = self.state().jobs.extract_if(.., |job| job.shell.id == id).next() else { return };
        self.emit(updated(&job, patch));
        let summary = summary.unwrap_or_else(|| tools::label(&job.tool));
        let output = json!({"output_file": job.shell.output_file.to_string_lossy(), "summary": summary});
        self.emit(with(notification(&job, status), output));
        self.list_tasks();
    }

    pub(super) fn list_tasks(&self) {
        let entry = |job: &Job| {
            json!({"task_id": job.shell.id, "run_id": job.tool.id, "task_type": "local_bash",
                   "description": tools::label(&job.tool), "start_time": job.shell.at})
        };
        let mut tasks: Vec<_> = self.state().jobs.iter().map(entry).collect();
        tasks.extend(self.state().agents.clone());
        self.emit(json!({"type": "system", "subtype": "background_tasks_changed", "tasks": tasks}));
    }
}
