//! A tool's life as Codex tells it: its item, the request to the host, and its end.

use contracts::{lock, time, work::Progress};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{items, thread::OpenItem, voice::Speaker};
use crate::{
    engine::{self, Action, Answer, Change, Tool, ToolEnd, grep_lines},
    host::{ShellEnd, Started},
    jsonrpc::Question,
};

impl Speaker<'_> {
    /// Codex has no tool to read or search with, so those are commands.
    fn item(&self, tool: &Tool) -> Value {
        match &tool.action {
            Action::Call { server, call } => items::mcp_call(tool, server, call),
            Action::Edit(change) => items::file_change(tool, change),
            _ => items::command(tool, &self.thread.state().history.cwd.to_string_lossy()),
        }
    }

    pub fn keep_open(&self, tool: &Tool, item: Value, shell: Option<String>) {
        self.thread.state().open.insert(tool.id.clone(), OpenItem { turn: self.turn.clone(), item, shell });
    }

    pub fn take_open(&self, tool: &Tool) -> Option<OpenItem> {
        self.thread.state().open.remove(&tool.id)
    }

    /// The rest are announced later: when they need approval, have a process, or are done.
    pub fn tool_started(&self, tool: &Tool) {
        if matches!(&tool.action, Action::Call { server, call } if self.thread.state().config.offers(server, &call.tool))
        {
            self.keep_open(tool, self.start(self.item(tool)), None);
        }
    }

    pub fn ask(&self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        let item = self.start(self.item(tool));
        let (method, params) = match tool.action {
            Action::Edit(_) => (
                "item/fileChange/requestApproval",
                json!({"itemId": item["id"], "startedAtMs": item["startedAtMs"], "reason": null, "grantRoot": null}),
            ),
            _ => ("item/commandExecution/requestApproval", items::approval(&item, &tool.action.command())),
        };
        self.keep_open(tool, item, None);
        self.request(method, params, "waitingOnApproval", Question::new(&self.thread.owner, tool, answer));
    }

    pub fn question(&self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        let Action::Question(question) = &tool.action else { return };
        let params = items::question(tool, question);
        let question = Question::new(&self.thread.owner, tool, answer);
        self.request("item/tool/requestUserInput", params, "waitingOnUserInput", question);
    }

    fn request(&self, method: &str, mut params: Value, flag: &str, question: Question) {
        if self.thread.wire.is_unattended {
            return;
        }
        (params["threadId"], params["turnId"]) = (json!(self.thread.id), json!(self.turn));
        self.thread.announce(json!({"type": "active", "activeFlags": [flag]}));
        let id = lock(&self.thread.wire.approvals).add(question);
        self.thread.wire.host.send(Some(&self.thread.owner), json!({"method": method, "id": id, "params": params}));
    }

    pub fn shell_started(&self, tool: &Tool, shell: &Started) {
        let item = self.with_process(tool, shell.pid);
        self.keep_open(tool, item, Some(shell.id.clone()));
    }

    /// A command's item, announced if it has not been.
    fn with_process(&self, tool: &Tool, pid: u32) -> Value {
        let with_process = |mut item: Value| {
            item["processId"] = pid.to_string().into();
            item["source"] = "unifiedExecStartup".into();
            item
        };
        match self.take_open(tool) {
            Some(approved) => with_process(approved.item),
            None => self.start(with_process(self.item(tool))),
        }
    }

    pub fn shell_ended(&self, tool: &Tool, shell: &Started, end: &ShellEnd) {
        let Some(OpenItem { turn, item, .. }) = self.take_open(tool) else { return };
        let speaker = Speaker { turn, ..*self };
        if !end.output.is_empty() {
            speaker.notify("item/commandExecution/outputDelta", json!({"itemId": item["id"], "delta": end.output}));
        }
        speaker.command_ended(item, shell.at, end.exit_code.unwrap_or(-1), &end.output);
    }

    fn command_ended(&self, mut item: Value, since: u64, exit_code: i32, output: &str) {
        if !output.is_empty() {
            item["aggregatedOutput"] = output.into();
        }
        item["exitCode"] = exit_code.into();
        items::conclude(&mut item, exit_code == 0);
        // The wait for approval does not count.
        item["durationMs"] = time::now_ms().saturating_sub(since).into();
        self.complete(item);
    }

    /// The engine reads and searches in this process.
    fn looked(&self, tool: &Tool, exit_code: i32, output: &str) {
        self.command_ended(self.with_process(tool, std::process::id()), time::now_ms(), exit_code, output);
    }

    pub fn tool_ended(&self, tool: &Tool, end: &ToolEnd) {
        let has_shell = self.thread.state().open.get(&tool.id).is_some_and(|open| open.shell.is_some());
        match (end, &tool.action) {
            (ToolEnd::Exited { shell, end }, _) => self.shell_ended(tool, shell, end),
            // The item stays open until the shell ends, which may be after the turn.
            _ if has_shell => {}
            // A plan is a part of the reply's text, so the reply goes on.
            (ToolEnd::Done, Action::Plan(text)) => return self.plan(text),
            (_, Action::Plan(text)) => return self.said(&format!("<proposed_plan>\n{text}\n</proposed_plan>")),
            (ToolEnd::Unavailable(_), _) | (_, Action::Question(_)) => {}
            (_, Action::Todo(items)) => {
                let status = |status| if status == Progress::InProgress { json!("inProgress") } else { json!(status) };
                let plan: Value =
                    items.iter().map(|item| json!({"step": item.text, "status": status(item.status)})).collect();
                self.notify("turn/plan/updated", json!({"explanation": null, "plan": plan}));
            }
            (ToolEnd::Text(text), _) => self.looked(tool, 0, text),
            (ToolEnd::Found(matches), _) => self.looked(tool, matches.is_empty().into(), &grep_lines(matches)),
            (ToolEnd::NotFound, Action::Read(file)) => {
                self.looked(tool, 1, &format!("cat: {}: No such file or directory\n", file.name));
            }
            (ToolEnd::NotFound, Action::Search { within, .. }) => {
                self.looked(tool, 2, &format!("grep: {}: No such file or directory\n", within.name));
            }
            _ => self.conclude(tool, end),
        }
        self.report_usage();
    }

    /// Completes an item that never had a process.
    fn conclude(&self, tool: &Tool, end: &ToolEnd) {
        let mut item = self.take_open(tool).map_or_else(|| self.start(self.item(tool)), |open| open.item);
        match (end, &tool.action) {
            (ToolEnd::Done, Action::Edit(change)) => return self.edited(item, change),
            (ToolEnd::Broken(_), Action::Edit(_)) => item["status"] = "failed".into(),
            (ToolEnd::Replied(reply), _) => {
                item["result"] = items::mcp_result(reply);
                items::conclude(&mut item, !reply.is_error);
            }
            (ToolEnd::Broken(message), _) => {
                item["aggregatedOutput"] = message.clone().into();
                items::conclude(&mut item, false);
            }
            (_, Action::Call { .. }) => {
                item["error"] = json!({"message": "the call was interrupted"});
                items::conclude(&mut item, false);
            }
            _ => item["status"] = "declined".into(),
        }
        self.complete(item);
    }

    fn edited(&self, mut item: Value, change: &Change) {
        item["status"] = "completed".into();
        self.complete(item);
        let path = change.file.path.clone();
        self.thread.state().changes.entry(path).or_insert_with(|| change.clone()).after.clone_from(&change.after);
        self.report_diff();
    }

    fn plan(&self, text: &str) {
        let mut item = self.start(json!({"type": "plan", "id": crate::uuid(), "text": ""}));
        // Codex takes the lines between two tags, so the last has its line break.
        let text = format!("{text}\n");
        for delta in engine::deltas(&text) {
            self.notify("item/plan/delta", json!({"itemId": item["id"], "delta": delta}));
        }
        item["text"] = text.into();
        self.complete(item);
    }
}
