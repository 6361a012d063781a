//! Forking a thread, merging it back, switching its provider and rolling it back.

use contracts::{Provider, t3::model::ThreadId};
use futures::FutureExt;

use super::{Awaiting, Director, done};
use crate::{
    Error, Result,
    driver::{self, Command, Feature},
    history::StepId,
    operation::{Done, Fork, Forked, MergeBack, Rollback, Settled, Switch},
};

impl Director {
    pub(super) async fn fork<'a>(&'a self, step: StepId, fork: &'a Fork) -> Result<Awaiting<'a, Forked>> {
        let source = self.thread(&fork.thread)?;
        let (name, at) = (self.reserve(fork.name.as_deref(), "fork")?, self.run_of(&source, fork.at.as_ref())?);
        let id = ThreadId(driver::new_id());
        self.command(&source, Command::Fork { into: &id, title: &name, at: at.as_ref() }).await?;
        let thread = self.enlist(step, &name, id, source.provider, self.agent(&name))?;
        Ok(async move {
            self.wait(&thread, "the fork to be stored", |now| (!now.thread.events.is_empty()).then_some(())).await?;
            Ok(Forked { name: thread.name, thread_id: thread.id })
        }
        .boxed())
    }

    pub(super) async fn merge_back<'a>(&'a self, _: StepId, merge: &'a MergeBack) -> Result<Awaiting<'a, Done>> {
        self.command(&self.thread(&merge.thread)?, Command::MergeInto(&self.thread(&merge.into)?.id)).await?;
        done(Done {})
    }

    pub(super) async fn switch<'a>(&'a self, _: StepId, switch: &'a Switch) -> Result<Awaiting<'a, Done>> {
        let thread = self.thread(&switch.thread)?;
        let old = self.projection(&thread).await?.instance()?;
        let other = if old == self.instance(Provider::Claude) { Provider::Codex } else { Provider::Claude };
        let (instance, model) = match (switch.provider, &switch.model) {
            (None, Some(model)) => (old.clone(), model.clone()),
            (provider, model) => {
                let provider = provider.unwrap_or(other);
                let usual = self.stage.model(provider).await?;
                (self.instance(provider), model.clone().unwrap_or(usual))
            }
        };
        let command = if instance == old { Command::SetModel } else { Command::SwitchProvider };
        self.command(&thread, command(&instance, &model)).await?;
        done(Done {})
    }

    pub(super) async fn rollback<'a>(&'a self, _: StepId, back: &'a Rollback) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&back.thread)?;
        self.require(Feature::Checkpoints)?;
        let projection = self.projection(&thread).await?;
        if projection.rules_out_a_rollback() {
            return Err(Error::Unsupported(format!("the target says that it has no rollback on {}", thread.provider)));
        }
        let checkpoint = projection.checkpoint(self.run_of(&thread, back.to.as_ref())?.as_ref())?;
        let point = back.to.as_ref().map_or("from before its first run".to_owned(), |run| format!("after `{run}`"));
        let checkpoint =
            checkpoint.ok_or_else(|| Error::Unexpected(format!("T3 has no checkpoint of {} {point}", thread.name)))?;
        let command = self.command(&thread, Command::Rollback(&checkpoint)).await?;
        Ok(async move {
            self.see_carried_out(&command).await?;
            self.settled(&thread).await
        }
        .boxed())
    }
}
