//! Ending a thread's active run.

use contracts::t3::model::RunId;
use futures::FutureExt;

use super::{Awaiting, Director, done, names::Thread};
use crate::{
    Error, Result,
    driver::Command,
    history::StepId,
    hub::Turn,
    operation::{Interrupt, OnThread, Settled},
};

impl Director {
    pub(super) async fn stop<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        let (run, turn) = self.active_turn(&thread)?;
        self.command(&thread, Command::Stop).await?;
        Ok(self.see_ended(thread, run, turn).boxed())
    }

    pub(super) async fn interrupt<'a>(&'a self, _: StepId, on: &'a Interrupt) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        let (run, turn) = self.active_turn(&thread)?;
        let id =
            run.as_ref().ok_or_else(|| Error::Invalid(format!("{} has no active run to interrupt", thread.name)))?;
        self.command(&thread, Command::Interrupt(id)).await?;
        if on.detach {
            // No later step may finish a turn that is being interrupted.
            turn.inspect(|turn| thread.agent.write_off(turn));
            return done(self.now(&thread, Settled::of)?);
        }
        let id = id.clone();
        Ok(async move {
            match self.see_ended(thread.clone(), run.clone(), turn.clone()).await {
                // One sound design leaves the run open until the user insists.
                Err(expired @ Error::Expired { .. }) if on.or_force => match self.force(&thread, &id).await {
                    Err(Error::Unsupported(_)) => Err(expired),
                    Err(error) => Err(error),
                    Ok(()) => self.see_ended(thread, run, turn).await,
                },
                ended => ended,
            }
        }
        .boxed())
    }

    pub(super) async fn force_stop<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        let (run, turn) = self.active_turn(&thread)?;
        let id = run.as_ref().ok_or_else(|| Error::Invalid(format!("{} has no active run to stop", thread.name)))?;
        self.force(&thread, id).await?;
        Ok(self.see_ended(thread, run, turn).boxed())
    }

    async fn force(&self, thread: &Thread, run: &RunId) -> Result<()> {
        self.stage.call("an answer to the forced stop", self.stage.server()?.client.force_stop(&thread.id, run)).await
    }

    fn active_turn(&self, thread: &Thread) -> Result<(Option<RunId>, Option<Turn>)> {
        self.now(thread, |now| (now.thread.active().map(|(id, _)| id.clone()), now.agent.held.clone()))
    }

    async fn see_ended(&self, thread: Thread, run: Option<RunId>, turn: Option<Turn>) -> Result<Settled> {
        let awaited = format!("the run of {} to end after it was told to", thread.name);
        self.wait(&thread, &awaited, |now| run.as_ref().is_none_or(|run| now.has_ended(run)).then_some(())).await?;
        turn.inspect(|turn| thread.agent.write_off(turn));
        self.settled(&thread).await
    }
}
