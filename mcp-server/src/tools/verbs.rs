//! The director's verbs, with the arguments that they have in a scenario.

use contracts::{t3::model::ThreadId, yaml};
use harness::director::{
    Started,
    verbs::{OnThread, Play},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Declared,
    Effect::{Ends, Looks, Plays},
    declare,
};
use crate::keys::{Access, Caller};

/// A result about a thread, and the way to act as that thread.
#[derive(Serialize, JsonSchema)]
pub struct WithAccess<T> {
    #[serde(flatten)]
    pub result: T,
    /// A client that connects with this has T3's thread tools, as this thread and no other.
    pub mcp: Access,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Identity {
    name: String,
    thread_id: ThreadId,
}

/// The effect has been seen.
#[derive(Serialize, JsonSchema)]
struct Done {}

pub fn tools() -> Vec<Declared> {
    vec![
        declare(
            "start_thread",
            Plays,
            "Start a thread as the user, and hold its first turn open. Other tools take its `name` or its `threadId`. \
             While it is held it can send, delegate and play steps; finish_turn ends the turn. `mcp` lets another \
             client act as this thread.",
            |call, start| async move {
                let result: Started = call.director().await?.start(start).await?;
                Ok(WithAccess { mcp: call.desk.access(Caller::Thread(result.thread_id.clone())), result })
            },
        ),
        declare(
            "get_thread_token",
            Looks,
            "Get a thread's name, its id, and the URL and token with which a client acts as it. Use it for a child \
             that another client delegated.",
            |call, on: OnThread| async move {
                let (name, thread_id) = call.director().await?.identify(&on.thread)?;
                let mcp = call.desk.access(Caller::Thread(thread_id.clone()));
                Ok(WithAccess { result: Identity { name, thread_id }, mcp })
            },
        ),
        declare(
            "send_message",
            Plays,
            "Send a message to a thread as the user, or with `outside` as a client that is no thread. An idle thread \
             starts a run, which is held; for a busy one see `mode`. Returns the `delivery` and the run, once the \
             message is queued or the provider has it.",
            |call, send| async move { call.director().await?.send(send).await },
        ),
        declare(
            "play_steps",
            Plays,
            "Have a thread in a held turn play script steps, such as [{\"say\": \"hi\"}, {\"shell\": {\"run\": \
             \"sleep 500\", \"background\": true}}, {\"gate\": \"g\"}]. A shell is a real process. The turn stays \
             held. Returns each step's result, or the state `playing` if the steps wait at a gate or for permission.",
            |call, play: Play| async move {
                yaml::check_steps(play.step_count()).map_err(|mistake| harness::Error::Invalid(mistake.message))?;
                call.director().await?.play(play).await
            },
        ),
        declare(
            "finish_turn",
            Plays,
            "Let a thread's held turn play the script in its prompt, if any, and end. If a queued run follows, that \
             one is held, and `held` is true. Returns the status of each run.",
            |call, on| async move { call.director().await?.finish(on).await },
        ),
        declare(
            "drain_thread",
            Plays,
            "Finish every turn of a thread, those of its queued runs too, until it is idle.",
            |call, on| async move { call.director().await?.drain(on).await },
        ),
        declare(
            "stop_thread",
            Ends,
            "Press Stop as the user (T3's thread.stop): end the active run and hold the queue. Go on with \
             resume_queue or start_queued_run.",
            |call, on| async move { call.director().await?.stop(on).await },
        ),
        declare(
            "interrupt_run",
            Ends,
            "Interrupt a thread's active run as the user (T3's run.interrupt). A queued run then starts, and is held.",
            |call, on| async move { call.director().await?.interrupt(on).await },
        ),
        declare(
            "resume_queue",
            Plays,
            "Lift the hold that stop_thread put on a thread's queue (T3's queue.resume). The run that starts is held.",
            |call, on| async move { call.director().await?.resume(on).await },
        ),
        declare(
            "start_queued_run",
            Plays,
            "Start one queued run of a stopped thread (T3's queued-run.start), and hold it. Give the `name` or the \
             `runId` that its send returned.",
            |call, on| async move { call.director().await?.start_queued(on).await },
        ),
        declare(
            "release_gate",
            Plays,
            "Wait until a script is at the `gate` step of this name, and let it go on.",
            |call, gate| async move { call.director().await?.release(gate).await.map(|()| Done {}) },
        ),
        declare(
            "answer_permission",
            Plays,
            "Wait for a thread's permission request, and allow or deny it as the user. A thread asks when it plays \
             `ask`, or plays `shell` and was started with `supervised`.",
            |call, answer| async move { call.director().await?.answer(answer).await },
        ),
        declare(
            "end_shell",
            Ends,
            "Send SIGTERM to a thread's newest living shell, and wait until it has gone. On Claude and OpenCode the \
             end of a background shell wakes an idle thread; see wait_for_wake.",
            |call, on| async move { call.director().await?.end_shell(on).await.map(|()| Done {}) },
        ),
        declare(
            "wait_for_wake",
            Looks,
            "Wait for a run that the target starts by itself, as after a child finishes, a background shell ends or \
             the server restarts. The run is held and named. Call it before other tools act on that thread, since they \
             name a wake that they find.",
            |call, wake| async move { call.director().await?.wake(wake).await },
        ),
        declare(
            "wait_for_idle",
            Looks,
            "Wait until a thread has no active run. A held turn never ends by itself, so use this after a fault such \
             as the step `exit`; to end held turns use drain_thread.",
            |call, on| async move { call.director().await?.idle(on).await },
        ),
        declare(
            "restart_server",
            Ends,
            "Stop the target, and start it again on the same port and home. Held turns are lost. Names and tokens \
             stay valid.",
            |call, restart| async move { call.director().await?.restart(restart).await },
        ),
        declare(
            "observe_thread",
            Looks,
            "Read a thread from the target's database, its streams and /proc. Each of `runs` has its `status`, its \
             `delivery`, its `sender`, and its `clock`: whether the thread's working time continued from the run \
             before or was reset. export_scenario turns each observation into an expectation.",
            |call, on| async move { call.director().await?.observe(on).await },
        ),
    ]
}
