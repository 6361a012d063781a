//! Answering a permission request, a question or a plan as the user.

use futures::{FutureExt, TryFutureExt};

use super::{Awaiting, Director, names::Thread, wait::Now};
use crate::{
    Error, Result,
    driver::{Command, Decision, Planning, records::Projection},
    history::StepId,
    operation::{Answer, SendMessage, Settled},
};

impl Director {
    pub(super) async fn answer<'a>(&'a self, step: StepId, answer: &'a Answer) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&answer.thread)?;
        if answer.implement {
            return self.implement(step, thread, answer).await;
        }
        if answer.choose.is_some() {
            self.projection_with(&thread, Planning::Questions, "questions").await?;
        }
        let awaited =
            format!("{} to ask {}", thread.name, if answer.choose.is_some() { "a question" } else { "for permission" });
        let asked = |now: Now| Some((now.thread.open_requests.first()?.0.clone(), now.agent.answers));
        let (request, answers) = self.wait(&thread, &awaited, asked).await?;
        let decision = match (&answer.choose, answer.allow) {
            (Some(choice), _) => Decision::Choose(choice, self.questions(&thread, &request).await?),
            (_, Some(true)) if answer.session => Decision::AllowForSession,
            (_, Some(true)) => Decision::Allow,
            _ => Decision::Deny,
        };
        self.command(&thread, Command::Answer { request: &request, decision }).await?;
        Ok(async move {
            let arrived = |now: Now| {
                (now.agent.answers > answers && !now.thread.open_requests.contains_key(&request)).then_some(())
            };
            self.wait(&thread, "the answer to reach the provider", arrived).await?;
            self.settle(&thread).await?;
            self.let_frames_in(&thread).await?;
            self.settled(&thread).await
        }
        .boxed())
    }

    async fn questions(&self, thread: &Thread, request: &str) -> Result<Vec<String>> {
        // T3 stores the request before the item that has its questions.
        self.let_frames_in(thread).await?;
        match self.projection(thread).await?.questions(request)? {
            none if none.is_empty() => {
                Err(Error::Unexpected(format!("the request of {} has no question", thread.name)))
            }
            questions => Ok(questions),
        }
    }

    async fn implement<'a>(&'a self, step: StepId, thread: Thread, answer: &Answer) -> Result<Awaiting<'a, Settled>> {
        let plan = self.projection_with(&thread, Planning::Plans, "proposed plans").await?.proposed_plan()?;
        let plan = plan.ok_or_else(|| Error::Unexpected(format!("T3 has no proposed plan for {}", thread.name)))?;
        self.command(&thread, Command::LeavePlanMode).await?;
        let (to, message) = (thread.name.clone(), Some("Implement the plan.".to_owned()));
        let send = SendMessage { to, message, name: answer.name.clone(), ..SendMessage::default() };
        let sent = self.send_for(step, &send, Some(&plan)).await?;
        Ok(sent.and_then(async move |_| self.settled(&thread).await).boxed())
    }

    async fn projection_with(&self, thread: &Thread, needed: Planning, what: &str) -> Result<Projection> {
        let projection = self.projection(thread).await?;
        if projection.lacks(needed) {
            return Err(Error::Unsupported(format!("the target says that it has no {what} on {}", thread.provider)));
        }
        Ok(projection)
    }
}
