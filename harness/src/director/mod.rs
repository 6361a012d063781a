//! The verbs behind all three doors: scenario files, MCP tools and the Rust API.
//!
//! A verb returns when its effect has been seen, by the hub and by the target's clients alike. The director's threads
//! are held at the start of every turn.

mod cast;
mod clock;
mod delegation;
mod evidence;
mod export;
mod messages;
mod observe;
mod turns;
pub mod verbs;
mod wait;

use std::sync::{Arc, Mutex};

use contracts::{
    Provider, Short, lock,
    t3::model::{RunId, ThreadId},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::{
    cast::{Cast, Mark, Thread},
    verbs::{OnGate, OnThread, Restart, Start, Wake},
};
pub use self::{
    clock::Clock,
    delegation::Delegated,
    messages::Sent,
    observe::{Anchor, Anchors, Life, Parent, RunObservation, ThreadObservation},
    turns::{PlayState, Played, Settled},
};
use crate::{Error, Result, error::Context, scenario::Step, stage::Stage, t3, target::settings};

/// Drives a set of named threads. Several directors can share a stage.
pub struct Director {
    stage: Arc<Stage>,
    /// The `--provider`, if one was chosen.
    provider: Option<Provider>,
    cast: Mutex<Cast>,
    /// The steps so far, if they are being recorded for export.
    history: Option<Mutex<Vec<Step>>>,
}

/// A thread whose first turn is held.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    pub thread_id: ThreadId,
    pub run_id: RunId,
    pub provider: Provider,
}

/// A run that the target started by itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Woken {
    pub name: String,
    pub run_id: RunId,
}

/// The server is up again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Restarted {
    /// Whether it had not exited 15 s after SIGTERM, and was killed.
    pub escalated: bool,
}

impl Director {
    pub fn new(stage: Arc<Stage>, provider: Option<Provider>) -> Self {
        Self { stage, provider, cast: Mutex::default(), history: None }
    }

    /// Makes it remember what it does, for [`Director::export`].
    pub fn recording(self) -> Self {
        Self { history: Some(Mutex::default()), ..self }
    }

    pub fn stage(&self) -> &Arc<Stage> {
        &self.stage
    }

    /// The name and the id of a thread, given either.
    pub fn identify(&self, thread: &str) -> Result<(String, ThreadId)> {
        self.thread(thread).map(|thread| (thread.name.clone(), thread.id.clone()))
    }

    /// Starts a thread as the user, and holds its first turn.
    pub async fn start(&self, start: Start) -> Result<Started> {
        let name = self.reserve(Some(&start.name), "")?;
        let provider = match start.provider {
            Some(provider) => provider,
            None if start.providers.is_empty() => self.provider.unwrap_or_default(),
            None => {
                let chosen = self.provider.filter(|chosen| start.providers.contains(chosen));
                self.stage.first_hosted(&chosen.map_or_else(|| start.providers.clone(), |one| vec![one])).await?
            }
        };
        let model = self.stage.model(provider).await?;
        let seat = self.stage.hub.seat(&name);
        let text = start.prompt.clone().unwrap_or_else(|| format!("First message for {}.", *name));
        let mode = if start.supervised { "approval-required" } else { "full-access" };
        let launch = json!({
            "commandId": t3::new_id(), "projectId": self.stage.project_id, "title": *name,
            "modelSelection": {"instanceId": settings::instance_id(provider), "model": model},
            "runtimeMode": mode, "interactionMode": "default", "workspaceStrategy": {"type": "root"},
            "initialMessage": {"text": seat.mark(&text), "attachments": []},
        });
        let life = self.stage.life()?;
        let mut launched =
            self.stage.call("a new thread", life.client.rpc.call("orchestration.launchThread", launch)).await?;
        let id = serde_json::from_value(launched["threadId"].take()).cannot("read the new thread's id")?;
        let thread = self.enlist(name, id, provider, seat)?;
        self.record(|| Step::Start(Short(start)));
        let run_id = self.hold_first_run(&thread, None, text).await?;
        Ok(Started { thread_id: thread.id.clone(), run_id, provider })
    }

    /// Waits for a run that nobody here sent, such as a wake or a continuation, and holds it.
    pub async fn wake(&self, wake: Wake) -> Result<Woken> {
        let thread = self.thread(&wake.thread)?;
        let name = self.reserve(wake.name.as_deref(), "wake")?;
        let awaited = format!("a run to start on {} by itself", thread.name);
        let run = self.wait(&thread, &awaited, |now| {
            let run = self.unnamed_runs(now.view).into_iter().next()?;
            now.has_taken_hold(&run).then_some(run)
        });
        let run_id = run.await?;
        Ok(Woken { name: self.name_wake(name, &thread, run_id.clone()), run_id })
    }

    /// Waits until a script of one of these threads is at the gate, and releases it.
    pub async fn release(&self, gate: OnGate) -> Result<()> {
        let threads = self.threads();
        let seats: Vec<_> = threads.iter().map(|thread| thread.seat.clone()).collect();
        let after = self.stage.config.timeout;
        tokio::time::timeout(after, self.stage.hub.release(&gate.gate, &seats)).await.map_err(|_| Error::Expired {
            awaited: format!("a script to reach the gate `{}`", gate.gate),
            after,
            saw: threads.iter().map(|thread| self.describe(thread)).collect::<Vec<_>>().join("; "),
        })?;
        self.record(|| Step::Release(Short(gate)));
        Ok(())
    }

    /// Sends SIGTERM to the thread's newest living shell, and waits until it has gone.
    pub async fn end_shell(&self, on: OnThread) -> Result<()> {
        let thread = self.thread(&on.thread)?;
        let living = thread.seat.state.borrow().shells.iter().rfind(|shell| shell.process.facts().is_some()).cloned();
        let shell = living.ok_or_else(|| Error::Invalid(format!("{} has no living shell", thread.name)))?;
        let group = nix::unistd::Pid::from_raw(shell.process.pid as i32);
        nix::sys::signal::killpg(group, nix::sys::signal::SIGTERM).cannot("signal the shell")?;
        self.record(|| Step::EndShell(thread.as_argument()));
        let ended =
            |now: wait::Now| now.seat.shells.iter().any(|other| other.id == shell.id && other.ended).then_some(());
        self.wait(&thread, "the shell to end", ended).await
    }

    /// Stops the server and starts it again on the same port and home. The hub, and so every name, lives on.
    pub async fn restart(&self, restart: Restart) -> Result<Restarted> {
        let (stage, threads, how) = (self.stage.clone(), self.threads(), restart.signal);
        self.record(|| Step::Restart(restart));
        // A task of its own: a caller that gives up must not leave the server half stopped.
        let restarted = tokio::spawn(async move {
            let held: Vec<_> = threads.iter().map(|thread| thread.seat.state.borrow().held.clone()).collect();
            let escalated = stage.restart(how).await?;
            let life = stage.life()?;
            for (thread, turn) in threads.iter().zip(held) {
                turn.inspect(|turn| thread.seat.write_off(turn));
                life.client.watch_thread(&thread.id, &stage.views);
            }
            Ok(Restarted { escalated })
        });
        restarted.await.cannot("restart the server")?
    }

    /// Lets every thread's turns end by themselves from now on.
    pub fn dismiss(&self) {
        self.threads().iter().for_each(|thread| thread.seat.dismiss());
    }

    async fn hold_first_run(&self, thread: &Arc<Thread>, from: Option<String>, text: String) -> Result<RunId> {
        let mark = Mark::new(thread, from, Some(text));
        let awaited = format!("the first turn of {} to be held", thread.name);
        let run = self.wait(thread, &awaited, |now| {
            now.view.runs_in_order().next().filter(|run| now.has_taken_hold(&run.id)).cloned()
        });
        let run = run.await?;
        lock(&self.cast).marks.insert(thread.name.clone(), Mark { run: run.id.clone(), ..mark });
        if run.status.has_ended() {
            let message =
                format!("the first run of {} ended before it was held: {}", thread.name, self.describe(thread));
            return Err(Error::Refused { code: "run_ended".into(), message });
        }
        Ok(run.id)
    }
}
