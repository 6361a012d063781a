//! Acting as T3's own client: any command, any method, and a socket that drops.

use contracts::lock;
use futures::FutureExt;
use serde_json::{Value, json};

use super::{Awaiting, Director, done, names::Thread};
use crate::{
    Error, Result, check,
    driver::{Command, Database, Dispatched, Feature, Resumed, events::Event, records::Projection},
    history::{Fact, StepId},
    operation::{AnyCommand, AnyRpc, Arguments, Done, OnThread, Outcome},
    verdict::{Check, Judgement, Verdict},
};

impl Director {
    pub(super) async fn command(&self, thread: &Thread, command: Command<'_>) -> Result<Dispatched> {
        self.stage.call("an answer to the command", self.stage.server()?.client.command(&thread.id, command)).await
    }

    pub(super) async fn projection(&self, thread: &Thread) -> Result<Projection> {
        self.stage.call("the projection", self.stage.server()?.client.projection(&thread.id)).await
    }

    /// Refuses to go on if the target says that it lacks a feature.
    pub(super) fn require(&self, feature: Feature) -> Result<()> {
        feature.lacking(&self.stage.server()?.client.lacks().fields).map_or(Ok(()), |why| Err(Error::Unsupported(why)))
    }

    /// T3 accepts a command before it does the work, and tells no client if it then gives up.
    pub(super) async fn see_carried_out(&self, command: &Dispatched) -> Result<()> {
        self.come_to_rest().await?;
        let server = self.stage.server()?;
        if server.has_lost_its_outbox() {
            return Err(Error::Unexpected(Database::NO_OUTBOX.into()));
        }
        match server.database.failed_effect(&command.id)? {
            Some((effect, error)) => Err(Error::refused(Error::GAVE_UP, format!("{effect}: {error:.900}"))),
            None => Ok(()),
        }
    }

    pub(super) async fn any_command<'a>(
        &'a self,
        step: StepId,
        given: &'a AnyCommand,
    ) -> Result<Awaiting<'a, Outcome>> {
        let mut command = given.clone();
        self.fill_in(command.names())?;
        let thread = command.thread.as_ref().map(|name| self.thread(name)).transpose()?.map(|thread| thread.id);
        let client = &self.stage.server()?.client;
        let sending = client.dispatch(&command.kind, thread.as_ref(), command.with.into());
        match self.stage.call("an answer to the command", sending).await {
            Ok(accepted) => Ok(async move {
                let outcome = self.see_carried_out(&accepted).await.map(|()| accepted.result);
                self.hold_to(step, given.refused.as_deref(), outcome)
            }
            .boxed()),
            Err(error) => done(self.hold_to(step, given.refused.as_deref(), Err(error))?),
        }
    }

    pub(super) async fn any_rpc<'a>(&'a self, step: StepId, rpc: &'a AnyRpc) -> Result<Awaiting<'a, Outcome>> {
        let mut filled = rpc.clone();
        self.fill_in(filled.names())?;
        let awaited = format!("an answer to {} (a stream that never ends needs `items`)", rpc.method);
        let client = &self.stage.server()?.client;
        let answer = self.stage.call(&awaited, client.call(&rpc.method, filled.with.into(), rpc.items)).await;
        let outcome = self.hold_to(step, rpc.refused.as_deref(), answer)?;
        self.name(rpc.name.as_ref(), outcome.result.clone())?;
        done(outcome)
    }

    /// Holds an answer to the words that it was to be refused with, if any.
    fn hold_to(&self, step: StepId, refused: Option<&str>, answer: Result<Value>) -> Result<Outcome> {
        let (wanted, refusal) = match (refused, &answer) {
            (Some(wanted), Ok(_)) => (wanted, None),
            (Some(wanted), Err(Error::Refused { code, message, .. })) => (wanted, Some((&**code, &**message))),
            _ => return answer.map(|result| Outcome { result, refusal: None }),
        };
        self.require_pass(step, self.history(|history| check::refusal(history, wanted, refusal)))?;
        Ok(Outcome { result: Value::Null, refusal: refusal.map(|(code, message)| format!("{code}: {message}")) })
    }

    fn require_pass(&self, step: StepId, check: Check) -> Result<()> {
        let failure = (check.verdict != Verdict::Pass).then(|| Error::Unexpected(check.complaint()));
        self.log(Fact::Judged { step, judgement: Judgement { checks: vec![check], ..Judgement::default() } });
        failure.map_or(Ok(()), Err)
    }

    pub(super) async fn disconnect<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Done>> {
        let (thread, server) = (self.thread(&on.thread)?, self.stage.server()?);
        let opening = server.client.open_and_drop(&thread.id, |secret| self.stage.hub.keep_secret(secret));
        let last = self.stage.call("a snapshot for a second client", opening).await?;
        lock(&self.disconnected).insert(thread.id, last);
        done(Done {})
    }

    pub(super) async fn reconnect<'a>(&'a self, step: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Done>> {
        let (thread, server) = (self.thread(&on.thread)?, self.stage.server()?);
        let after = lock(&self.disconnected).remove(&thread.id);
        let after = after.ok_or_else(|| Error::Invalid(format!("no client of {} has disconnected", thread.name)))?;
        let missed: Vec<_> = self
            .now(&thread, |now| now.thread.events.iter().filter(|event| event.sequence > after).cloned().collect())?;
        let last = missed.last().map_or(after, |event: &Event| event.sequence);
        let resuming = server.client.resume(&thread.id, after, last, |secret| self.stage.hub.keep_secret(secret));
        let gap = gap(&missed, after, self.stage.call("the client to catch up", resuming).await?);
        let check = Check::new("caught_up", gap.is_none(), json!(true), json!(gap.is_none()));
        self.require_pass(step, Check { note: gap, ..check })?;
        done(Done {})
    }
}

/// What is wrong with what a client was sent, which had every event up to `after` and has `missed` the others.
fn gap(missed: &[Event], after: i64, resumed: Resumed) -> Option<String> {
    match resumed {
        Resumed::Snapshot(sequence) if missed.last().is_some_and(|last| sequence < last.sequence) => {
            Some("it was sent a snapshot that is older than the last stored event".into())
        }
        Resumed::Snapshot(_) => None,
        Resumed::Events(mut events) => {
            // A client drops an event that is no newer than one it has.
            let mut newest = after;
            events.retain(|&sequence| newest < sequence && std::mem::replace(&mut newest, sequence) < sequence);
            let (got, left_out): (Vec<_>, Vec<_>) =
                missed.iter().partition(|it| events.binary_search(&it.sequence).is_ok());
            let is_whole = got.len() == events.len()
                && left_out.iter().all(|event| got.iter().any(|later| event.is_superseded_by(later)));
            (!is_whole).then(|| format!("it missed {} events, and got {} in order", missed.len(), events.len()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The events 4, 6 and 9, each with its type and the id of its record.
    fn events(all: [(&str, &str); 3]) -> Vec<Event> {
        let event =
            |((kind, id), sequence)| json!({"sequence": sequence, "thread": "T", "type": kind, "payload": {"id": id}});
        all.into_iter().zip([4, 6, 9]).map(|one| serde_json::from_value(event(one)).unwrap()).collect()
    }

    #[test]
    fn a_replay_may_leave_out_what_a_later_event_in_it_replaces() {
        let is_whole = |all, sent: &[i64]| gap(&events(all), 3, Resumed::Events(sent.into())).is_none();
        let updates = [("message.updated", "a"), ("message.updated", "b"), ("message.updated", "a")];
        assert!(is_whole(updates, &[6, 9]) && !is_whole(updates, &[4, 6]) && !is_whole(updates, &[9]));
        assert!(is_whole([("run.created", "a"), ("run.updated", "a"), ("thread.deleted", "T")], &[9]));
        assert!(!is_whole([("run.created", "a"), ("run.updated", "a"), ("run.updated", "a")], &[9]));
    }

    #[test]
    fn a_client_has_caught_up_only_with_every_event_in_order_or_a_snapshot_as_new() {
        let is_whole = |resumed| gap(&events(["a", "b", "c"].map(|id| ("run.updated", id))), 3, resumed).is_none();
        assert!(is_whole(Resumed::Events(vec![3, 4, 6, 6, 9])) && is_whole(Resumed::Snapshot(9)));
        assert!(!is_whole(Resumed::Events(vec![4, 9])) && !is_whole(Resumed::Events(vec![6, 4, 9])));
        assert!(!is_whole(Resumed::Events(Vec::new())) && !is_whole(Resumed::Snapshot(6)));
    }
}
