//! Giving a thread a child.

use futures::FutureExt;

use super::{Awaiting, Director};
use crate::{
    Result,
    driver::tools::{self, DelegateResult},
    history::{Fact, StepId},
    operation::{Arguments, Delegate, Delegated},
};

impl Director {
    /// The child is named and held, so that it can be driven.
    pub(super) async fn delegate<'a>(
        &'a self,
        step: StepId,
        delegate: &'a Delegate,
    ) -> Result<Awaiting<'a, Delegated>> {
        let parent = self.thread(&delegate.from)?;
        let name = self.reserve(delegate.name.as_deref(), "child")?;
        let agent = self.agent(&name);
        let task = agent.with_marker(&delegate.task.clone().unwrap_or_else(|| format!("Task for {}.", *name)));
        let target = match delegate.provider {
            Some(provider) => Some((self.instance(provider), self.stage.model(provider).await?)),
            None => None,
        };
        let mut filled = delegate.clone();
        self.fill_in(filled.names())?;
        let waits = tools::waits_for_child(&filled.options);
        let (call, caller) = (tools::delegate(&task, target, filled.options), parent.clone());
        let mut call = async move { tools::result::<DelegateResult>(&self.call_tool(&caller, call).await?) }.boxed();

        // A call that waits for the child returns too late to tell its id, so the child's session tells.
        let awaited = format!("{} to delegate", parent.name);
        let by_session = self.wait(&parent, &awaited, |now| {
            agent.state().sessions.first().and_then(|session| now.history.thread_of_session(session)).cloned()
        });
        let child_is_known = async {
            tokio::select! {
                result = &mut call => result.map(|result| (result.child_thread_id.clone(), Some(result))),
                id = by_session, if waits => Ok((id?, None)),
            }
        };
        let (id, result) = self.stage.call(&awaited, child_is_known).await?;

        // A call repeated with the same request id gives the first one's child.
        let earlier = self.thread(&id.0).ok();
        let child = match earlier.clone() {
            Some(earlier) => earlier,
            None => self.enlist(step, &name, id, delegate.provider.unwrap_or(parent.provider), agent)?,
        };
        Ok(async move {
            if earlier.is_none() {
                self.hold_first_run(step, &child, Some(parent.name)).await?;
            }
            let result = match result {
                Some(result) => result,
                None => call.await?,
            };
            self.log(Fact::Task { child: child.name.clone(), id: result.task_id.clone() });
            Ok(Delegated { name: child.name, result })
        }
        .boxed())
    }
}
