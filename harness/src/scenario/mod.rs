//! Scenario files: the director's verbs and what to expect of them, as YAML.

mod expect;
mod names;
pub(crate) mod orders;
mod step;

use std::{collections::BTreeSet, num::NonZeroUsize};

use contracts::{
    Provider,
    yaml::{self, Mistake},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{
    expect::Expect,
    step::{Line, Step},
};

/// One row: steps to take, and what they must show.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// The file format's version.
    #[serde(default)]
    pub format: yaml::Format,
    /// The row's name in results and on the command line: letters, digits, `-`, `_` and `.`.
    #[schemars(regex(pattern = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"))]
    pub id: String,
    /// What the row proves, in a line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What it must not share with other rows.
    #[serde(default)]
    pub needs: Needs,
    /// More of T3's settings. They need `needs: server`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub settings: Map<String, Value>,
    /// How many orders of its `any_order` group to try at most. Past that, a seeded sample is. The default is 120.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_orders: Option<NonZeroUsize>,
    /// The steps, in order.
    #[schemars(with = "Vec<Step>")]
    pub steps: Vec<Line>,
}

/// What a scenario needs to itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Needs {
    /// It shares the server and the provider processes. This is the default.
    #[default]
    Nothing,
    /// A provider process, since it crashes or hangs one, or sets its policy.
    Provider,
    /// A server, since it restarts one or needs other settings.
    Server,
}

impl Scenario {
    /// Parses a scenario, and checks all that can be checked without a target.
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let scenario: Self = yaml::parse(text)?;
        names::check(&scenario, text)?;
        Ok(scenario)
    }

    /// Every step, those in groups too.
    pub fn all_steps(&self) -> Vec<&Line> {
        self.steps.iter().flat_map(Line::with_inner).collect()
    }

    /// The providers that its threads may run on, besides the `--provider`.
    pub fn named_providers(&self) -> BTreeSet<Provider> {
        let named = |line: &Line| match &line.step {
            Step::Start(start) => start.provider.into_iter().chain(start.providers.clone()).collect(),
            Step::Delegate(delegate) => Vec::from_iter(delegate.provider),
            _ => Vec::new(),
        };
        self.all_steps().into_iter().flat_map(named).collect()
    }

    /// Whether it gets a server of its own. Only Claude has a process for each thread.
    pub fn runs_alone(&self, provider: Provider) -> bool {
        let only_claude = self.named_providers().into_iter().chain([provider]).all(|other| other == Provider::Claude);
        self.needs == Needs::Server || self.needs == Needs::Provider && !only_claude
    }
}
