//! What `run` and `compare` share: their flags, and what becomes of their result.

use std::{collections::BTreeSet, num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::Args;
use harness::{
    report::words::shell_word,
    results::Part,
    run::{Plan, Providers, Search},
};

use super::{
    Problem,
    arguments::{Choice, ambient_rules, period, provider_or_all},
    catalogue,
};

#[derive(Args)]
pub struct Common {
    /// Row ids, suites (`understudy list` has them), files or folders [default: matrix]
    #[arg(value_name = "SCENARIO")]
    pub scenarios: Vec<String>,
    /// claude, codex, opencode or acp; several with commas, or all that the target can host [default: claude]
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = provider_or_all)]
    provider: Vec<Choice>,
    /// The folder for results: new, empty, or an earlier run's [default: a new one in understudy-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many rows run at once
    #[arg(long, value_name = "N", default_value = "16")]
    jobs: NonZeroUsize,
    /// Run everything N times on fresh servers, and fail any row that varies
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Count unsupported rows and checks as failed
    #[arg(long)]
    strict: bool,
    /// Print result.json in place of the table
    #[arg(long)]
    pub json: bool,
    /// The deadline of each wait; a server has twice as long to start
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
    /// Try only this order of an any_order group, such as 3,1,2
    #[arg(long, value_name = "ORDER")]
    order: Option<String>,
    /// Have a crash try only the commit with this name, such as 1a2b3c.1
    #[arg(long, value_name = "NAME")]
    commit: Option<String>,
    /// Chooses the sample when a group has more orders than its cap
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// End a wait as soon as the target is at rest without what it awaits
    #[arg(long)]
    quick: bool,
    /// Run again whenever a scenario or the target's source is saved, until Ctrl-C
    #[arg(long, conflicts_with_all = ["repeat", "shard"])]
    pub watch: bool,
    /// Run only every Nth row, from the Ith; `report` merges the results
    #[arg(long, value_name = "I/N")]
    shard: Option<Part>,
}

impl Common {
    /// Checks every input, before anything is started or replaced.
    pub fn plan(&self) -> Result<Plan, Problem> {
        let scenarios = catalogue::select(&self.scenarios)?;
        let search = Search { seed: self.seed, only: self.order.clone(), commit: self.commit.clone() };
        if self.commit.is_some() && !scenarios.iter().any(|selected| selected.scenario.searches_commits()) {
            return Err(Problem::bad_input("--commit needs a scenario with a `crash` that has no `at`"));
        }
        let mut has_group = false;
        for selected in &scenarios {
            has_group |= search.orders(&selected.scenario)?.iter().any(|order| !order.is_empty());
        }
        if self.order.is_some() && !has_group {
            return Err(Problem::bad_input("--order needs a scenario with an `any_order` group"));
        }
        let one = |choice: &Choice| if let Choice::One(provider) = choice { Some(*provider) } else { None };
        let providers = match self.provider.iter().map(one).collect::<Option<BTreeSet<_>>>() {
            None => Providers::All,
            Some(chosen) if chosen.is_empty() => Providers::Default,
            Some(chosen) => Providers::These(chosen.into_iter().collect()),
        };
        Ok(Plan {
            scenarios,
            shard: self.shard,
            providers,
            search,
            rules: ambient_rules()?,
            jobs: self.jobs.get(),
            repeat: self.repeat.get(),
            strict: self.strict,
            quick: self.quick,
            timeout: self.timeout,
            binary: std::env::current_exe()?,
        })
    }

    /// The subcommand and the scenarios, as they were asked for.
    pub fn words(&self, subcommand: &str) -> String {
        self.scenarios.iter().fold(subcommand.to_owned(), |words, word| format!("{words} {}", shell_word(word)))
    }
}
