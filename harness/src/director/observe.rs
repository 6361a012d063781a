//! Reading a thread into the history, for the checks to judge.

use std::time::Duration;

use contracts::{t3::model::RunStatus, work::InnerPath};

use super::{Awaiting, Director, done, names::Thread};
use crate::{
    Result,
    check::{self, Scope},
    history::{Fact, NamedRun, Part, ShellFacts, Snapshot, StepId},
    operation::{About, Expect, Judged, Observation, OnThread},
    polling::Polling,
    process::{ProcessFacts, ProcessId},
    verdict::{Check, Judgement, Verdict},
};

impl Director {
    pub(super) async fn observe<'a>(&'a self, step: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Observation>> {
        self.come_to_rest().await?;
        self.read(&self.thread(&on.thread)?, None, &check::all_parts(), &[]).await?;
        let observation = self.history(|history| check::observe(&on.thread, history))?;
        let recorded = serde_json::from_value(serde_json::json!(observation)).unwrap_or_default();
        self.log(Fact::Judged { step, judgement: Judgement { recorded, ..Judgement::default() } });
        done(observation)
    }

    pub(super) async fn expect<'a>(&'a self, step: StepId, expect: &'a Expect) -> Result<Awaiting<'a, Judged>> {
        self.come_to_rest().await?;
        let judgement = match expect.quiet {
            Some(quiet) => self.judge_throughout(expect, quiet.0).await?,
            None => self.judge_within(expect, expect.within.map_or(Duration::ZERO, |within| within.0)).await?,
        };
        let recorder = &mut contracts::lock(&self.recorder);
        // A session has no verdict of its own to fail, so its caller is told here.
        let unrest: Vec<_> = recorder
            .untold_unrest
            .drain(..)
            .map(|saw| Check::new("rest", false, "at rest".into(), saw.into()))
            .collect();
        let verdict = unrest.iter().map(|check| check.verdict).fold(judgement.verdict(), Verdict::max);
        let checks = judgement.all().cloned().chain(unrest).collect();
        let judged = Judged { verdict, checks, recorded: judgement.recorded.clone() };
        recorder.log(Fact::Judged { step, judgement });
        done(judged)
    }

    /// The first judgement that does not fail, or else the last. A process's end is not announced, so it looks again.
    async fn judge_within(&self, expect: &Expect, limit: Duration) -> Result<Judgement> {
        let mut polling = Polling::every(250);
        loop {
            let judgement = self.judge(expect).await?;
            if judgement.verdict() != Verdict::Fail || !polling.again_within(limit).await {
                return Ok(judgement);
            }
        }
    }

    /// The first judgement in the window that fails, or else the one at rest after it.
    async fn judge_throughout(&self, expect: &Expect, window: Duration) -> Result<Judgement> {
        let (mut polling, mut news) = (Polling::every(20), self.inbox.news.subscribe());
        loop {
            news.mark_unchanged();
            let judgement = self.judge(expect).await?;
            if judgement.verdict() == Verdict::Fail {
                return Ok(judgement);
            }
            let goes_on = tokio::select! {
                biased;
                goes_on = polling.again_within(window) => goes_on,
                _ = news.changed() => true,
            };
            // An invariant says nothing of a target that is at work.
            if !goes_on || expect.invariant.is_some() {
                self.come_to_rest().await?;
            }
            if !goes_on {
                return self.judge(expect).await;
            }
        }
    }

    async fn judge(&self, expect: &Expect) -> Result<Judgement> {
        let mut parts = check::parts_for(&expect.reads());
        parts.extend(expect.value.iter().flat_map(|value| Scope::parts(Some(value))));
        match expect.about() {
            Ok(about) => self.read_about(about, &parts, expect.file.as_slice()).await?,
            Err(_) => self.read_all(check::invariants::PARTS).await?,
        }
        check::judge(expect, &contracts::lock(&self.recorder).history)
    }

    /// Logs a snapshot of every named thread as it is, even if its stream is behind.
    pub async fn read_all(&self, parts: &[Part]) -> Result<()> {
        for thread in self.threads() {
            self.snapshot(&thread, None, parts, &[]).await?;
        }
        Ok(())
    }

    /// Logs a snapshot of the thread that an expression or a check is about, if it is about one.
    pub async fn read_about(&self, about: About<'_>, parts: &[Part], files: &[InnerPath]) -> Result<()> {
        match about {
            About::Thread(name) => self.read(&self.thread(name)?, None, parts, files).await,
            About::Run(name) => {
                let run = self.history(|history| history.run(name).cloned())?;
                self.read(&self.thread(&run.thread.0)?, Some(&run), parts, files).await
            }
            About::Result(_) => Ok(()),
            About::Page(tab) => self.log_page(tab).await,
        }
    }

    /// Logs a snapshot of `parts` and `files`, for one run or else for all, once the thread's stream has caught up.
    async fn read(&self, thread: &Thread, run: Option<&NamedRun>, parts: &[Part], files: &[InnerPath]) -> Result<()> {
        let awaited = format!("the stream of {} to catch up with the database", thread.name);
        self.wait(thread, &awaited, |_| Some(())).await?;
        self.snapshot(thread, run, parts, files).await
    }

    pub(super) async fn snapshot(
        &self,
        thread: &Thread,
        run: Option<&NamedRun>,
        parts: &[Part],
        files: &[InnerPath],
    ) -> Result<()> {
        let (server, streams, has) = (self.stage.server()?, &self.stage.streams, |part| parts.contains(&part));
        let (database, mut snapshot) = (&server.database, Snapshot { parts: parts.into(), ..Snapshot::default() });
        if has(Part::Projection) || !files.is_empty() {
            let projection = self.projection(thread).await?;
            for path in files {
                snapshot.files.insert(path.as_str().to_owned(), self.read_file(&projection, path)?);
            }
            snapshot.projection = has(Part::Projection).then_some(projection);
        }
        // Updates of a shell row are merged, so none marks when it shows the anchor of a second attempt.
        let was_restarted =
            has(Part::Streamed) && has(Part::Anchors) && self.now(thread, |now| now.thread.has_retried())?;
        let is_fresh = has(Part::FreshShell) || was_restarted;
        if is_fresh {
            snapshot.shell = self.stage.call("the shell row", server.client.fresh_shell_row(&thread.id)).await?;
        } else if has(Part::Shell) {
            snapshot.shell = streams.shell_row(&thread.id);
        }

        // Nothing is awaited from here on, so the rows are no older than the events that the history has.
        let mut recorder = self.record()?;
        match run {
            Some(named) if has(Part::Run) && !has(Part::Runs) => snapshot.runs.extend(database.run(&named.run)?),
            _ if has(Part::Runs) => snapshot.runs.extend(database.runs(&thread.id)?),
            _ => {}
        }
        match run {
            Some(named) if has(Part::Message) => snapshot.messages.extend(database.message(&named.message)?),
            None if has(Part::Message) => snapshot.messages.extend(database.messages(&thread.id)?),
            _ => {}
        }
        if has(Part::Reply) {
            snapshot.reply = database.last_reply(&thread.id)?;
        }
        let streamed =
            snapshot.runs.iter().filter(|(id, _)| has(Part::Streamed) && run.is_none_or(|run| run.run == **id));
        for (id, stored) in streamed {
            let mut streamed = streams.run(&thread.id, id);
            if is_fresh && stored.status() == Ok(RunStatus::Running) {
                streamed.shell = snapshot.shell.clone();
            }
            snapshot.streamed.insert(id.clone(), streamed);
        }
        if has(Part::Processes) {
            self.read_processes(thread, &mut snapshot);
        }
        if recorder.history.state(&thread.id).is_none_or(|state| *state.snapshot != snapshot) {
            recorder.log(Fact::Snapshot { thread: thread.id.clone(), snapshot: snapshot.into() });
        }
        Ok(())
    }

    fn read_processes(&self, thread: &Thread, snapshot: &mut Snapshot) {
        // A provider's command line can hold its credential.
        let facts = |process: ProcessId| {
            process.facts().map(|facts| ProcessFacts { command: self.stage.hub.mask(facts.command), ..facts })
        };
        let agent = thread.agent.state().clone();
        snapshot.providers = agent.providers.iter().map(|(_, process)| facts(*process)).collect();
        let shells = agent.shells.iter();
        snapshot.shells =
            shells.map(|shell| ShellFacts { provider_pid: shell.provider_pid, facts: facts(shell.process) }).collect();
    }
}
