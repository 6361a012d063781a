//! `understudy run`.

use std::path::{Path, PathBuf};

use clap::Args;
use harness::{
    register,
    report::words::shell_word,
    results::ResultFile,
    run::{Pause, Plan, Progress, Run},
    stage::{Attached, Stage, Target},
};
use tokio_util::sync::CancellationToken;

use super::{
    Problem,
    arguments::{FROM_HELP, default_target_help, target},
    common::Common,
    job::{Job, Round},
    pause,
    terminal::Bar,
};

#[derive(Args)]
pub struct RunArgs {
    #[arg(long, value_name = "TARGET", help = default_target_help())]
    t3: Option<String>,
    #[arg(long, value_name = "TARGET", help = FROM_HELP)]
    from: Option<String>,
    #[command(flatten)]
    common: Common,
    /// At a row's first failure, keep the server and its threads alive until Enter, and say how to sign in
    #[arg(long)]
    pause: bool,
    /// The same after a step: its line, or a name that it gives
    #[arg(long, value_name = "STEP")]
    pause_at: Option<String>,
    /// Drive the server that you started from --t3 at this loopback address, in place of a new one
    #[arg(long, value_name = "URL", requires_all = ["home", "t3"], conflicts_with_all = ["repeat", "watch"])]
    attach: Option<String>,
    /// That server's home, in which the fakes are registered with a hub
    #[arg(long, value_name = "DIR", requires = "attach")]
    home: Option<PathBuf>,
}

impl RunArgs {
    fn pause(&self) -> Option<Pause> {
        (self.pause || self.pause_at.is_some()).then(|| Pause {
            at_failure: self.pause,
            at: self.pause_at.clone(),
            wait: pause::wait,
        })
    }
}

fn attached(url: &str, home: &Path) -> Result<Attached, Problem> {
    let address = Attached::address(url)?;
    let hub = register::hub(home, &std::env::current_exe()?)?.ok_or_else(|| {
        let home = shell_word(&home.to_string_lossy());
        Problem::bad_input(format!(
            "the fakes in {home} must be this understudy, with one hub. Run `understudy register --home {home} --hub SOCKET`"
        ))
    })?;
    Ok(Attached { address, home: std::path::absolute(home)?, hub })
}

impl Job for RunArgs {
    const SIDES: &[&str] = &["target"];

    fn common(&self) -> &Common {
        &self.common
    }

    fn plan(&self) -> Result<Plan, Problem> {
        let mut plan = self.common.plan()?;
        if let Some(row) = plan.scenarios.iter().find(|row| row.scenario.uses().upgrade && self.from.is_none()) {
            return Err(Problem::bad_input(format!("in {}, {}", row.scenario.id, Stage::NO_OLDER_BUILD)));
        }
        if self.attach.is_some() {
            plan.check_attachable()?;
        }
        let Some(pause) = self.pause() else { return Ok(plan) };
        if let Some(at) = &pause.at
            && !plan.scenarios.iter().any(|selected| pause.has_step_in(&selected.scenario))
        {
            return Err(Problem::bad_input(format!("--pause-at: no step is on the line `{at}`, or gives that name")));
        }
        // Other rows would run out of time behind a debugger.
        plan.jobs = 1;
        Ok(plan)
    }

    fn targets(&self) -> Result<Vec<Target>, Problem> {
        let attached =
            self.attach.as_ref().zip(self.home.as_ref()).map(|(url, home)| attached(url, home)).transpose()?;
        let mut target = target(self.t3.as_deref())?.upgraded_from(self.from.as_deref())?;
        target.attached = attached;
        Ok(vec![target])
    }

    async fn run(&self, round: &Round<'_>, cancel: &CancellationToken) -> Result<ResultFile, Problem> {
        let pause = self.pause();
        let bar = Bar::new(round.plan.repeat, pause.is_none());
        let show = |progress: Progress| bar.show(&round.sides[0].target, progress);
        let mut results = Run { pause: pause.as_ref(), ..round.side(0, &show, cancel) }.results().await;
        let start = format!("{} {}", self.common.words("run"), Plan::aimed_at(&round.sides[0].target));
        results.command = round
            .plan
            .command(self.from.iter().fold(start, |start, older| format!("{start} --from {}", shell_word(older))));
        Ok(ResultFile::Run(Box::new(results)))
    }
}
