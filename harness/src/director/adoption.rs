//! Naming a thread that T3 made by itself.

use contracts::{lock, t3::model::ThreadId};

use super::{Awaiting, Director, done};
use crate::{
    Error, Result,
    history::{Fact, History, NamedRun, StepId},
    operation::{Adopt, Arguments, Forked},
    polling::Polling,
};

impl Director {
    pub(super) async fn adopt<'a>(&'a self, step: StepId, adopt: &'a Adopt) -> Result<Awaiting<'a, Forked>> {
        let (name, mut filled) = (self.reserve(Some(&adopt.name), "")?, adopt.clone());
        self.fill_in(filled.names())?;
        let wanted = filled.id.map(|id| id.as_str().map(|id| ThreadId(id.to_owned())).ok_or(id)).transpose();
        let wanted = wanted.map_err(|other| Error::Script(format!("{:.100} is no thread's id", other.to_string())))?;
        if let Some(Ok(named)) = wanted.as_ref().map(|id| self.thread(&id.0)) {
            return Err(Error::Invalid(format!("that thread has a name already: {}", named.name)));
        }
        let find = |history: &History| match &wanted {
            Some(id) => history.state(id).map(|_| id.clone()),
            None => history.strangers().next().cloned(),
        };
        let (after, mut polling, mut quiet) = (self.stage.config.timeout, Polling::every(100), self.quiet());
        let id = loop {
            match self.history(find) {
                Some(id) => break id,
                None if polling.again_within(after).await && !self.is_still(&mut quiet).await? => {}
                None => return Err(Error::expired("T3 to make a thread in a project of the row's", after, "none")),
            }
        };
        // A turn that is going on began unheld, and ends by itself.
        self.come_to_rest().await?;

        let agent = self.agent(&name);
        let listener = lock(&self.recorder).agent(&id).cloned();
        listener.inspect(|listener| self.stage.hub.hand_over(listener, &agent));
        let (provider, first) = self.history(|history| {
            let thread = history.state(&id);
            let first = thread.and_then(|thread| thread.runs().first());
            let first = first.map(|(run, state)| NamedRun::new(step, &name, &id, run, state.first_message.clone()));
            (thread.and_then(|thread| thread.providers.last().copied()).or(self.provider), first)
        });
        let thread = self.enlist(step, &name, id, provider.unwrap_or_default(), agent)?;
        first.into_iter().for_each(|first| self.log(Fact::Run(first)));
        self.wait(&thread, "its stream to catch up", |_| Some(())).await?;
        done(Forked { name: thread.name, thread_id: thread.id })
    }
}
