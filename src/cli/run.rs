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
    Error,
    results::{Claims, Comparison, ResultFile, Results},
    run::{OutDir, Plan, Providers, Run, Search},
    stage::Target,
    verdict::Verdict,
};

use tokio_util::sync::CancellationToken;

use super::{
    Exit, Problem,
    arguments::{Choice, TARGET_HELP, ambient_rules, period, provider_or_all},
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
    /// Succeed only if each of these rows fails before and passes after, and nothing regressed
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    fixes: Option<Vec<String>>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Row ids, suites (matrix, restart, faults, races, threads), files or folders [default: matrix]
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
            rules: ambient_rules()?,
            jobs: self.jobs.get(),
            repeat: self.repeat.get(),
            strict: self.strict,
            timeout: self.timeout,
            binary: std::env::current_exe()?,
        })
    }

    /// Writes and prints what there is, and gives the exit code.
    fn publish(&self, file: &ResultFile, out: &Path) -> Result<Exit, Problem> {
        let sides = file.sides();
        let breakdown = sides.iter().find_map(|side| side.incomplete.clone().filter(|_| !side.interrupted));
        if breakdown.is_none() || sides.iter().any(|side| !side.rows.is_empty()) {
            let json = serde_json::to_string_pretty(file).map_err(std::io::Error::from)? + "\n";
            std::fs::write(out.join(harness::report::RESULT), &json)?;
            report::write(file, out)?;
            if self.json {
                print(json);
            } else {
                print(terminal::table(file));
                report::point_at(out);
            }
        }
        if let ResultFile::Compared(comparison) = file {
            comparison.unproved.iter().for_each(|claim| anstream::eprintln!("{}", terminal::harmless(claim)));
        }
        match breakdown {
            Some(why) => Err(Error::Target(why).into()),
            None if sides.iter().any(|side| side.interrupted) => Ok(Exit::Interrupted),
            None if sides.iter().any(|side| side.count(Verdict::Error) > 0) => Ok(Exit::Broke),
            None => Ok(if file.has_failed() { Exit::Failed } else { Exit::Success }),
        }
    }
}

async fn side(plan: &Plan, target: &Target, homes: PathBuf, cancel: &CancellationToken) -> Results {
    let bar = terminal::Bar::new(target, plan.repeat);
    Run { plan, target, homes, progress: &|progress| bar.show(progress), cancel }.results().await
}

pub async fn run(args: RunArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let (plan, target) = (args.common.plan()?, Target::find(&args.t3)?);
    let out = OutDir::claim(args.common.out.as_deref())?;
    args.common.publish(&ResultFile::Run(side(&plan, &target, out.homes("target"), cancel).await), out.path())
}

/// The rows that a flag names. Each must be one that runs.
fn rows_named(flag: &str, words: Option<&[String]>, plan: &Plan) -> Result<Option<BTreeSet<String>>, Problem> {
    let ids = || plan.scenarios.iter().map(|selected| selected.scenario.id.as_str());
    let row = |id: &str| match ids().any(|known| known == id) {
        true => Ok(id.to_owned()),
        false => Err(Problem::bad_input(format!("{flag}: {}", yaml::unknown("row", id, ids())))),
    };
    words.map(|words| words.iter().map(|id| id.trim()).filter(|id| !id.is_empty()).map(row).collect()).transpose()
}

pub async fn compare(args: CompareArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let plan = args.common.plan()?;
    let fixes = rows_named("--fixes", args.fixes.as_deref(), &plan)?;
    if fixes.as_ref().is_some_and(BTreeSet::is_empty) {
        return Err(Problem::bad_input("--fixes needs the id of at least one row"));
    }
    let claims =
        Claims { changed: rows_named("--changed", args.changed.as_deref(), &plan)?, fixes: fixes.unwrap_or_default() };
    let (before, after) = (Target::find(&args.before)?, Target::find(&args.after)?);
    let out = OutDir::claim(args.common.out.as_deref())?;
    let before = side(&plan, &before, out.homes("before"), cancel).await;
    if let Some(why) = before.incomplete.as_ref().filter(|_| before.rows.is_empty() && !before.interrupted) {
        return Err(Error::Target(why.clone()).into());
    }
    let after = side(&plan, &after, out.homes("after"), cancel).await;
    args.common.publish(&ResultFile::Compared(Box::new(Comparison::new(before, after, claims))), out.path())
}
