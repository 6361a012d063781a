//! One pass over the rows: first those that share a server, then those that have their own.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use contracts::{Provider, lock};
use futures::{StreamExt, stream};
use serde_json::{Map, Value};

use super::{Progress, Providers, Run, Selected, trial};
use crate::{
    Error, Result,
    director::Director,
    error::Context,
    results::Row,
    scenario::orders::{self, Order},
    stage::{Stage, StageConfig},
};

#[derive(Default)]
pub struct Pass {
    pub rows: Vec<Row>,
    pub version: String,
    pub startup: Duration,
}

/// A row to be filled in.
struct Slot<'a> {
    selected: &'a Selected,
    provider: Option<Provider>,
    orders: Vec<Order>,
    trials: Mutex<Vec<(Order, Row)>>,
    row: Mutex<Option<Row>>,
}

impl Slot<'_> {
    fn runs_alone(&self) -> bool {
        self.selected.scenario.runs_alone(self.provider.unwrap_or_default())
    }

    fn providers(&self) -> impl Iterator<Item = Provider> {
        self.selected.scenario.named_providers().into_iter().chain([self.provider.unwrap_or_default()])
    }
}

impl Run<'_> {
    pub(super) async fn pass(&self, number: usize) -> Result<Pass> {
        (self.progress)(Progress::Starting { pass: number });
        if self.homes.exists() {
            std::fs::remove_dir_all(&self.homes).cannot(format_args!("replace {}", self.homes.display()))?;
        }
        let pass = Mutex::default();
        let chosen = match &self.plan.providers {
            Providers::Default => vec![None],
            Providers::These(providers) => providers.iter().copied().map(Some).collect(),
            Providers::All => Provider::ALL.iter().copied().map(Some).collect(),
        };
        let mut slots = self.slots(&chosen)?;
        let all = matches!(self.plan.providers, Providers::All);
        let shared: BTreeSet<_> =
            slots.iter().filter(|slot| all || !slot.runs_alone()).flat_map(Slot::providers).collect();

        if shared.is_empty() {
            (self.progress)(Progress::Planned { rows: slots.len() });
        } else {
            self.with_stage("shared", shared, Map::new(), &pass, async |stage| {
                for provider in chosen.iter().map(|provider| provider.unwrap_or_default()) {
                    match stage.model(provider).await {
                        Err(Error::Unsupported(_)) if all => slots.retain(|slot| slot.provider != Some(provider)),
                        Ok(_) | Err(Error::Unsupported(_)) | Err(Error::Invalid(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                (self.progress)(Progress::Planned { rows: slots.len() });
                let trials = trials(&slots, false).map(|(slot, order)| self.attempt(stage, slot, order));
                first_error(trials, self.plan.jobs).await
            })
            .await?;
        }

        let alone = trials(&slots, true).map(async |(slot, order)| {
            let scenario = &slot.selected.scenario;
            let provider = slot.provider.unwrap_or_default();
            let name = format!("{}.{provider}.{}", scenario.id, orders::label(order));
            let (providers, settings) = (slot.providers().collect(), scenario.settings.clone());
            self.with_stage(name.trim_end_matches('.'), providers, settings, &pass, async |stage| {
                if let Err(not_ready @ Error::Target(_)) = stage.model(provider).await {
                    return Err(not_ready);
                }
                self.attempt(stage, slot, order).await
            })
            .await
        });
        // A server's start keeps a core busy.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        first_error(alone, self.plan.jobs.min(cores)).await?;

        let rows = slots.iter().filter_map(|slot| lock(&slot.row).take()).collect();
        Ok(Pass { rows, ..std::mem::take(&mut *lock(&pass)) })
    }

    fn slots(&self, chosen: &[Option<Provider>]) -> Result<Vec<Slot<'_>>> {
        let pairs =
            chosen.iter().flat_map(|&provider| self.plan.scenarios.iter().map(move |selected| (selected, provider)));
        pairs
            .map(|(selected, provider)| {
                let orders = self.plan.search.orders(&selected.scenario)?;
                Ok(Slot { selected, provider, orders, trials: Mutex::default(), row: Mutex::default() })
            })
            .collect()
    }

    /// Starts a server for `work`, and shuts it down however that ends.
    async fn with_stage(
        &self,
        name: &str,
        providers: BTreeSet<Provider>,
        settings: Map<String, Value>,
        pass: &Mutex<Pass>,
        work: impl AsyncFnOnce(&Arc<Stage>) -> Result<()>,
    ) -> Result<()> {
        if self.cancel.is_cancelled() {
            return Ok(());
        }
        let started = Instant::now();
        let stage = Stage::new(StageConfig {
            target: self.target.clone(),
            binary: self.plan.binary.clone(),
            home: Some(self.homes.join(name)),
            providers: providers.into_iter().collect(),
            settings,
            timeout: self.plan.timeout,
        })?;
        let worked = self.cancel.run_until_cancelled(async {
            stage.start().await?;
            if let mut pass = lock(pass)
                && pass.startup.is_zero()
            {
                (pass.version, pass.startup) = (stage.version()?, started.elapsed());
            }
            work(&stage).await
        });
        let worked = worked.await.unwrap_or(Ok(()));
        worked.and(stage.shut_down().await)
    }

    async fn attempt(&self, stage: &Arc<Stage>, slot: &Slot<'_>, order: &Order) -> Result<()> {
        let scenario = &slot.selected.scenario;
        let director = Director::new(stage.clone(), slot.provider);
        let row = trial::attempt(&director, scenario, slot.provider, order, |_| {}).await?;
        let mut trials = lock(&slot.trials);
        trials.push((order.clone(), row));
        if trials.len() == slot.orders.len()
            && let Some(mut row) = self.plan.search.fold(scenario, std::mem::take(&mut trials))
        {
            row.rerun = self.rerun(slot.selected, slot.provider, &row);
            (self.progress)(Progress::Finished(&row));
            *lock(&slot.row) = Some(row);
        }
        Ok(())
    }
}

fn trials<'a>(slots: &'a [Slot<'a>], alone: bool) -> impl Iterator<Item = (&'a Slot<'a>, &'a Order)> {
    let slots = slots.iter().filter(move |slot| slot.runs_alone() == alone);
    slots.flat_map(|slot| slot.orders.iter().map(move |order| (slot, order)))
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
