//! Sending: as the user, as an outside client, and as a thread with its own credential.

use std::path::Path;

use contracts::t3::model::{Delivery, MessageId, RunId, RunStatus, SendMode};
use futures::FutureExt;
use serde_json::{Map, Value};

use super::{
    Awaiting, Director, done,
    names::Thread,
    wait::{Now, word},
};
use crate::{
    Error, Result,
    driver::{
        self, Command,
        tools::{self, SendResult},
    },
    history::{Fact, Joined, NamedRun, StepId},
    operation::{Answered, Arguments, Attachment, CallTool, SendMessage, Sent},
};

impl Director {
    pub(super) async fn call<'a>(&'a self, _: StepId, call: &'a CallTool) -> Result<Awaiting<'a, Answered>> {
        let mut call = call.clone();
        self.fill_in(call.names())?;
        let caller = self.thread(&call.from)?;
        let reply = self.call_tool(&caller, tools::call(&call.tool, call.args)).await?;
        self.let_frames_in(&caller).await?;
        let result: Map<_, _> = tools::result(&reply)?;
        self.name(call.name.as_ref(), result.clone().into())?;
        done(Answered(result))
    }

    /// Its effect is that the message is queued, or that its provider has it and is held again.
    pub(super) async fn send<'a>(&'a self, step: StepId, send: &SendMessage) -> Result<Awaiting<'a, Sent>> {
        self.send_for(step, send, None).await
    }

    /// `plan` is one that the message asks to have implemented.
    pub(super) async fn send_for<'a>(
        &'a self,
        step: StepId,
        send: &SendMessage,
        plan: Option<&str>,
    ) -> Result<Awaiting<'a, Sent>> {
        let to = self.thread(&send.to)?;
        let name = self.reserve(send.name.as_deref(), "message")?;
        if matches!(send.mode, SendMode::Steer | SendMode::Restart) {
            // Until the provider's turn is running, the target refuses these.
            self.settle(&to).await?;
        }
        let (run_count, active) = self.now(&to, |now| {
            (now.thread.runs().len(), now.thread.active().map(|(id, run)| (id.clone(), run.record.clone())))
        })?;
        let text = send.message.clone().unwrap_or_else(|| format!("Message {} for {}.", *name, to.name));
        let text = to.agent.with_marker(&text);
        let sending = self.deliver(send, &to, &text, active.as_ref().map(|(id, _)| id), plan);
        let result = match self.stage.call(&format!("the target to accept a message for {}", to.name), sending).await {
            Err(Error::Refused { code, message, .. }) => {
                return Err(Error::Refused { code, message, lacking: self.lacks_mode(&to, send.mode).await });
            }
            result => result?,
        };

        let named = self.now(&to, |now| {
            let run_count_kept = now.thread.runs().len() == run_count;
            let joined =
                active.filter(|(id, _)| *id == result.run_id).map(|(_, before)| Joined { before, run_count_kept });
            let new = NamedRun::new(step, &name, &to.id, &result.run_id, result.message_id.clone());
            // A call repeated with the same request id gives the first one's message, which has long since arrived.
            let mut earlier = send.request_id.iter().flat_map(|_| now.history.named_runs());
            match earlier.find(|earlier| earlier.message == new.message) {
                Some(earlier) => NamedRun { step, name: new.name, ..earlier.clone() },
                None => NamedRun { from: send.from.clone(), delivery: Some(result.delivery), joined, ..new },
            }
        })?;
        self.log(Fact::Run(named.clone()));
        let detach = send.detach;
        Ok(async move {
            if !detach {
                let awaited = format!("the {} message `{}` to reach {}", word(result.delivery), named.name, to.name);
                self.wait(&to, &awaited, |now| has_arrived(now, &named).then_some(())).await?;
            }
            Ok(Sent { name: named.name, result })
        }
        .boxed())
    }

    async fn deliver(
        &self,
        send: &SendMessage,
        to: &Thread,
        text: &str,
        active: Option<&RunId>,
        plan: Option<&str>,
    ) -> Result<SendResult> {
        match &send.from {
            Some(from) => {
                let call = tools::send(&to.id, text, send.mode, send.request_id.as_deref());
                tools::result(&self.call_tool(&self.thread(from)?, call).await?)
            }
            None if send.outside => self.stage.send_from_outside(&to.id, text).await,
            None => self.send_as_user(send, to, text, active, plan).await,
        }
    }

    async fn send_as_user(
        &self,
        send: &SendMessage,
        to: &Thread,
        text: &str,
        active: Option<&RunId>,
        plan: Option<&str>,
    ) -> Result<SendResult> {
        let mode = send.mode;
        let joins = match (mode, active) {
            (SendMode::Auto | SendMode::Queue, _) => None,
            (_, None) => return Err(Error::Invalid(format!("{} has no active run to {}", to.name, word(mode)))),
            (SendMode::Steer, _) => Some(Delivery::Steered),
            (SendMode::Restart, _) => Some(Delivery::Restarted),
        };
        let message_id = MessageId(driver::new_id());
        let attachments = self.upload(to, &message_id, &send.attach).await?;
        self.command(to, Command::Send { id: &message_id, text, mode, active, attachments, plan }).await?;

        let run = self.now(to, |now| {
            let run = now.thread.run_of(&message_id)?;
            Some((run.clone(), now.thread.status(run)?))
        })?;
        let (run_id, status) =
            run.ok_or_else(|| Error::refused(Error::NO_RUN, "the message was accepted, but no run was stored for it"))?;
        let delivery = match joins.filter(|_| Some(&run_id) == active) {
            Some(joined) => joined,
            None if status == RunStatus::Queued => Delivery::Queued,
            None => Delivery::Started,
        };
        Ok(SendResult { thread_id: to.id.clone(), message_id, run_id, status, delivery, more: Map::new() })
    }

    async fn upload(&self, to: &Thread, message: &MessageId, files: &[Attachment]) -> Result<Vec<Value>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let load = |file: &Attachment| file.clone().load(Attachment::read).map_err(Error::Invalid);
        let contents: Vec<_> = files.iter().map(load).collect::<Result<_>>()?;
        let files: Vec<_> =
            files.iter().zip(&contents).map(|(file, bytes)| (Path::new(&file.path), &**bytes)).collect();
        self.stage.server()?.client.attach(&to.id, message, &files).await
    }

    /// The reason, if the target itself says that a thread's provider cannot be steered in this way.
    async fn lacks_mode(&self, thread: &Thread, mode: SendMode) -> Option<String> {
        let projection = self.projection(thread).await.ok()?;
        let reason = format!("the target says that the provider of {} cannot take this mode", thread.name);
        projection.rules_out(mode).then_some(reason)
    }
}

pub(super) fn has_arrived(now: Now, sent: &NamedRun) -> bool {
    if sent.delivery == Some(Delivery::Queued) && now.thread.status(&sent.run) == Some(RunStatus::Queued) {
        return true;
    }
    now.has_ended(&sent.run)
        || now.held_run() == Some(&sent.run) && now.thread.receipts.of(&sent.message).next().is_some()
}
