//! One pass over the rows: first those that share a server, then those that have their own.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use contracts::{Provider, lock};
use futures::{StreamExt, stream};

use super::{
    Progress, Providers, Run, Selected, Warm, crashes, out_dir::remove_homes, search::Trials, suspects::TrialId,
    trial::TrialOptions,
};
use crate::{
    Error, Result, driver,
    probe::{Points, Seen},
    results::Row,
    scenario::{
        Scenario,
        orders::{self, Order},
    },
    stage::{Stage, StageConfig},
};

const SHARED: &str = "shared";

/// Whether the row with this id is to run under this provider.
pub type Wanted<'a> = &'a (dyn Fn(&str, Provider) -> bool + Sync);
pub const ALL: Wanted = &|_, _| true;

#[derive(Default)]
pub struct Pass {
    /// Those that have ended.
    pub rows: Vec<Row>,
    pub version: String,
    pub startup: Duration,
    /// What kept it from the others, such as a server that did not start.
    pub failure: Option<Error>,
    pub seen: Seen,
    /// The points of each reading. One is taken as each trial ends.
    pub readings: Vec<Points>,
}

/// A row that is to run once more.
#[derive(Clone)]
pub struct Rerun {
    pub id: String,
    pub provider: Provider,
    /// Its one order, if not all are wanted.
    pub order: Option<String>,
    /// Whether it gets a server of its own even if it could share one.
    pub is_alone: bool,
}

impl Rerun {
    pub fn whole(row: &Row) -> Self {
        Self { id: row.id.clone(), provider: row.provider, order: None, is_alone: false }
    }

    pub fn of(TrialId { id, provider, order }: &TrialId) -> Self {
        Self { id: id.clone(), provider: *provider, order: Some(order.clone()), is_alone: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Run,
    /// Each trial is recorded too.
    Compare,
    /// The same for rows that have already run. Their homes stay as they are.
    Again,
}

/// A row to be filled in.
struct Slot<'a> {
    scenario: &'a Scenario,
    provider: Option<Provider>,
    purpose: Purpose,
    runs_alone: bool,
    orders: Vec<Order>,
    trials: Mutex<Trials>,
    row: Mutex<Option<Row>>,
}

impl Slot<'_> {
    fn providers(&self) -> BTreeSet<Provider> {
        self.scenario.providers(self.provider.unwrap_or_default())
    }
}

impl<'a> Run<'a> {
    pub(super) async fn pass(
        &self,
        number: usize,
        scenarios: &[&'a Selected],
        records: bool,
        wanted: Wanted<'_>,
    ) -> Pass {
        (self.progress)(Progress::Starting { pass: number });
        let chosen = match &self.plan.providers {
            Providers::Default => vec![None],
            Providers::These(providers) => providers.iter().copied().map(Some).collect(),
            Providers::All => Provider::ALL.iter().copied().map(Some).collect(),
        };
        let purpose = if records { Purpose::Compare } else { Purpose::Run };
        let pairs = chosen.iter().flat_map(|&provider| scenarios.iter().map(move |one| (&one.scenario, provider)));
        let pairs = pairs.filter(|(scenario, provider)| wanted(&scenario.id, provider.unwrap_or_default()));
        let slots = pairs.map(|(scenario, provider)| self.slot(scenario, provider, purpose));
        let cleared = remove_homes(&self.homes, self.warm.and_then(Warm::home).as_deref());
        self.filled(cleared.and_then(|()| slots.collect()), purpose).await
    }

    pub(super) async fn again(&self, reruns: &[Rerun]) -> Pass {
        (self.progress)(Progress::Again { trials: reruns.len() });
        let slot = |Rerun { id, provider, order, is_alone }: &Rerun| {
            let provider = Some(*provider).filter(|_| !matches!(self.plan.providers, Providers::Default));
            let scenario = self.plan.scenario(id).ok_or_else(|| Error::Harness(format!("there is no row {id}")))?;
            let mut slot = self.slot(scenario, provider, Purpose::Again)?;
            slot.runs_alone |= is_alone;
            slot.orders.retain(|own| order.as_ref().is_none_or(|order| *order == orders::label(own)));
            Ok(slot)
        };
        self.filled(reruns.iter().map(slot).collect(), Purpose::Again).await
    }

    async fn filled(&self, slots: Result<Vec<Slot<'a>>>, purpose: Purpose) -> Pass {
        let (pass, mut slots) = match slots {
            Ok(slots) => (Mutex::default(), slots),
            Err(failure) => return Pass { failure: Some(failure), ..Pass::default() },
        };
        let failure = self.fill(&mut slots, purpose, &pass).await.err();
        let rows = slots.iter().filter_map(|slot| lock(&slot.row).take()).collect();
        Pass { rows, failure, ..std::mem::take(&mut *lock(&pass)) }
    }

    async fn fill(&self, slots: &mut Vec<Slot<'a>>, purpose: Purpose, pass: &Mutex<Pass>) -> Result<()> {
        let all = matches!(self.plan.providers, Providers::All) && purpose != Purpose::Again;
        let sharing = || slots.iter().filter(|slot| all || !slot.runs_alone);
        let shared: BTreeSet<_> = sharing().flat_map(Slot::providers).collect();
        let chosen: BTreeSet<_> = sharing().map(|slot| slot.provider.unwrap_or_default()).collect();

        if shared.is_empty() {
            (self.progress)(Progress::Planned { rows: slots.len() });
        } else {
            self.with_stage(Some(SHARED), shared, None, pass, async |stage| {
                for provider in chosen {
                    match stage.model(provider).await {
                        Err(Error::Unsupported(_)) if all => slots.retain(|slot| slot.provider != Some(provider)),
                        Ok(_) | Err(Error::Unsupported(_)) | Err(Error::Invalid(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                (self.progress)(Progress::Planned { rows: slots.len() });
                let trials = trials(slots, false).map(|(slot, index)| self.attempt(stage, slot, index, pass));
                first_error(trials, self.plan.jobs).await
            })
            .await?;
        }

        let alone = trials(slots, true).enumerate().map(async |(count, (slot, index))| {
            let (id, provider) = (&slot.scenario.id, slot.provider.unwrap_or_default());
            // An order can be longer than a folder's name, and so can an id.
            let is_plain = slot.orders.len() == 1 && id.len() <= 100;
            let name =
                if is_plain { format!("{id}.{provider}") } else { format!("{id:.100}.{provider}.{}", count + 1) };
            let name = Some(&*name).filter(|_| purpose != Purpose::Again);
            self.with_stage(name, slot.providers(), Some(slot.scenario), pass, async |stage| {
                if let Err(not_ready @ Error::Target(_)) = stage.model(provider).await {
                    return Err(not_ready);
                }
                self.attempt(stage, slot, index, pass).await
            })
            .await
        });
        // A server's start keeps a core busy.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        first_error(alone, self.plan.jobs.min(cores)).await
    }

    fn slot(&self, scenario: &'a Scenario, provider: Option<Provider>, purpose: Purpose) -> Result<Slot<'a>> {
        let runs_alone = scenario.runs_alone(provider.unwrap_or_default(), self.plan.rules.as_ref());
        let orders = self.plan.search.orders(scenario)?;
        Ok(Slot { scenario, provider, purpose, runs_alone, orders, trials: Mutex::default(), row: Mutex::default() })
    }

    /// Starts a server for `work`, and shuts it down however that ends, unless it is kept warm. `name` is that of its
    /// home, if that is to stay, and `own` the row that has it to itself.
    async fn with_stage(
        &self,
        name: Option<&str>,
        providers: BTreeSet<Provider>,
        own: Option<&Scenario>,
        pass: &Mutex<Pass>,
        work: impl AsyncFnOnce(&Arc<Stage>) -> Result<()>,
    ) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Ok(());
        }
        let (started, warm) = (Instant::now(), self.warm.filter(|_| name == Some(SHARED)));
        let running = if let Some(warm) = warm { warm.take(&providers, self.target).await? } else { None };
        let stage = match running {
            Some(stage) => stage,
            None => self.new_stage(name, providers, own)?,
        };
        let worked = self.cancel.run_until_cancelled(async {
            if !stage.is_up() {
                stage.start().await?;
            }
            if let mut pass = lock(pass)
                && pass.startup.is_zero()
            {
                pass.startup = started.elapsed();
            }
            // A row with an `upgrade` begins on another build.
            let note_version =
                || stage.version().ok().filter(|_| !stage.is_on_older_build()).map(|own| lock(pass).version = own);
            note_version();
            work(&stage).await.inspect(|()| note_version().unwrap_or_default())
        });
        let worked = worked.await.unwrap_or(Ok(()));
        let seen = stage.take_lines().await;
        lock(pass).seen.add(seen);
        match warm.filter(|_| worked.is_ok() && stage.is_up()) {
            Some(warm) => warm.put(stage),
            None => return worked.and(stage.shut_down().await),
        }
        worked
    }

    fn new_stage(
        &self,
        name: Option<&str>,
        providers: BTreeSet<Provider>,
        own: Option<&Scenario>,
    ) -> Result<Arc<Stage>> {
        // T3 takes a folder as a project only once, and a run that was killed has left its projects in the user's server.
        let first = name.map(|name| if self.target.attached.is_some() { driver::new_id() } else { name.to_owned() });
        // What is there may be the user's, or the home of a server that has died.
        let free = |first: String| {
            let names = [first.clone()].into_iter().chain((2..).map(|number| format!("{first}.{number}")));
            names.map(|name| self.homes.join(name)).find(|home| !home.exists())
        };
        Stage::new(StageConfig {
            target: self.target.clone(),
            binary: self.plan.binary.clone(),
            home: first.and_then(free),
            providers: providers.into_iter().collect(),
            lanes: 0,
            settings: own.map(|row| row.settings.clone()).unwrap_or_default(),
            uses: own.map(Scenario::uses).unwrap_or_default(),
            timeout: self.plan.timeout,
        })
    }

    async fn attempt(&self, stage: &Arc<Stage>, slot: &Slot<'_>, index: usize, pass: &Mutex<Pass>) -> Result<()> {
        let (scenario, order) = (slot.scenario, &slot.orders[index]);
        let records = slot.purpose != Purpose::Run;
        let options =
            TrialOptions { provider: slot.provider, quick: self.plan.quick, pause: self.pause, records, commit: None };
        let options = (options, self.plan.search.commit.as_deref());
        let first = lock(pass).readings.len();
        let mut row = crashes::trials(stage, scenario, options, &orders::arrange(scenario, order), |_| {}).await?;
        let seen = stage.take_lines().await;
        let mut pass = lock(pass);
        pass.readings.push(seen.in_steps.clone());
        pass.seen.add(seen);
        row.points = pass.readings[first..].iter().flatten().copied().collect();
        drop(pass);
        let mut trials = lock(&slot.trials);
        if trials.add(order, row) == slot.orders.len()
            && let Some(row) = self.plan.search.fold(scenario, std::mem::take(&mut trials))
        {
            if slot.purpose != Purpose::Again {
                (self.progress)(Progress::Finished(&row));
            }
            *lock(&slot.row) = Some(row);
        }
        Ok(())
    }
}

/// Each slot with the index of each of its orders.
fn trials<'a>(slots: &'a [Slot<'a>], alone: bool) -> impl Iterator<Item = (&'a Slot<'a>, usize)> {
    let slots = slots.iter().filter(move |slot| slot.runs_alone == alone);
    slots.flat_map(|slot| (0..slot.orders.len()).map(move |index| (slot, index)))
}

/// Runs `jobs` at a time. After an error it starts no more, but lets those that have begun clean up.
async fn first_error(work: impl Iterator<Item = impl Future<Output = Result<()>>>, jobs: usize) -> Result<()> {
    let error = Mutex::new(None);
    let work = work.take_while(|_| lock(&error).is_none());
    stream::iter(work)
        .for_each_concurrent(jobs, async |job| {
            if let Err(failure) = job.await {
                lock(&error).get_or_insert(failure);
            }
        })
        .await;
    lock(&error).take().map_or(Ok(()), Err)
}
