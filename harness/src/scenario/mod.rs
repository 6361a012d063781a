//! Scenario files: operations and what to expect of them, as YAML.

mod against;
mod export;
pub(crate) mod orders;
mod step;
mod validate;

use std::{collections::BTreeSet, io, num::NonZeroUsize, path::Path, time::Duration};

use contracts::{
    Provider,
    rules::Rules,
    time::Period,
    yaml::{self, Mistake},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{
    against::Misfits,
    export::{Heading, export},
    step::{Line, Step, Try},
};
use crate::{
    operation::{Attachment, Needs, Operation, Problem},
    stage::Uses,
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
    /// What it must not share with other rows, beyond what its steps show.
    #[serde(default)]
    pub needs: Needs,
    /// More of T3's settings. They get it a server of its own.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub settings: Map<String, Value>,
    /// Settings, commands, methods or tools. The row is unsupported on a checkout that does not declare them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    /// How long each trial may take in all. The default is 20 times `--timeout` or 10 minutes, whichever is more, plus
    /// its own `quiet` and `within`, a second for each step in a `repeat`, and a 200th of each `advance`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Period>,
    /// How many orders of its `any_order` group to try at most. Past that, a seeded sample is. The default is 120.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_orders: Option<NonZeroUsize>,
    /// The steps, in order.
    #[schemars(with = "Vec<step::Written>")]
    pub steps: Vec<Line>,
}

impl Scenario {
    /// Parses a scenario, and checks all that can be checked without a target. Its attachments are in the working folder.
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        Self::parse_with(text, Attachment::read)
    }

    /// The same, where `read` gives an attachment.
    pub fn parse_with(text: &str, read: impl Fn(&Path) -> io::Result<Vec<u8>>) -> Result<Self, Mistake> {
        let mut scenario: Self = yaml::parse(text)?;
        validate::check(&scenario, text)?;
        for (line, operation) in scenario.steps.iter_mut().flat_map(Line::operations_mut) {
            let Operation::Send(send) = operation else { continue };
            for file in &mut send.attach {
                file.load(&read).map_err(|message| validate::locate(text, line, Problem::new(&file.path, message)))?;
            }
        }
        Ok(scenario)
    }

    /// One that has these steps and nothing else.
    pub fn of(id: &str, steps: Vec<Line>) -> Self {
        let (format, id, settings) = (yaml::Format, id.to_owned(), Map::new());
        let (needs, requires) = (Needs::Nothing, Vec::new());
        Self { format, id, title: None, needs, settings, requires, deadline: None, max_orders: None, steps }
    }

    /// Whether each name is given before it is used, and all else holds that its steps alone can tell.
    pub fn is_valid(&self) -> bool {
        validate::check(self, "").is_ok()
    }

    /// The files that its messages attach.
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.operations()
            .flat_map(|operation| if let Operation::Send(send) = operation { &send.attach[..] } else { &[] })
    }

    /// What its server must be started for.
    pub fn uses(&self) -> Uses {
        let controls = self.operations().any(|operation| operation.traits().controls);
        let browser = self.operations().any(|operation| operation.traits().browses);
        Uses { controls, browser, upgrade: self.operations().any(Operation::is_an_upgrade) }
    }

    /// Whether it has a trial for each commit of a step.
    pub fn searches_commits(&self) -> bool {
        self.operations().any(|operation| matches!(operation, Operation::Crash(crash) if crash.at.is_none()))
    }

    pub fn measures(&self) -> bool {
        self.operations().any(|operation| matches!(operation, Operation::Measure(_)))
    }

    /// The sum of `each` over the plain steps that it comes to.
    pub fn count(&self, each: &dyn Fn(&Operation) -> u128) -> u128 {
        self.steps.iter().flat_map(Line::operations).map(|step| step.count(each)).fold(0, u128::saturating_add)
    }

    /// How far it moves the clock in all.
    pub fn advance(&self) -> Duration {
        let of_step = |step: &Operation| match step {
            Operation::Advance(advance) => advance.time().unwrap_or_default().as_millis(),
            _ => 0,
        };
        Duration::from_millis(self.count(&of_step).try_into().unwrap_or(u64::MAX))
    }

    /// Every operation, those in groups and in other operations too.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.steps.iter().flat_map(Line::operations).flat_map(Operation::with_inner)
    }

    /// The providers that its threads may run on, under this `--provider`.
    pub fn providers(&self, provider: Provider) -> BTreeSet<Provider> {
        self.operations().flat_map(|operation| operation.traits().providers).chain([provider]).collect()
    }

    /// What it needs to itself, by its own word or by its steps. `rules` are those for prompts without a script.
    pub fn all_needs(&self, rules: Option<&Rules>) -> Needs {
        let of_operation = |operation: &Operation| {
            let steps = operation.script_steps(|prompt| rules?.script_for(prompt).ok()?).unwrap_or_default();
            let of_steps = steps.iter().map(|step| match step {
                _ if step.disturbs_other_processes() => Needs::Server,
                _ if step.disturbs_its_process() => Needs::Provider,
                _ => Needs::Nothing,
            });
            of_steps.fold(operation.traits().needs, Needs::max)
        };
        let own = if self.settings.is_empty() { self.needs } else { Needs::Server };
        self.operations().map(of_operation).fold(own, Needs::max)
    }

    /// Whether it gets a server of its own, which is the only way to have a shared process to itself.
    pub fn runs_alone(&self, provider: Provider, rules: Option<&Rules>) -> bool {
        match self.all_needs(rules) {
            Needs::Nothing => false,
            Needs::Provider => self.providers(provider).into_iter().any(Provider::shares_its_process),
            Needs::Server => true,
        }
    }
}
