//! Sending: as the user, as an outside client, and as a thread with its own credential.

use contracts::t3::model::{Delivery, MessageId, RunId, RunStatus, SendMode};
use futures::FutureExt;
use serde_json::Map;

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
    operation::{Answered, Arguments, CallTool, SendMessage, Sent},
};

impl Director {
    pub(super) async fn call<'a>(&'a self, _: StepId, call: &'a CallTool) -> Result<Awaiting<'a, Answered>> {
        let mut call = call.clone();
        self.fill_in(call.names())?;
        let reply = self.call_tool(&self.thread(&call.from)?, tools::call(&call.tool, call.args)).await?;
        done(Answered(tools::result(&reply)?))
    }

    /// Its effect is that the message is queued, or that its provider has it and is held again.
    pub(super) async fn send<'a>(&'a self, step: StepId, send: &'a SendMessage) -> Result<Awaiting<'a, Sent>> {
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
        let sending = self.deliver(send, &to, &text, active.as_ref().map(|(id, _)| id));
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
        Ok(async move {
            if !send.detach {
                let awaited = format!("the {} message `{}` to reach {}", word(result.delivery), named.name, to.name);
                self.wait(&to, &awaited, |now| has_arrived(now, &named).then_some(())).await?;
            }
            Ok(Sent { name: named.name, result })
        }
        .boxed())
    }

    async fn deliver(&self, send: &SendMessage, to: &Thread, text: &str, active: Option<&RunId>) -> Result<SendResult> {
        match &send.from {
            Some(from) => {
                let call = tools::send(&to.id, text, send.mode, send.request_id.as_deref());
                tools::result(&self.call_tool(&self.thread(from)?, call).await?)
            }
            None if send.outside => self.stage.send_from_outside(&to.id, text).await,
            None => self.send_as_user(to, text, send.mode, active).await,
        }
    }

    async fn send_as_user(
        &self,
        to: &Thread,
        text: &str,
        mode: SendMode,
        active: Option<&RunId>,
    ) -> Result<SendResult> {
        let joins = match (mode, active) {
            (SendMode::Auto | SendMode::Queue, _) => None,
            (_, None) => return Err(Error::Invalid(format!("{} has no active run to {}", to.name, word(mode)))),
            (SendMode::Steer, _) => Some(Delivery::Steered),
            (SendMode::Restart, _) => Some(Delivery::Restarted),
        };
        let message_id = MessageId(driver::new_id());
        self.command(to, Command::Send { id: &message_id, text, mode, active }).await?;

        let run = self.now(to, |now| {
            let run = now.thread.run_of(&message_id)?;
            Some((run.clone(), now.thread.status(run)?))
        })?;
        let (run_id, status) =
            run.ok_or_else(|| Error::refused("no_run", "the message was accepted, but no run was stored for it"))?;
        let delivery = match joins.filter(|_| Some(&run_id) == active) {
            Some(joined) => joined,
            None if status == RunStatus::Queued => Delivery::Queued,
            None => Delivery::Started,
        };
        Ok(SendResult { thread_id: to.id.clone(), message_id, run_id, status, delivery, more: Map::new() })
    }

    /// The reason, if the target itself says that a thread's provider cannot be steered in this way.
    async fn lacks_mode(&self, thread: &Thread, mode: SendMode) -> Option<String> {
        let projection = self.stage.call("", self.stage.server().ok()?.client.projection(&thread.id)).await.ok()?;
        let reason = format!("the target says that the provider of {} cannot take this mode", thread.name);
        projection.rules_out(mode).then_some(reason)
    }
}

fn has_arrived(now: Now, sent: &NamedRun) -> bool {
    if sent.delivery == Some(Delivery::Queued) && now.thread.status(&sent.run) == Some(RunStatus::Queued) {
        return true;
    }
    now.has_ended(&sent.run)
        || now.held_run() == Some(&sent.run) && now.thread.receipts.of(&sent.message).next().is_some()
}
