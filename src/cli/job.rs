//! What `run` and `compare` have in common, and carrying one out once.

use harness::{
    results::ResultFile,
    run::{OutDir, Plan, Progress, Run, Warm},
    stage::Target,
};
use tokio_util::sync::CancellationToken;

use super::{Exit, Problem, arguments::claim_out, common::Common, publish::publish};

pub trait Job {
    /// The name of each target's folder of homes.
    const SIDES: &[&str];

    fn common(&self) -> &Common;

    /// Reads and checks the scenarios.
    fn plan(&self) -> Result<Plan, Problem>;

    fn targets(&self) -> Result<Vec<Target>, Problem>;

    async fn run(&self, round: &Round<'_>, cancel: &CancellationToken) -> Result<ResultFile, Problem>;
}

/// One go at all the rows.
pub struct Round<'a> {
    pub plan: &'a Plan,
    pub sides: &'a [Side],
    pub out: &'a OutDir,
}

pub struct Side {
    pub name: &'static str,
    pub target: Target,
    /// Under `--watch`: the state of its source in this round, in words that no other command has.
    pub watched: Option<String>,
    pub warm: Warm,
}

impl Side {
    pub fn all<J: Job>(targets: Vec<Target>) -> Vec<Self> {
        let side = |(&name, target)| Self { name, target, watched: None, warm: Warm::default() };
        J::SIDES.iter().zip(targets).map(side).collect()
    }
}

impl Round<'_> {
    /// One side's part of it, with no pause and nothing reused. Only under `--watch` does its server stay warm.
    pub fn side<'a>(
        &'a self,
        index: usize,
        progress: &'a (dyn Fn(Progress) + Sync),
        cancel: &'a CancellationToken,
    ) -> Run<'a> {
        let Side { name, target, watched, warm } = &self.sides[index];
        let (homes, warm) = (self.out.homes(name), watched.as_ref().map(|_| warm));
        Run { plan: self.plan, target, homes, reuse: None, warm, pause: None, progress, cancel }
    }
}

pub async fn once<J: Job>(job: &J, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let plan = job.plan()?;
    let targets = job.targets()?;
    let (out, sides) = (claim_out(job.common().out.as_deref(), &targets)?, Side::all::<J>(targets));
    let file = job.run(&Round { plan: &plan, sides: &sides, out: &out }, cancel).await;
    futures::future::join_all(sides.iter().map(|side| side.target.interface.close())).await;
    let file = file?;
    publish(&file, out.path(), job.common().json)
}
