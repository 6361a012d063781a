//! What a server says of the fakes in its settings.

use contracts::{Provider, t3::model_slug};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Client, records::read, settings};
use crate::Result;

pub enum Readiness {
    /// With the model to ask for.
    Ready(String),
    /// It may not have been probed yet.
    Undecided(String),
    NotHosted(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    instance_id: String,
    driver: Option<String>,
    status: String,
    message: Option<String>,
    unavailable_reason: Option<String>,
    setup: Option<Value>,
    #[serde(default)]
    models: Vec<Model>,
}

#[derive(Clone, Deserialize)]
pub struct Model {
    pub slug: String,
    /// The id of each option, and the values that it takes.
    #[serde(default, rename = "capabilities", deserialize_with = "options")]
    pub options: Vec<(String, Vec<Value>)>,
}

fn options<'de, D: Deserializer<'de>>(capabilities: D) -> Result<Vec<(String, Vec<Value>)>, D::Error> {
    let option = |option: &Value| {
        let choices = option["options"].as_array().map(|all| all.iter().map(|choice| choice["id"].clone()).collect());
        Some((option["id"].as_str()?.to_owned(), choices.unwrap_or(vec![true.into(), false.into()])))
    };
    Ok(Value::deserialize(capabilities)?["optionDescriptors"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(option)
        .collect())
}

impl Client {
    async fn listed(&self) -> Result<Vec<Listed>> {
        let config = self.rpc.call("server.getConfig", json!({})).await?;
        Ok(read(&config, "the server's configuration", "providers")?)
    }

    /// The models that it offers on a fake.
    pub async fn models(&self, provider: Provider) -> Result<Vec<Model>> {
        let own = self.listed().await?.into_iter().find(|listed| listed.instance_id == settings::instance_id(provider));
        Ok(own.map(|listed| listed.models).unwrap_or_default())
    }

    /// The state of a fake, which is that of the least ready of its `lanes`.
    pub async fn readiness(&self, provider: Provider, lanes: usize) -> Result<Readiness> {
        let (listed, id) = (self.listed().await?, settings::instance_id(provider));
        let ids: Vec<_> =
            (1..=lanes).map(Some).chain([None]).map(|lane| id.clone() + &settings::lane_suffix(lane)).collect();
        let own = listed.into_iter().filter(|listed| ids.contains(&listed.instance_id));
        let Some(fake) = own.min_by_key(|listed| listed.status == "ready") else {
            return Ok(Readiness::NotHosted("it is not in the target's list".into()));
        };
        let words = fake.message.or(fake.unavailable_reason).unwrap_or_default();
        let status = format!("its status is {}: {words:.300}", fake.status);
        Ok(match fake.status.as_str() {
            // Builds that take ACP agents only from the public registry call any instance ready, and then cannot start
            // it. Those that can start a local one all say how it is set up.
            "ready"
                if provider == Provider::Acp
                    && fake.setup.is_none()
                    && fake.driver.as_deref() != Some(settings::GROK) =>
            {
                Readiness::NotHosted("this build takes ACP agents only from their registry".into())
            }
            "ready" => {
                let ours = fake.models.iter().find(|model| model.slug == model_slug(provider));
                Readiness::Ready(ours.or(fake.models.first()).map_or(model_slug(provider), |model| &model.slug).into())
            }
            "warning" => Readiness::Undecided(status),
            _ => Readiness::NotHosted(status),
        })
    }
}
