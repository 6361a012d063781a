//! What a user's client asks of a thread.

use contracts::{
    Provider,
    t3::model::{MessageId, RunId, SendMode, ThreadId},
};
use serde_json::json;

use super::{Client, new_id, records::read, settings};
use crate::Result;

pub struct NewThread<'a> {
    pub project: &'a str,
    pub title: &'a str,
    pub provider: Provider,
    pub model: &'a str,
    pub supervised: bool,
    pub text: &'a str,
}

pub enum Command<'a> {
    /// `active` is the thread's active run, which a steer or a restart needs.
    Send {
        id: &'a MessageId,
        text: &'a str,
        mode: SendMode,
        active: Option<&'a RunId>,
    },
    Stop,
    Interrupt(&'a RunId),
    ResumeQueue,
    StartQueued(&'a RunId),
    Answer {
        request: &'a str,
        allow: bool,
    },
}

impl Client {
    pub async fn launch(&self, thread: NewThread<'_>) -> Result<ThreadId> {
        let NewThread { project, title, provider, model, supervised, text } = thread;
        let launch = json!({
            "commandId": new_id(), "projectId": project, "title": title,
            "modelSelection": {"instanceId": settings::instance_id(provider), "model": model},
            "runtimeMode": if supervised { "approval-required" } else { "full-access" },
            "interactionMode": "default", "workspaceStrategy": {"type": "root"},
            "initialMessage": {"text": text, "attachments": []},
        });
        let launched = self.rpc.call("orchestration.launchThread", launch).await?;
        Ok(read(&launched, "the answer to launchThread", "threadId")?)
    }

    pub async fn command(&self, thread: &ThreadId, command: Command<'_>) -> Result<()> {
        let (kind, fields) = match command {
            Command::Send { id, text, mode, active } => {
                let mode = match mode {
                    SendMode::Auto if active.is_none() => json!({"type": "start_immediately"}),
                    SendMode::Auto | SendMode::Queue => json!({"type": "queue_after_active"}),
                    SendMode::Steer => json!({"type": "steer_active", "targetRunId": active}),
                    SendMode::Restart => json!({"type": "restart_active", "targetRunId": active}),
                };
                let fields = json!({"createdBy": "user", "creationSource": "web", "messageId": id, "text": text,
                                    "attachments": [], "dispatchMode": mode});
                ("message.dispatch", fields)
            }
            Command::Stop => ("thread.stop", json!({})),
            Command::Interrupt(run) => ("run.interrupt", json!({"runId": run})),
            Command::ResumeQueue => ("queue.resume", json!({})),
            Command::StartQueued(run) => ("queued-run.start", json!({"runId": run})),
            Command::Answer { request, allow } => {
                let decision = if allow { "accept" } else { "decline" };
                ("runtime-request.respond", json!({"requestId": request, "decision": decision}))
            }
        };
        self.dispatch(kind, thread, fields).await.map(drop)
    }
}
