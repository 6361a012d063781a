//! Which of the fakes the target can host, by its own account.

use contracts::{Provider, lock};

use super::Stage;
use crate::{Error, Result, driver::Readiness, polling::Polling};

impl Stage {
    /// Waits until the target has probed `provider`, and returns the model to ask for.
    ///
    /// Every build hosts Claude and Codex, so there "not ready" is [`Error::Target`]. Only some speak OpenCode 2 or
    /// start a local ACP agent, so there it is [`Error::Unsupported`].
    pub async fn model(&self, provider: Provider) -> Result<String> {
        let cell = lock(&self.models).get(&provider).cloned();
        let cell = cell.ok_or_else(|| Error::Invalid(format!("{provider} is not registered on this server")))?;
        cell.get_or_init(|| self.probe(provider)).await.clone()
    }

    /// The first of `providers` that the target hosts.
    pub async fn first_hosted(&self, providers: &[Provider]) -> Result<Provider> {
        let mut reasons = Vec::new();
        for &provider in providers {
            match self.model(provider).await {
                Err(Error::Unsupported(reason)) => reasons.push(reason),
                ready => return ready.map(|_| provider),
            }
        }
        Err(Error::Unsupported(reasons.join("; ")))
    }

    async fn probe(&self, provider: Provider) -> Result<String> {
        let mut polling = Polling::every(200);
        let problem = loop {
            match self
                .call("the list of providers", self.server()?.client.readiness(provider, self.config.lanes))
                .await?
            {
                Readiness::Ready(model) => return Ok(model),
                Readiness::Undecided(_) if polling.again_within(self.config.timeout).await => {}
                Readiness::Undecided(problem) | Readiness::NotHosted(problem) => break problem,
            }
        };
        Err(match provider {
            Provider::Claude | Provider::Codex => {
                self.with_log(&format!("the fake {provider} is not ready; {problem}"))
            }
            _ => Error::Unsupported(format!("the target cannot host {provider}; {problem}")),
        })
    }
}
