//! The verbs that send: as the user, as an outside client, and as a thread with its own credential.

use std::sync::Arc;

use contracts::{
    hub::ToolReply,
    lock,
    script::{self, Call},
    t3::{
        Refusal,
        model::{Delivery, MessageId, Run, RunId, RunStatus, SendMode, ThreadId},
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{
    Director,
    cast::{Joined, Mark, Thread},
    verbs::{Play, SendMessage},
    wait::{Now, word},
};
use crate::{Error, Result, scenario::Step, t3};

/// A message that the target has accepted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    /// The name by which other verbs know the message and its run.
    #[serde(default)]
    pub name: String,
    pub thread_id: ThreadId,
    pub message_id: MessageId,
    pub run_id: RunId,
    pub status: RunStatus,
    pub delivery: Delivery,
    /// Whatever else the target answered.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

/// The result in a reply of one of T3's tools. A refusal may come as a success, and as text or as structured content.
pub(super) fn result_of<T: DeserializeOwned>(reply: ToolReply) -> Result<T> {
    let text = reply.text();
    let value = reply.structured.or_else(|| serde_json::from_str(&text).ok()).unwrap_or_default();
    if value["_tag"] == "OrchestratorMcpFailure"
        && let Ok(refusal) = Refusal::deserialize(&value)
    {
        return Err(refusal.into());
    }
    if reply.is_error {
        return Err(Error::Refused { code: "tool_error".into(), message: text });
    }
    T::deserialize(&value)
        .map_err(|error| Error::Refused { code: "odd_result".into(), message: format!("{error}: {text:.300}") })
}

impl Director {
    /// Calls one of the target's tools as a thread, and returns the tool's own result.
    pub async fn call_as(&self, from: &str, tool: &str, args: Map<String, Value>) -> Result<Value> {
        let thread = self.thread(from)?;
        let result = result_of(self.call(&thread, tool, args.clone()).await?)?;
        let steps = vec![script::Step::Call(Call { tool: tool.to_owned(), args, server: None, timeout: None })];
        self.record(|| Step::Play(self.with_names(Play { thread: thread.name.clone(), steps, ..Play::default() })));
        Ok(result)
    }

    /// Sends a message. It returns once the message is queued, or its provider has it and is held again.
    pub async fn send(&self, send: SendMessage) -> Result<Sent> {
        let to = self.thread(&send.to)?;
        let from = send.from.as_deref().map(|from| self.thread(from)).transpose()?;
        let name = self.reserve(send.name.as_deref(), "message")?;
        let text = send.message.clone().unwrap_or_else(|| format!("Message {} for {}.", *name, to.name));
        let sender = from.as_ref().map(|from| from.name.clone());
        if matches!(send.mode, SendMode::Steer | SendMode::Restart) {
            // Until the provider's turn is running, the target refuses these.
            self.settle(&to).await?;
        }
        let runs_before = self.stage.life()?.database.runs(&to.id)?;
        let mut mark = Mark::new(&to, sender.clone(), Some(text.clone()));
        mark.inputs_before = to.seat.state.borrow().inputs.len();

        let message = to.seat.mark(&text);
        let sending = async {
            match (&from, send.outside) {
                (Some(_), true) => Err(Error::Invalid("a message is either `from` a thread or from `outside`".into())),
                (Some(from), false) => self.send_as_thread(from, &to, &message, &send).await,
                (None, true) => self.send_from_outside(&to, &message).await,
                (None, false) => self.send_as_user(&to, &message, send.mode, &runs_before).await,
            }
        };
        let sent = self.stage.call(&format!("the target to accept a message for {}", to.name), sending).await?;

        let runs_now = self.stage.life()?.database.runs(&to.id)?.len();
        mark.joined = runs_before.iter().find(|run| run.id == sent.run_id).map(|run| Joined {
            anchor_before: run.anchor().to_owned(),
            run_count_kept: runs_now == runs_before.len(),
        });
        (mark.run, mark.message, mark.delivery) =
            (sent.run_id.clone(), Some(sent.message_id.clone()), Some(sent.delivery));
        // A call repeated with the same request id returns the first one's message, which has long since arrived.
        let repeated = self.marks_of(&to).into_iter().find(|(_, earlier)| earlier.message == mark.message);
        let mark = repeated.map_or(mark, |(_, earlier)| earlier);
        lock(&self.cast).marks.insert(name.clone(), mark.clone());
        let detach = send.detach;
        self.record(|| Step::Send(SendMessage { from: sender, to: to.name.clone(), name: Some(name.clone()), ..send }));

        if !detach {
            let awaited = format!("the {} message `{}` to reach {}", word(sent.delivery), *name, to.name);
            self.wait(&to, &awaited, |now| has_arrived(now, &mark).then_some(())).await?;
        }
        Ok(Sent { name: name.clone(), ..sent })
    }

    async fn send_as_thread(&self, from: &Arc<Thread>, to: &Thread, message: &str, send: &SendMessage) -> Result<Sent> {
        let fields = [("threadId", json!(to.id)), ("message", json!(message)), ("mode", json!(send.mode))];
        let request_id = send.request_id.as_ref().map(|id| ("clientRequestId", json!(id)));
        let args = fields.into_iter().chain(request_id).map(|(name, value)| (name.to_owned(), value)).collect();
        result_of(self.call(from, "t3_thread_send", args).await?)
    }

    async fn send_from_outside(&self, to: &Thread, message: &str) -> Result<Sent> {
        let (success, output) = self.stage.thread_send(&to.id.0, message).await?;
        // Without the subcommand, it is the top command that finds fault with the arguments.
        let signs = ["--json in command t3\n", "Unexpected positional argument", "Unknown subcommand"];
        if !success && signs.iter().any(|sign| output.contains(sign)) {
            return Err(Error::Unsupported("this build has no `thread send` command".into()));
        }
        // Log lines may come before the result.
        let sent = output.lines().find_map(|line| serde_json::from_str(line).ok()).filter(|_| success);
        sent.ok_or_else(|| Error::Refused { code: "thread send".into(), message: format!("{:.500}", output.trim()) })
    }

    async fn send_as_user(&self, to: &Thread, message: &str, mode: SendMode, runs_before: &[Run]) -> Result<Sent> {
        let active = runs_before.iter().find(|run| run.status.is_active()).map(|run| &run.id);
        let (dispatch_mode, joins) = match (mode, active) {
            (SendMode::Auto, None) => (json!({"type": "start_immediately"}), None),
            (SendMode::Auto | SendMode::Queue, _) => (json!({"type": "queue_after_active"}), None),
            (SendMode::Steer, Some(run)) => {
                (json!({"type": "steer_active", "targetRunId": run}), Some(Delivery::Steered))
            }
            (SendMode::Restart, Some(run)) => {
                (json!({"type": "restart_active", "targetRunId": run}), Some(Delivery::Restarted))
            }
            (_, None) => return Err(Error::Invalid(format!("{} has no active run to {}", to.name, word(mode)))),
        };
        let message_id = MessageId(t3::new_id());
        let fields = json!({"createdBy": "user", "creationSource": "web", "messageId": message_id, "text": message,
                            "attachments": [], "dispatchMode": dispatch_mode});
        self.dispatch(to, "message.dispatch", fields).await?;

        let runs = self.stage.life()?.database.runs(&to.id)?;
        let own = runs.iter().find(|run| run.user_message_id == message_id);
        let run = own.or(runs.iter().find(|run| joins.is_some() && Some(&run.id) == active));
        let run =
            run.ok_or_else(|| Refusal::new("no_run", "the message was accepted, but no run was stored for it"))?;
        let delivery = match joins.filter(|_| Some(&run.id) == active) {
            Some(joined) => joined,
            None if run.status == RunStatus::Queued => Delivery::Queued,
            None => Delivery::Started,
        };
        let (thread_id, run_id, status) = (to.id.clone(), run.id.clone(), run.status);
        Ok(Sent { name: String::new(), thread_id, message_id, run_id, status, delivery, more: Map::new() })
    }

    /// Whether the target itself says that a thread's provider cannot be steered in this way.
    pub async fn lacks_steering(&self, thread: &str, mode: SendMode) -> Result<bool> {
        let (thread, life) = (self.thread(thread)?, self.stage.life()?);
        let projection = self.stage.call("the thread's projection", life.client.projection(&thread.id)).await?;
        let lacks = |way: &str| {
            projection.provider_sessions.iter().any(|session| session["capabilities"]["turns"][way] == false)
        };
        Ok(match mode {
            SendMode::Restart => lacks("supportsSteeringByInterruptRestart"),
            SendMode::Steer => lacks("supportsSteeringByInterruptRestart") && lacks("supportsActiveSteering"),
            SendMode::Auto | SendMode::Queue => false,
        })
    }
}

fn has_arrived(now: Now, mark: &Mark) -> bool {
    if mark.delivery == Some(Delivery::Queued) && now.is_queued(&mark.run) {
        return true;
    }
    now.has_ended(&mark.run) || now.held_run() == Some(&mark.run) && mark.receipts(now.seat).next().is_some()
}
