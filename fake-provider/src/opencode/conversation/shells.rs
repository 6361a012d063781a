//! Shells, which the server keeps a list of.

use contracts::time;
use serde_json::json;

use super::Conversation;
use crate::{
    engine::{Finished, Tool},
    host::{ShellEnd, Started},
    opencode::{
        common::ShellInfo,
        record::{Delivery, Item, ItemKind},
        without_nulls,
    },
};

impl Conversation {
    pub fn start_shell(&mut self, tool: &Tool, shell: &Started) {
        let info = ShellInfo {
            id: shell.id.clone(),
            status: "running",
            command: tool.action.command().into_owned(),
            cwd: self.directory().to_owned(),
            shell: "/bin/bash",
            file: shell.output_file.to_string_lossy().into_owned(),
            pid: None,
            exit: None,
            metadata: json!({"sessionID": self.id()}),
            time: json!({"started": shell.at}),
        };
        self.common.publish(Some(self.id()), &info.cwd, "shell.created", json!({"info": info}));
        self.common.state().shells.insert(shell.id.clone(), ShellInfo { pid: Some(shell.pid), ..info });
        let Some(open) = &mut self.tool else { return };
        open.shell = Some(shell.id.clone());
        let progress = json!({"id": open.id, "metadata": {"shellID": shell.id}});
        self.emit_in_step("tool.progress", progress);
    }

    /// `end` is `None` for a shell that the server killed, which it also forgets.
    pub fn end_shell(&self, id: &str, end: Option<&ShellEnd>) {
        let Some(mut info) = self.common.state().shells.remove(id) else { return };
        info.exit = end.and_then(|end| end.exit_code);
        info.status = if info.exit.is_some() { "exited" } else { "killed" };
        info.time["completed"] = time::now_ms().into();
        let exited = without_nulls(json!({"id": id, "status": info.status, "exit": info.exit}));
        self.common.publish(Some(self.id()), &info.cwd, "shell.exited", exited);
        match end {
            Some(_) => drop(self.common.state().shells.insert(id.to_owned(), info)),
            None => self.common.publish(Some(self.id()), &info.cwd, "shell.deleted", json!({"id": id})),
        }
    }

    /// Puts the end of a background shell in the inbox.
    pub fn report_shell(&mut self, Finished { job, end }: &Finished) {
        let (id, command) = (&job.shell.id, job.tool.action.command());
        self.end_shell(id, (!end.stopped).then_some(end));
        let (state, output) = if end.stopped { ("error", "Shell.NotFoundError") } else { ("completed", &*end.output) };
        let mut metadata = json!({"source": "shell", "shellID": id, "jobID": id, "state": state});
        if !end.stopped {
            json_patch::merge(&mut metadata, &json!({"truncated": false, "exit": end.exit_code}));
        }
        let text = format!("<shell id=\"{id}\" state=\"{state}\" command=\"{command}\">\n{output}\n</shell>");
        let payload = json!({"text": text, "description": command, "metadata": metadata});
        self.enqueue(Item { scripted: true, ..Item::new(None, ItemKind::Synthetic, payload, Delivery::Steer) });
    }
}
