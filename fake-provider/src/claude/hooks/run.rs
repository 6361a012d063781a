//! Running hooks: a request to the host for a callback, and a process for a command.

use std::{process::Stdio, sync::Arc};

use contracts::journal::Event;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{Handler, Hook, Said};
use crate::claude::{Conversation, frames::with, requests::Failure, tools, transcript};

impl Conversation {
    /// Runs the hooks of an event side by side. `fields` are its own, and `agent` is the subagent at work.
    pub(in crate::claude) fn run_hooks(
        self: &Arc<Self>,
        event: &'static str,
        fields: Value,
        agent: Option<&str>,
    ) -> impl Future<Output = Said> + use<> {
        let keys = ["tool_name", "agent_type", "trigger", "source", "error"];
        let subject = keys.iter().find_map(|key| fields[key].as_str()).filter(|_| event != "Interrupt");
        let label = subject.map_or(event.to_owned(), |subject| format!("{event}:{subject}"));
        let hooks: Vec<Hook> =
            self.state().hooks().filter(|hook| hook.event == event && hook.matches(subject)).collect();
        let (this, agent) = (self.clone(), agent.map(str::to_owned));
        async move {
            let mut said = Said::default();
            if hooks.is_empty() {
                return said;
            }
            let (input, id) = this.hook_input(event, fields, agent);
            let answers = join_all(hooks.iter().map(|hook| this.run_hook(hook, &input, &id))).await;
            for (hook, answer) in hooks.iter().zip(answers) {
                match (&hook.handler, answer) {
                    (Handler::Lacked(what), _) => said.lacked = Some(what.clone()),
                    (_, Ok(answer)) => said.take(&label, &answer),
                    (Handler::Callback(id), Err(Failure::Refused(_))) => said.fail(hook, id),
                    (Handler::Callback(_), Err(Failure::Unanswered)) => said.is_unanswered = true,
                    (Handler::Command(command), Err(_)) if hook.blocks_on_failure => {
                        said.block = Some(format!("[{command}]: failed; blocking because onFailure is \"block\""));
                    }
                    (Handler::Command(_), Err(_)) => {}
                }
            }
            // Only the model would see it.
            for text in said.context.iter().cloned() {
                this.host.link.note(Some(&this.key), Event::Injected { text });
            }
            said
        }
    }

    /// What a hook is given, and the id under which it is asked.
    fn hook_input(&self, event: &str, mut fields: Value, agent: Option<String>) -> (Value, String) {
        let state = self.state();
        let id = match fields["tool_use_id"].as_str() {
            Some(id) => id.to_owned(),
            None if event == "PostToolBatch" => format!("hook-{}", crate::uuid()),
            None => crate::uuid(),
        };
        if event == "PermissionRequest" {
            json_patch::merge(&mut fields, &json!({"tool_use_id": null}));
        }
        let path = transcript::place(&self.cwd, &state.id).unwrap_or_default();
        let mut input = json!({"session_id": state.id, "transcript_path": path.to_string_lossy(), "cwd": self.cwd,
                               "prompt_id": state.prompt_id, "hook_event_name": event});
        let is_of_a_reply = ["Tool", "Permission", "Stop", "Interrupt"].iter().any(|word| event.contains(word));
        if is_of_a_reply {
            let model = json!({"effort": {"level": state.effort}, "model": state.model,
                               "context_window": {"context_window_size": 200_000}});
            input = with(input, model);
        }
        if is_of_a_reply && event != "StopFailure" || event == "UserPromptSubmit" {
            input["permission_mode"] = state.permission_mode.clone().into();
        }
        if let Some(agent) = agent {
            input = with(input, json!({"agent_id": agent, "agent_type": tools::AGENT_TYPE}));
        }
        (with(input, fields), id)
    }

    async fn run_hook(self: &Arc<Self>, hook: &Hook, input: &Value, id: &str) -> Result<Value, Failure> {
        match &hook.handler {
            Handler::Callback(callback) => {
                let request =
                    json!({"subtype": "hook_callback", "callback_id": callback, "input": input, "tool_use_id": id});
                self.request(request, hook.limit).await
            }
            Handler::Command(command) => tokio::select! {
                answer = self.run_command(command, input) => answer.map_err(|error| Failure::Refused(error.to_string())),
                () = tokio::time::sleep(hook.limit) => Err(Failure::Unanswered),
                () = self.interrupted.notified() => Err(Failure::Unanswered),
            },
            Handler::Lacked(_) => Err(Failure::Unanswered),
        }
    }

    /// A command's answer, in the form of a callback's.
    async fn run_command(&self, command: &str, input: &Value) -> std::io::Result<Value> {
        let env = self.state().settings.env();
        let mut shell = tokio::process::Command::new("sh");
        shell.args(["-c", command]).current_dir(&self.cwd).envs(env).env("CLAUDE_PROJECT_DIR", &self.cwd);
        let mut child =
            shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        let (stdin, line) = (child.stdin.take(), format!("{input}\n"));
        // A hook need not read its input.
        let feed = async move { stdin?.write_all(line.as_bytes()).await.ok() };
        let output = tokio::join!(feed, child.wait_with_output()).1?;
        let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        match (output.status.code(), serde_json::from_str(&printed)) {
            (Some(2), _) => Ok(json!({"decision": "block", "reason": format!("[{command}]: {errors}")})),
            (Some(0), Ok(answer @ Value::Object(_))) => Ok(answer),
            (Some(0), _) if input["hook_event_name"] == "UserPromptSubmit" && !printed.trim().is_empty() => {
                Ok(json!({"hookSpecificOutput": {"additionalContext": printed.trim()}}))
            }
            (Some(0), _) => Ok(json!({})),
            _ => Err(std::io::Error::other(output.status.to_string())),
        }
    }
}
