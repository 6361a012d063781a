//! What a user's client asks of a thread.

use contracts::t3::model::{MessageId, RunId, SendMode, ThreadId};
use serde_json::{Map, Value, json};

use super::{Checkpoint, Client, Dispatched, new_id, records::read};
use crate::Result;

/// The method that starts a thread.
pub const LAUNCH: &str = "orchestration.launchThread";

pub struct NewThread<'a> {
    pub project: &'a str,
    pub title: &'a str,
    /// The provider's instance and its model.
    pub model: (&'a str, &'a str),
    pub supervised: bool,
    pub plan: bool,
    /// The branch of its new worktree.
    pub branch: Option<String>,
    pub text: &'a str,
    /// A merge patch of the payload.
    pub options: &'a Map<String, Value>,
}

pub enum Command<'a> {
    /// `active` is the thread's active run, which a steer or a restart needs. `plan` is one that it implements.
    Send {
        id: &'a MessageId,
        text: &'a str,
        mode: SendMode,
        active: Option<&'a RunId>,
        attachments: Vec<Value>,
        plan: Option<&'a str>,
    },
    Stop,
    Interrupt(&'a RunId),
    ResumeQueue,
    StartQueued(&'a RunId),
    Answer {
        request: &'a str,
        decision: Decision<'a>,
    },
    LeavePlanMode,
    Fork {
        into: &'a ThreadId,
        title: &'a str,
        at: Option<&'a RunId>,
    },
    MergeInto(&'a ThreadId),
    /// An instance and a model.
    SwitchProvider(&'a str, &'a str),
    SetModel(&'a str, &'a str),
    Rollback(&'a Checkpoint),
}

pub enum Decision<'a> {
    Allow,
    AllowForSession,
    Deny,
    /// One answer, for the questions with these ids.
    Choose(&'a str, Vec<String>),
}

fn selection(instance: &str, model: &str) -> Value {
    json!({"instanceId": instance, "model": model})
}

impl Client {
    pub async fn launch(&self, thread: NewThread<'_>) -> Result<ThreadId> {
        let NewThread { project, title, model: (instance, model), supervised, plan, branch, text, options } = thread;
        // Without a branch T3 would ask a model to name one.
        let workspace = branch.map(|branch| json!({"type": "worktree", "baseRef": "main", "branch": branch}));
        let mut launch = json!({
            "commandId": new_id(), "projectId": project, "title": title, "modelSelection": selection(instance, model),
            "runtimeMode": if supervised { "approval-required" } else { "full-access" },
            "interactionMode": if plan { "plan" } else { "default" },
            "workspaceStrategy": workspace.unwrap_or(json!({"type": "root"})),
            "initialMessage": {"text": text, "attachments": []},
        });
        json_patch::merge(&mut launch, &options.clone().into());
        let launched = self.call(LAUNCH, launch, None).await?;
        Ok(read(&launched, "the answer to launchThread", "threadId")?)
    }

    pub async fn command(&self, thread: &ThreadId, command: Command<'_>) -> Result<Dispatched> {
        let between = |target: &ThreadId, at: Option<&RunId>| {
            let point = at.map_or(json!({"type": "latest_stable"}), |run| json!({"type": "run", "runId": run}));
            json!({"createdBy": "user", "creationSource": "web", "sourceThreadId": thread, "targetThreadId": target,
                   "sourcePoint": point})
        };
        let (kind, fields) = match command {
            Command::Send { id, text, mode, active, attachments, plan } => {
                let mode = match mode {
                    SendMode::Auto if active.is_none() => json!({"type": "start_immediately"}),
                    SendMode::Auto | SendMode::Queue => json!({"type": "queue_after_active"}),
                    SendMode::Steer => json!({"type": "steer_active", "targetRunId": active}),
                    SendMode::Restart => json!({"type": "restart_active", "targetRunId": active}),
                };
                let mut fields = json!({"createdBy": "user", "creationSource": "web", "messageId": id, "text": text,
                                        "attachments": attachments, "dispatchMode": mode});
                plan.inspect(|plan| fields["sourcePlanRef"] = json!({"threadId": thread, "planId": plan}));
                ("message.dispatch", fields)
            }
            Command::Stop => ("thread.stop", json!({})),
            Command::Interrupt(run) => ("run.interrupt", json!({"runId": run})),
            Command::ResumeQueue => ("queue.resume", json!({})),
            Command::StartQueued(run) => ("queued-run.start", json!({"runId": run})),
            Command::Answer { request, decision } => {
                let (key, value) = match decision {
                    Decision::Allow => ("decision", "accept".into()),
                    Decision::AllowForSession => ("decision", "acceptForSession".into()),
                    Decision::Deny => ("decision", "decline".into()),
                    Decision::Choose(answer, questions) => {
                        ("answers", Value::from(Map::from_iter(questions.into_iter().map(|id| (id, answer.into())))))
                    }
                };
                ("runtime-request.respond", json!({"requestId": request, key: value}))
            }
            Command::LeavePlanMode => ("thread.interaction-mode.set", json!({"interactionMode": "default"})),
            Command::Fork { into, title, at } => {
                let mut fields = between(into, at);
                fields["title"] = title.into();
                ("thread.fork", fields)
            }
            Command::MergeInto(target) => ("thread.merge_back", between(target, None)),
            Command::SwitchProvider(instance, model) => {
                ("provider.switch", json!({"modelSelection": selection(instance, model)}))
            }
            Command::SetModel(instance, model) => {
                ("thread.model-selection.set", json!({"modelSelection": selection(instance, model)}))
            }
            Command::Rollback(Checkpoint { scope, id }) => {
                ("checkpoint.rollback", json!({"scopeId": scope, "checkpointId": id}))
            }
        };
        // These two have no `threadId`, and T3 takes a command with one for a command on that thread.
        let on = (!["thread.fork", "thread.merge_back"].contains(&kind)).then_some(thread);
        self.dispatch(kind, on, fields).await
    }
}
