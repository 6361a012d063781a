//! What a run is to do, and the words that ask for it.

use std::{path::PathBuf, time::Duration};

use contracts::{
    Provider,
    rules::{RULES_VAR, Rules, ambient_path},
};

use super::Search;
use crate::{
    Error, Result,
    driver::reaches_further,
    operation::Operation,
    report::words::shell_word as word,
    results::{Part, Row, Shard},
    scenario::Scenario,
    stage::{DEFAULT_TIMEOUT, Fingerprint, Target},
};

/// A scenario, and the word on a command line that selects it.
#[derive(Clone, Debug)]
pub struct Selected {
    pub scenario: Scenario,
    pub argument: String,
}

impl Selected {
    /// One that its id selects.
    pub fn shipped(scenario: Scenario) -> Self {
        Self { argument: scenario.id.clone(), scenario }
    }
}

#[derive(Clone, Debug)]
pub enum Providers {
    /// None was chosen: Claude, unless a scenario prefers another.
    Default,
    These(Vec<Provider>),
    /// Those that the target can host.
    All,
}

#[derive(Debug)]
pub struct Plan {
    /// Those of all shards.
    pub scenarios: Vec<Selected>,
    pub shard: Option<Part>,
    pub providers: Providers,
    pub search: Search,
    /// The rules that the environment names.
    pub rules: Option<Rules>,
    /// How many rows run at once.
    pub jobs: usize,
    pub repeat: usize,
    pub strict: bool,
    /// Whether a wait ends once the target is at rest.
    pub quick: bool,
    pub timeout: Duration,
    /// The `understudy` executable.
    pub binary: PathBuf,
}

impl Plan {
    /// The scenarios of this shard.
    pub(super) fn own(&self) -> impl Iterator<Item = &Selected> {
        let part = self.shard.unwrap_or(Part::WHOLE);
        self.scenarios.iter().zip(0..).filter(move |(_, place)| part.has(*place)).map(|(selected, _)| selected)
    }

    pub(crate) fn scenario(&self, id: &str) -> Option<&Scenario> {
        self.scenarios.iter().map(|selected| &selected.scenario).find(|scenario| scenario.id == id)
    }

    pub(super) fn runs_alone(&self, row: &Row) -> bool {
        self.scenario(&row.id).is_some_and(|scenario| scenario.runs_alone(row.provider, self.rules.as_ref()))
    }

    pub(super) fn ids(&self) -> Vec<String> {
        self.scenarios.iter().map(|selected| selected.scenario.id.clone()).collect()
    }

    /// A fingerprint of all in the plan that the rows of `scenarios` depend on.
    pub(super) fn fingerprint<'a>(&self, scenarios: impl IntoIterator<Item = &'a Selected>) -> String {
        let Self { scenarios: _, shard: _, binary: _, providers, search, rules, jobs, repeat, strict, quick, timeout } =
            self;
        let mut all = Fingerprint::default();
        all.add(env!("CARGO_PKG_VERSION"));
        all.add(format!("{:?}", (providers, search, rules, jobs, repeat, strict, quick, timeout)));
        for Selected { scenario, .. } in scenarios {
            all.add(format!("{scenario:?}"));
            scenario.attachments().for_each(|file| all.add(file.bytes.as_deref().unwrap_or_default()));
        }
        all.finish()
    }

    pub(super) fn shard_on(&self, target: &Target) -> Option<Shard> {
        Some(Shard {
            part: self.shard?,
            rows: self.ids(),
            plan: self.fingerprint(&self.scenarios),
            build: target.build(),
        })
    }

    /// Refuses a row that must not run on a server of the user's.
    pub fn check_attachable(&self) -> Result<()> {
        if self.rules.is_some() {
            return Err(Error::Invalid(format!(
                "with --attach the rules are the registered ones, so unset {RULES_VAR}"
            )));
        }
        let providers = match &self.providers {
            Providers::Default => &[Provider::default()],
            Providers::These(providers) => &providers[..],
            Providers::All => Provider::ALL,
        };
        let reaches = |operation: &&Operation| match operation {
            Operation::Command(command) => reaches_further(None, command.thread.is_some(), &command.with),
            Operation::Start(start) => reaches_further(None, true, &start.options),
            Operation::Rpc(rpc) => reaches_further(Some(&rpc.method), false, &rpc.with),
            _ => false,
        };
        for Selected { scenario, .. } in self.own() {
            let why = match scenario.operations().find(reaches) {
                Some(operation) => {
                    format!("its step `{}` may change more than the row's own threads", operation.summary())
                }
                None if providers.iter().any(|&provider| scenario.runs_alone(provider, None)) => {
                    "it needs a server of its own, to restart, set up or disturb".to_owned()
                }
                None => continue,
            };
            return Err(Error::Invalid(format!("{} cannot run with --attach: {why}", scenario.id)));
        }
        Ok(())
    }

    /// The words that name the target of `run`.
    pub fn aimed_at(target: &Target) -> String {
        let attached = target.attached.iter().map(|attached| {
            format!(
                " --attach {} --home {}",
                word(&attached.address.to_string()),
                word(&attached.home.to_string_lossy())
            )
        });
        format!("--t3 {}", word(&target.word())) + &attached.collect::<String>()
    }

    /// The command that repeats the run of all shards. `start` is its subcommand, scenarios and targets.
    pub fn command(&self, start: String) -> String {
        let providers = match &self.providers {
            Providers::Default => None,
            Providers::These(all) => Some(Vec::from_iter(all.iter().map(|provider| provider.name())).join(",")),
            Providers::All => Some("all".to_owned()),
        };
        let seed = Some(self.search.seed).filter(|seed| *seed != 0);
        let start = self.search.commit.iter().fold(start, |start, name| format!("{start} --commit {}", word(name)));
        self.words(start, providers, self.search.only.as_ref(), seed, self.repeat)
    }

    /// The command that runs a row alone, with every flag that its verdict may depend on.
    pub(super) fn rerun(&self, row: &Row, target: &Target) -> String {
        let selected = self.scenarios.iter().find(|selected| selected.scenario.id == row.id);
        let varied = row.repeats.as_ref().is_some_and(|repeats| repeats.varied > 0);
        // The order that varied need not be the one that is shown.
        let order = row.orders.as_ref().map(|orders| &orders.shown).filter(|_| !varied).or(self.search.only.as_ref());
        let seed = row.orders.as_ref().and_then(|orders| orders.seed).filter(|_| order.is_none());
        let provider = (!matches!(self.providers, Providers::Default)).then(|| row.provider.to_string());
        let mut start =
            format!("run {} {}", word(selected.map_or(&row.id, |one| &one.argument)), Self::aimed_at(target));
        let older = target.from.as_ref().filter(|_| selected.is_some_and(|one| one.scenario.uses().upgrade));
        start.extend(older.map(|older| format!(" --from {}", word(&older.word()))));
        let point = row.commits.iter().find(|point| point.is_shown && row.has_failed(false) && !varied);
        start.extend(point.map(|point| format!(" --commit {}", point.name)));
        self.words(
            start,
            provider,
            order.filter(|_| row.orders.is_some()),
            seed,
            if varied { row.tally().runs } else { 1 },
        )
    }

    fn words(
        &self,
        start: String,
        providers: Option<String>,
        order: Option<&String>,
        seed: Option<u64>,
        repeat: usize,
    ) -> String {
        let words = [
            ambient_path().map(|rules| format!("{RULES_VAR}={}", word(&rules.to_string_lossy()))),
            Some(format!("understudy {start}")),
            providers.map(|providers| format!("--provider {providers}")),
            order.map(|order| format!("--order {}", order.replace(' ', ""))),
            seed.map(|seed| format!("--seed {seed}")),
            (repeat > 1).then(|| format!("--repeat {repeat}")),
            self.strict.then(|| "--strict".to_owned()),
            self.quick.then(|| "--quick".to_owned()),
            (self.timeout != DEFAULT_TIMEOUT)
                .then(|| format!("--timeout {}", word(&humantime::format_duration(self.timeout).to_string()))),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
