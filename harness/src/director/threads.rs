//! Starting threads, waiting for wakes, and restarting the server.

use contracts::{Provider, Short, t3::model::RunId};
use futures::FutureExt;
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Awaiting, Director, done, names::Thread};
use crate::{
    Error, Result,
    driver::{NewThread, settings},
    error::Context,
    history::{Fact, NamedRun, StepId},
    operation::{Name, Operation, Restart, Restarted, Start, Started, Stopping, Wake, Woken},
    stage::Stage,
    verdict::{Check, Judgement},
};

impl Director {
    pub(super) async fn start<'a>(&'a self, step: StepId, start: &'a Start) -> Result<Awaiting<'a, Started>> {
        let name = self.reserve(Some(&start.name), "")?;
        let provider = match start.provider {
            Some(provider) => provider,
            None if start.providers.is_empty() => self.provider.unwrap_or_default(),
            None => {
                let chosen = self.provider.filter(|chosen| start.providers.contains(chosen));
                self.stage.first_hosted(&chosen.map_or_else(|| start.providers.clone(), |one| vec![one])).await?
            }
        };
        let (model, project) = (self.stage.model(provider).await?, &self.project_id(start.project.as_ref()).await?);
        let agent = self.agent(&name);
        let text = agent.with_marker(&start.prompt.clone().unwrap_or_else(|| format!("First message for {}.", *name)));
        let Start { supervised, plan, worktree, .. } = *start;
        let (instance, branch) = (self.instance(provider), worktree.then(|| format!("work-{}", step)));
        let new = NewThread {
            project,
            title: &name,
            model: (&instance, &model),
            supervised,
            plan,
            branch,
            text: &text,
            options: &start.options,
        };
        let id = self.stage.call("a new thread", self.stage.server()?.client.launch(new)).await?;
        let thread = self.enlist(step, &name, id, provider, agent)?;
        Ok(async move {
            let run_id = self.hold_first_run(step, &thread, None).await?;
            Ok(Started { thread_id: thread.id, run_id, provider })
        }
        .boxed())
    }

    /// The target's instance of a fake.
    pub(super) fn instance(&self, provider: Provider) -> String {
        settings::instance_id(provider) + &settings::lane_suffix(self.lane.filter(|_| provider.shares_its_process()))
    }

    /// Waits until a new thread's first run is held, and gives it the thread's name.
    pub(super) async fn hold_first_run(&self, step: StepId, thread: &Thread, from: Option<String>) -> Result<RunId> {
        let awaited = format!("the first turn of {} to be held", thread.name);
        let first = self.wait(thread, &awaited, |now| {
            let (id, run) = now.thread.runs().first().filter(|(id, _)| now.has_taken_hold(id))?;
            Some((id.clone(), run.first_message.clone(), run.status))
        });
        let (run, message, status) = first.await?;
        self.log(Fact::Run(NamedRun { from, ..NamedRun::new(step, &thread.name, &thread.id, &run, message) }));
        if status.has_ended() {
            let saw = self.describe_with_log(thread);
            return Err(Error::refused(
                Error::RUN_ENDED,
                format!("the first run of {} ended before it was held: {saw}", thread.name),
            ));
        }
        Ok(run)
    }

    pub(super) async fn wake<'a>(&'a self, step: StepId, wake: &'a Wake) -> Result<Awaiting<'a, Woken>> {
        let thread = self.thread(&wake.thread)?;
        let name = self.reserve(wake.name.as_deref(), "wake")?;
        let task = wake.child.as_ref().map(|child| self.history(|history| history.fill_in(&format!("${child}.task"))));
        let task = task.transpose()?;
        let cause = wake.child.as_ref().map_or("by itself".to_owned(), |child| format!("for the end of {child}"));
        let awaited = format!("a run to start on {} {cause}", thread.name);
        let woken =
            self.wait(&thread, &awaited, |now| match now.history.wakes(now.thread, task.as_deref()).next()? {
                Ok(run) => {
                    now.has_taken_hold(run).then(|| Ok((run.clone(), now.thread.runs()[run].first_message.clone())))
                }
                Err(error) => Some(Err(error)),
            });
        let woken = woken.await.flatten();
        if let Ok(_) | Err(Error::Expired { .. }) = woken {
            let saw = if woken.is_ok() { "arrived" } else { "never" };
            let check = Check::new(wake.name.as_deref().unwrap_or("wake"), woken.is_ok(), json!("arrived"), json!(saw));
            self.log(Fact::Judged { step, judgement: Judgement { checks: vec![check], ..Judgement::default() } });
        }
        let (run_id, message) = woken?;
        self.log(Fact::Run(NamedRun { is_wake: true, ..NamedRun::new(step, &name, &thread.id, &run_id, message) }));
        done(Woken { name: name.clone(), run_id })
    }

    /// Takes a `wake` step for each wake that has come to the threads that `operation` is about.
    pub(super) async fn name_wakes(&self, operation: &mut Operation) -> Result<()> {
        if matches!(operation, Operation::Wake(_)) {
            return Ok(());
        }
        let threads = operation.names().into_iter().filter_map(|name| match name {
            Name::Thread(name) => self.thread(name).ok(),
            _ => None,
        });
        for thread in threads.collect::<Vec<_>>() {
            let has_come = |now: super::wait::Now| {
                now.history
                    .wakes(now.thread, None)
                    .next()
                    .is_some_and(|run| run.is_ok_and(|run| now.has_taken_hold(run)))
            };
            while self.now(&thread, has_come).unwrap_or(false) {
                Box::pin(self.perform(Operation::Wake(Short(thread.name.clone().into())))).await?;
            }
        }
        Ok(())
    }

    /// The hub, and so every name, lives on.
    pub(super) async fn restart<'a>(&'a self, step: StepId, restart: &'a Restart) -> Result<Awaiting<'a, Restarted>> {
        let (stage, threads, news) = (self.stage.clone(), self.threads(), self.inbox.news.clone());
        let signal = if restart.signal == Stopping::Sigterm { Signal::SIGTERM } else { Signal::SIGKILL };
        let upgrades = restart.upgrade;
        if upgrades && !stage.is_on_older_build() {
            return Err(Error::Script(format!("{}, and take it once", Stage::NO_OLDER_BUILD)));
        }
        // A task of its own: a caller that gives up must not leave the server half stopped.
        let restarted = tokio::spawn(async move {
            let held: Vec<_> = threads.iter().map(|thread| thread.agent.state().held.clone()).collect();
            let escalated = if upgrades { stage.upgrade(signal).await } else { stage.restart(signal).await }?;
            let server = stage.server()?;
            for (thread, turn) in threads.iter().zip(held) {
                turn.inspect(|turn| thread.agent.write_off(turn));
                server.client.watch_thread(&thread.id, &stage.streams, news.clone());
            }
            Ok(escalated)
        });
        Ok(async move {
            let restarted = restarted.await.cannot("restart the server").flatten();
            if let Err(Error::Unexpected(_)) = restarted {
                let checks = vec![Check::new("starts", false, true.into(), false.into())];
                self.log(Fact::Judged { step, judgement: Judgement { checks, ..Judgement::default() } });
            }
            let escalated = restarted?;
            let recorded = [("escalated".to_owned(), escalated.into())].into_iter().collect();
            self.log(Fact::Judged { step, judgement: Judgement { recorded, ..Judgement::default() } });
            Ok(Restarted { escalated })
        }
        .boxed())
    }
}
