//! The verbs that act on a thread's turn and its queue.

use std::sync::Arc;

use contracts::{
    Short,
    hub::{StepResult, ToolReply},
    script::{self, Call},
    t3::model::{RunId, RunStatus},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Director,
    cast::Thread,
    verbs::{Answer, Interrupt, OnRun, OnThread, Play},
    wait::Now,
};
use crate::{
    Error, Result,
    hub::{Playing, SeatState, Turn},
    scenario::Step,
};

/// A thread once nothing more is about to happen to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Settled {
    /// The status of each of its runs, oldest first.
    pub statuses: Vec<RunStatus>,
    /// Whether a turn is now held.
    pub held: bool,
}

/// What came of steps played in a held turn.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Played {
    pub state: PlayState,
    /// One for each step that came to its end, unless the state is `playing`.
    pub results: Vec<StepResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlayState {
    /// Every step was played, and the turn is held again.
    Done,
    /// The steps play on: detached, at a gate, waiting for permission, or hung.
    Playing,
    /// The turn or the process ended, or a steer came, before the last step had.
    Cut,
}

impl Director {
    /// The run of a thread's held turn. It waits for one that is on its way.
    pub(super) async fn held(&self, thread: &Arc<Thread>) -> Result<RunId> {
        let awaited = format!("a turn of {} to be held", thread.name);
        let run = self.wait(thread, &awaited, |now| {
            now.is_settled().then(|| now.held_run().filter(|_| now.seat.held.is_some()).cloned())
        });
        let run = run.await?;
        self.name_wakes(thread)?;
        run.ok_or_else(|| {
            let advice = "only a thread in a held turn can act; send it a message to start one";
            Error::Invalid(format!("{} is not in a held turn: {advice}. Saw {}", thread.name, self.describe(thread)))
        })
    }

    async fn send_steps(&self, thread: &Arc<Thread>, steps: Vec<script::Step>) -> Result<Playing> {
        self.held(thread).await?;
        let playing = self.stage.hub.play(&thread.seat, steps);
        playing.ok_or_else(|| Error::Invalid(format!("{} is no longer in a held turn", thread.name)))
    }

    /// Plays steps in a held turn, which stays held.
    pub async fn play(&self, play: Play) -> Result<Played> {
        let thread = self.thread(&play.thread)?;
        let mut steps = play.instead.get(&thread.provider).unwrap_or(&play.steps).clone();
        self.fill_in_ids(&mut steps);
        let count = steps.len();
        let abandons = steps.iter().any(|step| matches!(step, script::Step::Ask(ask) if ask.abandon));
        let mut playing = self.send_steps(&thread, steps).await?;
        let detach = play.detach;
        self.record(|| Step::Play(self.with_names(Play { thread: thread.name.clone(), ..play })));

        let mut seat = thread.seat.state.subscribe();
        let turn = Some(playing.turn.clone());
        let stops = |seat: &SeatState| detach || seat.held != turn || seat.stuck.is_some() && !abandons;
        let after = self.stage.config.timeout;
        let played = tokio::select! {
            biased;
            Ok(results) = &mut playing.results => {
                Played { state: if results.len() == count { PlayState::Done } else { PlayState::Cut }, results }
            }
            cut = async { seat.wait_for(stops).await.is_ok_and(|seat| seat.held != turn) } => {
                Played { state: if cut { PlayState::Cut } else { PlayState::Playing }, results: Vec::new() }
            }
            () = tokio::time::sleep(after) => {
                let awaited = format!("{} to play its steps (`detach` does not wait)", thread.name);
                return Err(Error::Expired { awaited, after, saw: self.describe(&thread) });
            }
        };
        playing.detach();
        Ok(played)
    }

    /// Has the thread's provider call one of the target's tools. The call itself has no deadline: some tools wait.
    pub(super) async fn call(&self, thread: &Arc<Thread>, tool: &str, args: Map<String, Value>) -> Result<ToolReply> {
        let call = Call { tool: tool.to_owned(), args, server: None, timeout: None };
        let mut playing = self.send_steps(thread, vec![script::Step::Call(call)]).await?;
        let (mut seat, turn) = (thread.seat.state.subscribe(), Some(playing.turn.clone()));
        let result = tokio::select! {
            biased;
            results = &mut playing.results => results.ok().and_then(|mut results| results.pop()),
            _ = seat.wait_for(|seat| seat.held != turn) => None,
        };
        match result {
            Some(StepResult::Call(reply)) => Ok(reply),
            _ => Err(Error::Invalid(format!("{tool} was cut short or denied. Saw {}", self.describe(thread)))),
        }
    }

    /// Lets the held turn play its prompt's script and end. If a queued run follows, that is held.
    pub async fn finish(&self, on: OnThread) -> Result<Settled> {
        let thread = self.thread(&on.thread)?;
        let run = self.held(&thread).await?;
        self.record(|| Step::Finish(thread.as_argument()));
        let awaited = format!("the run of {} to end", thread.name);
        // A steer that crosses the order starts another turn in the same run, and that one is held too.
        while thread.seat.finish()
            && self
                .wait(&thread, &awaited, |now| {
                    let again = now.seat.held.is_some() && now.held_run() == Some(&run);
                    (again || now.has_ended(&run) || now.held_run().is_some()).then_some(again)
                })
                .await?
        {}
        self.settle(&thread).await
    }

    /// Finishes every turn, those of queued runs too, until the thread is idle.
    pub async fn drain(&self, on: OnThread) -> Result<Settled> {
        let thread = self.thread(&on.thread)?;
        self.record(|| Step::Drain(thread.as_argument()));
        let awaited = format!("{} to become idle", thread.name);
        loop {
            let held = self.wait(&thread, &awaited, |now| {
                // A provider can be in a turn that the target has no run for.
                let held = now.seat.held.is_some() && now.is_settled();
                (held || now.view.is_idle() && now.seat.playing.is_none()).then_some(held)
            });
            if !held.await? {
                return self.settle(&thread).await;
            }
            thread.seat.finish();
        }
    }

    /// Waits until no run is active or about to start.
    pub async fn idle(&self, on: OnThread) -> Result<Settled> {
        let thread = self.thread(&on.thread)?;
        self.wait(&thread, &format!("{} to become idle", thread.name), |now| now.view.is_idle().then_some(())).await?;
        self.record(|| Step::Idle(thread.as_argument()));
        self.settle(&thread).await
    }

    /// `thread.stop`: ends the active run and holds the queue.
    pub async fn stop(&self, on: OnThread) -> Result<Settled> {
        let thread = self.thread(&on.thread)?;
        let (run, turn) = (thread.active_run(), thread.seat.state.borrow().held.clone());
        self.dispatch(&thread, "thread.stop", json!({})).await?;
        self.record(|| Step::Stop(thread.as_argument()));
        self.see_ended(&thread, run, turn).await
    }

    /// `run.interrupt`: ends the active run and lets the queue drain.
    pub async fn interrupt(&self, on: Interrupt) -> Result<Settled> {
        let thread = self.thread(&on.thread)?;
        let (run, turn) = (thread.active_run(), thread.seat.state.borrow().held.clone());
        let id =
            run.as_ref().ok_or_else(|| Error::Invalid(format!("{} has no active run to interrupt", thread.name)))?;
        self.dispatch(&thread, "run.interrupt", json!({"runId": id})).await?;
        self.record(|| Step::Interrupt(Short(Interrupt { thread: thread.name.clone(), ..on })));
        if on.detach {
            // No later step may finish a turn that is being interrupted.
            turn.inspect(|turn| thread.seat.write_off(turn));
            return self.wait(&thread, "the stream to catch up", |now| Some(Settled::from(now))).await;
        }
        self.see_ended(&thread, run, turn).await
    }

    async fn see_ended(&self, thread: &Thread, run: Option<RunId>, turn: Option<Turn>) -> Result<Settled> {
        let awaited = format!("the run of {} to end after it was told to", thread.name);
        self.wait(thread, &awaited, |now| run.as_ref().is_none_or(|run| now.has_ended(run)).then_some(())).await?;
        turn.inspect(|turn| thread.seat.write_off(turn));
        self.settle(thread).await
    }

    /// `queue.resume`: lifts the hold on the queue. The run that starts is held.
    pub async fn resume(&self, on: OnThread) -> Result<Settled> {
        let thread = self.thread(&on.thread)?;
        self.dispatch(&thread, "queue.resume", json!({})).await?;
        self.record(|| Step::Resume(thread.as_argument()));
        self.settle(&thread).await
    }

    /// `queued-run.start`: starts one queued run, which is then held.
    pub async fn start_queued(&self, on: OnRun) -> Result<Settled> {
        let (name, mark) = self.mark(&on.run)?;
        self.dispatch(&mark.thread, "queued-run.start", json!({"runId": mark.run})).await?;
        let awaited = format!("the run `{name}` to be held");
        self.record(|| Step::StartQueued(Short(name.into())));
        self.wait(&mark.thread, &awaited, |now| now.has_taken_hold(&mark.run).then_some(())).await?;
        self.settle(&mark.thread).await
    }

    /// Answers the thread's open permission request as the user.
    pub async fn answer(&self, answer: Answer) -> Result<Settled> {
        let thread = self.thread(&answer.thread)?;
        let awaited = format!("{} to ask for permission", thread.name);
        let request = self.wait(&thread, &awaited, |now| now.view.open_requests.first().cloned()).await?;
        let decision = if answer.allow { "accept" } else { "decline" };
        let answers = thread.seat.state.borrow().answers;
        self.dispatch(&thread, "runtime-request.respond", json!({"requestId": request, "decision": decision})).await?;
        self.record(|| Step::Answer(Answer { thread: thread.name.clone(), ..answer }));
        let arrived = self.wait(&thread, "the answer to reach the provider", |now| {
            (now.seat.answers > answers && !now.view.open_requests.contains(&request)).then_some(())
        });
        arrived.await?;
        self.settle(&thread).await
    }

    pub(super) async fn dispatch(&self, thread: &Thread, command: &str, fields: Value) -> Result<()> {
        let life = self.stage.life()?;
        self.stage.call(&format!("an answer to {command}"), life.client.dispatch(command, &thread.id, fields)).await
    }

    pub(super) async fn settle(&self, thread: &Thread) -> Result<Settled> {
        self.wait(thread, &format!("{} to be idle or held", thread.name), |now| now.is_settled().then(|| now.into()))
            .await
    }
}

impl From<Now<'_>> for Settled {
    fn from(now: Now) -> Self {
        let statuses = now.view.runs_in_order().map(|run| run.status).collect();
        Self { statuses, held: now.held_run().is_some() && now.seat.held.is_some() }
    }
}
