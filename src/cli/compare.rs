//! `understudy compare`.

use std::collections::BTreeSet;

use clap::Args;
use contracts::yaml;
use harness::{
    report::words::shell_word,
    results::{Claims, ResultFile},
    run::{self, Plan, Progress, Reuse, Run},
    stage::Target,
};
use tokio_util::sync::CancellationToken;

use super::{
    Problem,
    arguments::{PREPARE_HELP, TARGET_HELP, both},
    common::Common,
    job::{Job, Round, Side},
    terminal::Bar,
};

#[derive(Args)]
pub struct CompareArgs {
    #[arg(long, value_name = "TARGET", help = format!("The old build: git:REV of --after, {TARGET_HELP}"))]
    before: String,
    /// The new build
    #[arg(long, value_name = "TARGET")]
    after: String,
    #[arg(long, value_name = "CMD", help = PREPARE_HELP)]
    prepare: Option<String>,
    /// Fail unless exactly these rows differ; give '' for none
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    changed: Option<Vec<String>>,
    /// Succeed only if each of these rows always fails a check before and always passes after, and nothing regressed
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    fixes: Option<Vec<String>>,
    /// Run every row, even if an earlier comparison's result still holds
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    common: Common,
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

impl CompareArgs {
    fn claims(&self, plan: &Plan) -> Result<Claims, Problem> {
        let fixes = rows_named("--fixes", self.fixes.as_deref(), plan)?;
        if fixes.as_ref().is_some_and(BTreeSet::is_empty) {
            return Err(Problem::bad_input("--fixes needs the id of at least one row"));
        }
        Ok(Claims {
            changed: rows_named("--changed", self.changed.as_deref(), plan)?,
            fixes: fixes.unwrap_or_default(),
        })
    }

    /// Each side's earlier rows, as far as its state is known.
    fn reuse(&self, round: &Round, targets: &[Target]) -> Vec<Option<Reuse>> {
        let of = |side: &Side, target: &Target| {
            let state = side.watched.clone().or_else(|| target.whole_state())?;
            Reuse::new(round.plan, side.name, target, &state)
        };
        // A checkout has tens of thousands of files.
        std::thread::scope(|scope| {
            let looks: Vec<_> =
                round.sides.iter().zip(targets).map(|(side, target)| scope.spawn(|| of(side, target))).collect();
            looks.into_iter().map(|look| look.join().ok().flatten()).collect()
        })
    }

    fn words(&self, claims: &Claims) -> String {
        let ids = |ids: &BTreeSet<String>| Vec::from_iter(ids.iter().map(String::as_str)).join(",");
        let mut words = self.common.words("compare");
        words += &format!(" --before {} --after {}", shell_word(&self.before), shell_word(&self.after));
        words.extend(self.fixes.iter().map(|_| format!(" --fixes {}", ids(&claims.fixes))));
        words.extend(claims.changed.iter().map(|changed| format!(" --changed {}", shell_word(&ids(changed)))));
        words
    }
}

impl Job for CompareArgs {
    const SIDES: &[&str] = &["before", "after"];

    fn common(&self) -> &Common {
        &self.common
    }

    fn plan(&self) -> Result<Plan, Problem> {
        let plan = self.common.plan()?;
        self.claims(&plan).map(|_| plan)
    }

    fn targets(&self) -> Result<Vec<Target>, Problem> {
        both(&self.before, &self.after, self.prepare.as_deref())
    }

    async fn run(&self, round: &Round<'_>, cancel: &CancellationToken) -> Result<ResultFile, Problem> {
        let mut targets = Vec::from_iter(round.sides.iter().map(|side| side.target.clone()));
        let change = Target::watch_change(&mut targets, false)?;
        let (claims, reuse) =
            (self.claims(round.plan)?, if self.no_cache { Vec::new() } else { self.reuse(round, &targets) });
        let bar = &Bar::new(round.plan.repeat, true);
        let shows = [0, 1].map(|index| move |progress: Progress| bar.show(&round.sides[index].target, progress));
        let side = |index: usize| {
            let (reuse, warm) = (reuse.get(index).and_then(Option::as_ref), Some(&round.sides[index].warm));
            Run { reuse, warm, target: &targets[index], ..round.side(index, &shows[index], cancel) }
        };
        let mut comparison = run::compare([0, 1].map(side), &claims, change.as_ref(), self.common.watch).await?;
        comparison.before.command = round.plan.command(self.words(&claims));
        comparison.after.command = comparison.before.command.clone();
        Ok(ResultFile::Compared(Box::new(comparison)))
    }
}
