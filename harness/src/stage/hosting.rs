//! Which of the fakes the target can host, by its own account.

use std::time::Duration;

use contracts::{Provider, t3::model_slug};
use tokio::time::{Instant, sleep};

use super::Stage;
use crate::{Error, Result, target::settings};

impl Stage {
    /// Waits until the target has probed `provider`, and returns the model to ask for.
    ///
    /// Every build hosts Claude and Codex, so there "not ready" is [`Error::Target`]. Only some speak OpenCode 2 or
    /// start a local ACP agent, so there it is [`Error::Unsupported`].
    pub async fn model(&self, provider: Provider) -> Result<String> {
        let cell = self.models.get(&provider);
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
        let (id, started) = (settings::instance_id(provider), Instant::now());
        let mut pause = Duration::from_millis(5);
        let problem = loop {
            let providers = self.call("the list of providers", self.life()?.client.providers()).await?;
            let Some(fake) = providers.into_iter().find(|listed| listed.instance_id == id) else {
                break "it is not in the target's list".to_owned();
            };
            // Builds that take ACP agents only from the public registry call any instance ready, and then cannot start
            // it. Those that can start a local one all say how it is set up.
            if fake.status == "ready" && provider == Provider::Acp && fake.setup.is_none() {
                break "this build takes ACP agents only from their registry".to_owned();
            }
            if fake.status == "ready" {
                let ours = fake.models.iter().find(|model| model.slug == model_slug(provider));
                return Ok(ours.or(fake.models.first()).map_or(model_slug(provider), |model| &model.slug).to_owned());
            }
            // `warning` is also what a provider has until it is probed.
            if fake.status != "warning" || started.elapsed() > self.config.timeout {
                let message = fake.message.or(fake.unavailable_reason).unwrap_or_default();
                break format!("its status is {}: {message:.300}", fake.status);
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
        };
        Err(match provider {
            Provider::Claude | Provider::Codex => {
                self.with_log(&format!("the fake {provider} is not ready; {problem}"))
            }
            _ => Error::Unsupported(format!("the target cannot host {provider}; {problem}")),
        })
    }
}
