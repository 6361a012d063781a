//! `understudy run` and `understudy compare`.

use std::{
    collections::BTreeSet,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use contracts::yaml;
use harness::{
    results::{Comparison, Outcome, Results, Verdict},
    run::{OutDir, Plan, Providers, Run, Search},
    target::Target,
};
use tokio_util::sync::CancellationToken;

use super::{
    Exit, Problem,
    arguments::{Choice, TARGET_HELP, check_ambient_rules, period, provider_or_all},
    catalogue, print, report, terminal,
};

#[derive(Args)]
pub struct RunArgs {
    #[arg(long, value_name = "TARGET", default_value = "builtin:after", help = TARGET_HELP)]
    t3: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct CompareArgs {
    #[arg(long, value_name = "TARGET", help = format!("The old build: {TARGET_HELP}"))]
    before: String,
    /// The new build
    #[arg(long, value_name = "TARGET")]
    after: String,
    /// Fail unless exactly these rows differ; give '' for none
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    changed: Option<Vec<String>>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Row ids, suites (matrix, restart, faults, races), files or folders [default: matrix]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// claude, codex, opencode or acp; several with commas, or all that the target can host [default: claude]
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = provider_or_all)]
    provider: Vec<Choice>,
    /// The folder for results: new, empty, or an earlier run's [default: a new one in understudy-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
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
    json: bool,
    /// The deadline of each wait; a server has twice as long to start
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
    /// Try only this order of an any_order group, such as 3,1,2
    #[arg(long, value_name = "ORDER")]
    order: Option<String>,
    /// Chooses the sample when a group has more orders than its cap
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
}

impl Common {
    /// Checks every input, before anything is started or replaced.
    fn plan(&self) -> Result<Plan, Problem> {
        let scenarios = catalogue::select(&self.scenarios)?;
        let search = Search { seed: self.seed, only: self.order.clone() };
        let mut has_group = false;
        for selected in &scenarios {
            has_group |= search.orders(&selected.scenario)?.iter().any(|order| !order.is_empty());
        }
        if self.order.is_some() && !has_group {
            return Err(Problem::bad_input("--order needs a scenario with an `any_order` group"));
        }
        check_ambient_rules()?;
        let one = |choice: &Choice| if let Choice::One(provider) = choice { Some(*provider) } else { None };
        let providers = match self.provider.iter().map(one).collect::<Option<BTreeSet<_>>>() {
            None => Providers::All,
            Some(chosen) if chosen.is_empty() => Providers::Default,
            Some(chosen) => Providers::These(chosen.into_iter().collect()),
        };
        Ok(Plan {
            scenarios,
            providers,
            search,
            jobs: self.jobs.get(),
            repeat: self.repeat.get(),
            strict: self.strict,
            timeout: self.timeout,
            binary: std::env::current_exe()?,
        })
    }

    fn publish(&self, outcome: &Outcome, out: &Path) -> Result<(), Problem> {
        let json = serde_json::to_string_pretty(outcome).map_err(std::io::Error::from)? + "\n";
        std::fs::write(out.join(harness::report::RESULT), &json)?;
        report::write(outcome, out)?;
        if self.json {
            print(json);
        } else {
            print(terminal::table(outcome));
            report::point_at(out);
        }
        Ok(())
    }
}

async fn side(plan: &Plan, target: &Target, homes: PathBuf, cancel: &CancellationToken) -> Result<Results, Problem> {
    let bar = terminal::Bar::new(target, plan.repeat);
    Ok(Run { plan, target, homes, progress: &|progress| bar.show(progress), cancel }.results().await?)
}

/// The exit code, unless the run was interrupted or the harness broke.
fn exit(outcome: &Outcome, failed: bool) -> Exit {
    match outcome.sides() {
        sides if sides.iter().any(|side| side.interrupted) => Exit::Interrupted,
        sides if sides.iter().any(|side| side.count(Verdict::Error) > 0) => Exit::Broke,
        _ if failed => Exit::Failed,
        _ => Exit::Success,
    }
}

pub async fn run(args: RunArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let (plan, target) = (args.common.plan()?, Target::find(&args.t3)?);
    let out = OutDir::claim(args.common.out.as_deref())?;
    let results = side(&plan, &target, out.homes("target"), cancel).await?;
    let failed = results.count(Verdict::Pass) == 0 || results.rows.iter().any(|row| row.has_failed(plan.strict));
    let outcome = Outcome::Run(results);
    args.common.publish(&outcome, out.path())?;
    Ok(exit(&outcome, failed))
}

pub async fn compare(args: CompareArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let plan = args.common.plan()?;
    let wanted: Option<BTreeSet<_>> =
        args.changed.as_ref().map(|ids| ids.iter().map(|id| id.trim()).filter(|id| !id.is_empty()).collect());
    let ids = || plan.scenarios.iter().map(|selected| selected.scenario.id.as_str());
    if let Some(stranger) = wanted.iter().flatten().find(|id| !ids().any(|known| known == **id)) {
        return Err(Problem::bad_input(format!("--changed: {}", yaml::unknown("row", stranger, ids()))));
    }
    let (before, after) = (Target::find(&args.before)?, Target::find(&args.after)?);
    let out = OutDir::claim(args.common.out.as_deref())?;
    let before = side(&plan, &before, out.homes("before"), cancel).await?;
    let after = side(&plan, &after, out.homes("after"), cancel).await?;

    let comparison = Comparison::new(before, after);
    let changed: BTreeSet<_> = comparison.changed.iter().map(String::as_str).collect();
    let list = |ids: &BTreeSet<&str>| Vec::from_iter(ids.iter().copied()).join(", ");
    let surprise = wanted.filter(|wanted| *wanted != changed).map(|wanted| {
        format!("--changed asked for exactly [{}], but the rows that differ are [{}]", list(&wanted), list(&changed))
    });
    let failed = surprise.is_some() || !comparison.regressions.is_empty();
    let outcome = Outcome::Compared(Box::new(comparison));
    args.common.publish(&outcome, out.path())?;
    surprise.inspect(|surprise| eprintln!("{surprise}"));
    Ok(exit(&outcome, failed))
}
