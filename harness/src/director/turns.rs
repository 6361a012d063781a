//! Acting on a thread's turn and its queue.

use contracts::{
    hub::{StepResult, ToolReply},
    lock,
    script::{self, Call},
    t3::model::RunId,
};
use futures::FutureExt;
use nix::sys::signal::Signal;

use super::{
    Awaiting, Director,
    detached::{Detached, Doubts},
    done,
    names::Thread,
    wait::Now,
};
use crate::{
    Error, Result,
    driver::{Command, tools},
    history::StepId,
    hub::{AgentState, Playing},
    operation::{Arguments, Done, OnGate, OnRun, OnThread, Play, PlayState, Played, Settled},
};

impl Director {
    /// The run of a thread's held turn. It waits for one that is on its way.
    async fn held(&self, thread: &Thread) -> Result<RunId> {
        let awaited = format!("a turn of {} to be held", thread.name);
        let run = self.wait(thread, &awaited, |now| {
            now.is_idle_or_held().then(|| now.held_run().filter(|_| now.agent.held.is_some()).cloned())
        });
        run.await?.ok_or_else(|| {
            let advice = "only a thread in a held turn can act; send it a message to start one";
            Error::Invalid(format!("{} is not in a held turn: {advice}. Saw {}", thread.name, self.describe(thread)))
        })
    }

    async fn send_steps(&self, thread: &Thread, steps: Vec<script::Step>) -> Result<Playing> {
        self.held(thread).await?;
        let playing = self.stage.hub.play(&thread.agent, steps);
        playing.ok_or_else(|| Error::Invalid(format!("{} is no longer in a held turn", thread.name)))
    }

    /// The results of steps that are being played, unless `stops` holds first.
    async fn results(
        &self,
        thread: &Thread,
        playing: &mut Playing,
        stops: impl Fn(&AgentState) -> bool,
    ) -> Option<Vec<StepResult>> {
        let mut news = self.inbox.news.subscribe();
        tokio::select! {
            biased;
            Ok(results) = &mut playing.results => Some(results),
            _ = async { news.wait_for(|()| stops(&thread.agent.state())).await.is_ok() } => None,
        }
    }

    pub(super) async fn play<'a>(&'a self, _: StepId, play: &'a Play) -> Result<Awaiting<'a, Played>> {
        let (thread, mut filled) = (self.thread(&play.thread)?, play.clone());
        self.fill_in(filled.names())?;
        let steps = filled.instead.remove(&thread.provider).unwrap_or(filled.steps);
        let count = steps.len();
        let abandons = steps.iter().any(|step| matches!(step, script::Step::Ask(ask) if ask.abandon));
        let failing = steps.iter().position(|step| matches!(step, script::Step::Fail(_)));
        let mistakes = self.history(|history| history.mistakes().len());
        let doubts = self.now(&thread, |now| Doubts::of(&steps, now.thread))?;
        let traces = self.traces_of(&thread, &steps)?;
        let mut playing = self.send_steps(&thread, steps).await?;
        Ok(async move {
            let (turn, after) = (Some(playing.turn.clone()), self.stage.config.timeout);
            let stops = |agent: &AgentState| play.detach || agent.held != turn || agent.stuck.is_some() && !abandons;
            let Ok(results) = tokio::time::timeout(after, self.results(&thread, &mut playing, stops)).await else {
                let awaited = format!("{} to play its steps (`detach` does not wait)", thread.name);
                return Err(Error::expired(awaited, after, self.describe(&thread)));
            };
            playing.detach();
            let detached = Detached { thread: thread.clone(), playing: playing.into(), doubts };
            lock(&self.detached).extend(results.is_none().then_some(detached));
            // A fake reports its steps before it reports the end that the last of them gave to the turn.
            if results.as_ref().zip(failing).is_some_and(|(results, failing)| results.len() >= failing) {
                self.wait(&thread, "the turn to fail", |now| (now.agent.held != turn).then_some(())).await?;
            }
            if !play.detach {
                // T3 takes up a request apart from the other frames, and stores its item after it.
                if thread.agent.state().is_asking {
                    self.come_to_rest().await?;
                }
                if results.as_ref().is_some_and(|results| results.len() == count) {
                    self.await_traces(&thread, traces).await?;
                }
                self.let_frames_in(&thread).await?;
            }
            let state = match &results {
                Some(results) if results.len() == count => PlayState::Done,
                None if thread.agent.state().held == turn => PlayState::Playing,
                _ => PlayState::Cut,
            };
            match self.history(|history| history.mistakes()[mistakes..].last().cloned()) {
                Some(unplayable) if state == PlayState::Cut => Err(unplayable),
                _ => Ok(Played { state, results: results.unwrap_or_default() }),
            }
        }
        .boxed())
    }

    /// Has the thread's provider call one of the target's tools. The call itself has no deadline: some tools wait.
    pub(super) async fn call_tool(&self, thread: &Thread, call: Call) -> Result<ToolReply> {
        let (tool, steps) = (call.tool.clone(), vec![script::Step::Call(call)]);
        let traces = self.traces_of(thread, &steps)?;
        let mut playing = self.send_steps(thread, steps).await?;
        let turn = Some(playing.turn.clone());
        match self.results(thread, &mut playing, |agent| agent.held != turn).await.and_then(|mut all| all.pop()) {
            Some(StepResult::Call(reply)) => {
                self.await_traces(thread, traces).await?;
                tools::missing(&tool, &reply).map_or(Ok(reply), Err)
            }
            _ => Err(Error::Cut(format!("{tool} was cut short or denied. Saw {}", self.describe(thread)))),
        }
    }

    pub(super) async fn finish<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        let run = self.held(&thread).await?;
        thread.agent.finish();
        Ok(async move {
            let awaited = format!("the run of {} to end", thread.name);
            // A steer that crosses the instruction starts another turn in the same run, and that one is held too.
            let is_held_again = |now: Now| {
                let again = now.agent.held.is_some() && now.held_run() == Some(&run);
                (again || now.has_ended(&run) || now.held_run().is_some()).then_some(again)
            };
            while self.wait(&thread, &awaited, is_held_again).await? && thread.agent.finish() {}
            self.settled(&thread).await
        }
        .boxed())
    }

    pub(super) async fn drain<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        Ok(async move {
            let awaited = format!("{} to become idle", thread.name);
            let is_held = |now: Now| {
                // A provider can be in a turn that the target has no run for.
                let held = now.agent.held.is_some() && now.is_idle_or_held();
                (held || now.thread.is_idle() && now.agent.playing.is_none()).then_some(held)
            };
            loop {
                while self.wait(&thread, &awaited, is_held).await? {
                    thread.agent.finish();
                }
                // The last turn's end may bring a wake.
                let settled = self.settled(&thread).await?;
                if !settled.held {
                    return Ok(settled);
                }
            }
        }
        .boxed())
    }

    pub(super) async fn idle<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        self.wait(&thread, &format!("{} to become idle", thread.name), |now| now.thread.is_idle().then_some(()))
            .await?;
        Ok(async move { self.settled(&thread).await }.boxed())
    }

    pub(super) async fn resume<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Settled>> {
        let thread = self.thread(&on.thread)?;
        self.command(&thread, Command::ResumeQueue).await?;
        Ok(async move { self.settled(&thread).await }.boxed())
    }

    pub(super) async fn start_queued<'a>(&'a self, _: StepId, on: &'a OnRun) -> Result<Awaiting<'a, Settled>> {
        let named = self.history(|history| history.run(&on.run).cloned())?;
        let thread = self.thread(&named.thread.0)?;
        self.command(&thread, Command::StartQueued(&named.run)).await?;
        Ok(async move {
            let awaited = format!("the run `{}` to be held", named.name);
            self.wait(&thread, &awaited, |now| now.has_taken_hold(&named.run).then_some(())).await?;
            self.settled(&thread).await
        }
        .boxed())
    }

    pub(super) async fn release<'a>(&'a self, _: StepId, gate: &'a OnGate) -> Result<Awaiting<'a, Done>> {
        let (threads, after) = (self.threads(), self.stage.config.timeout);
        let agents: Vec<_> = threads.iter().map(|thread| thread.agent.clone()).collect();
        tokio::time::timeout(after, self.stage.hub.release(&gate.gate, &agents)).await.map_err(|_| {
            let saw: Vec<_> = threads.iter().map(|thread| self.describe(thread)).collect();
            Error::expired(format!("a script to reach the gate `{}`", gate.gate), after, saw.join("; "))
        })?;
        done(Done {})
    }

    pub(super) async fn end_shell<'a>(&'a self, _: StepId, on: &'a OnThread) -> Result<Awaiting<'a, Done>> {
        let thread = self.thread(&on.thread)?;
        let signalled =
            thread.agent.state().shells.iter().rposition(|shell| shell.process.signal_group(Signal::SIGTERM));
        let place = signalled.ok_or_else(|| Error::Invalid(format!("{} has no living shell", thread.name)))?;
        let ended = move |now: Now| now.agent.shells.get(place)?.is_over().then_some(Done {});
        Ok(async move {
            let done = self.wait(&thread, "the shell to end", ended).await?;
            self.let_frames_in(&thread).await.map(|()| done)
        }
        .boxed())
    }

    /// Waits until the thread is idle or held.
    pub(super) async fn settle(&self, thread: &Thread) -> Result<()> {
        self.wait(thread, &format!("{} to be idle or held", thread.name), |now| now.is_idle_or_held().then_some(()))
            .await
    }

    /// The thread, once it and the others are at rest.
    pub(super) async fn settled(&self, thread: &Thread) -> Result<Settled> {
        self.settle(thread).await?;
        self.come_to_rest().await?;
        self.now(thread, Settled::of)
    }
}

impl Settled {
    pub(super) fn of(now: Now) -> Self {
        let statuses = now.thread.runs().values().map(|run| run.status).collect();
        Self { statuses, held: now.held_run().is_some() && now.agent.held.is_some() }
    }
}
