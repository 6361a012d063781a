//! The thread tools that act or wait.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use contracts::{
    lock,
    t3::{
        self, Refusal,
        model::{Run, ThreadId},
        tools::{
            DelegateMode, DelegateTask, InteractionMode, Role, RuntimeMode, Target, ThreadCall, ThreadInterrupt,
            ThreadSend, ThreadWait, wait_limit,
        },
    },
};
use mcp_server::thread_tools::Backend;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::views::{self, visible};
use crate::{
    Slot, new_id, now,
    state::{Author, Caller, Message, ModelSelection, Server, State, Thread, ThreadInfo},
};

type TurnEnd = Result<Value, Refusal>;

pub struct Tools {
    server: Arc<Server>,
    /// The result of each call that had a `clientRequestId`, by caller, tool and that id.
    done: Mutex<HashMap<(Caller, &'static str, String), Value>>,
}

impl Backend for Tools {
    type Caller = Caller;

    async fn call(&self, caller: Caller, call: ThreadCall) -> TurnEnd {
        let once = |act: &dyn Fn(&mut State) -> TurnEnd| self.once(caller, &call, act);
        match &call {
            ThreadCall::Send(input) => once(&|state| send(state, caller, input)),
            ThreadCall::Interrupt(input) => once(&|state| interrupt(state, caller, input)),
            ThreadCall::TaskCancel(input) => once(&|state| cancel(state, own_thread(caller)?, &input.task_id)),
            ThreadCall::TaskStatus(input) => once(&|state| views::task(state, own_thread(caller)?, &input.task_id)),
            ThreadCall::List(input) => once(&|state| Ok(views::list(state, caller, input))),
            ThreadCall::Read(input) => once(&|state| views::read(state, caller, input)),
            ThreadCall::Wait(input) => self.wait(caller, input).await,
            ThreadCall::Delegate(input) => {
                let parent = own_thread(caller)?;
                let task = once(&|state| delegate(state, parent, input).map(Value::from))?;
                self.await_task(parent, task.as_str().unwrap_or_default(), input).await
            }
        }
    }
}

impl Tools {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, done: Mutex::default() }
    }

    /// Acts, unless this call is a retry of one that succeeded.
    fn once(&self, caller: Caller, call: &ThreadCall, act: &dyn Fn(&mut State) -> TurnEnd) -> TurnEnd {
        let key = call.client_request_id().map(|id| (caller, call.tool(), id.to_owned()));
        let mut done = lock(&self.done);
        if let Some(result) = key.as_ref().and_then(|key| done.get(key)) {
            return Ok(result.clone());
        }
        let result = self.server.change(act)?;
        done.extend(key.map(|key| (key, result.clone())));
        Ok(result)
    }

    async fn await_task(&self, parent: Slot, id: &str, input: &DelegateTask) -> TurnEnd {
        let ended = self.server.until(parent, |thread| thread.task(id).is_ok_and(|task| task.status.has_ended()));
        let waits = input.mode == Some(DelegateMode::Wait);
        let timed_out = waits && timeout(wait_limit(input.timeout_ms), ended).await.is_err();
        let mut result = self.server.change(|state| views::task(state, parent, id))?;
        result["waitTimedOut"] = timed_out.into();
        Ok(result)
    }

    async fn wait(&self, caller: Caller, input: &ThreadWait) -> TurnEnd {
        let (slot, run) = self.server.change(|state| {
            let slot = visible(state, caller, &input.thread_id)?;
            let thread = &state.threads[slot];
            let named = input.run_id.as_ref().map(|id| thread.run(id)).transpose()?;
            Ok((slot, named.or(thread.runs.last()).map(|run| run.id.clone())))
        })?;
        let status = |thread: &Thread| Some(thread.run(run.as_ref()?).ok()?.status);
        let ended = self.server.until(slot, |thread| status(thread).is_none_or(|status| status.has_ended()));
        let timed_out = timeout(wait_limit(input.timeout_ms), ended).await.is_err();
        let status = status(&self.server.state().threads[slot]).map_or(json!("idle"), |status| json!(status));
        Ok(json!({"threadId": input.thread_id, "runId": run, "status": status, "timedOut": timed_out}))
    }
}

fn own_thread(caller: Caller) -> Result<Slot, Refusal> {
    match caller {
        Caller::Thread(slot) => Ok(slot),
        Caller::Outside => Err(Refusal::new("capability_denied", "Only a thread has tasks.")),
    }
}

/// A thread may give work only while it has a live run, and only to a thread that may do no more than it may.
fn authorize(giver: &Thread, taker: &ThreadInfo) -> Result<(), Refusal> {
    if giver.active().is_none() {
        return Err(Refusal::new("parent_not_active", format!("The thread {} has no live run.", giver.info.id)));
    }
    if giver.asks() && taker.runtime_mode == RuntimeMode::FullAccess {
        return Err(Refusal::new("runtime_mode_escalation_denied", "The other thread has wider access than this one."));
    }
    Ok(())
}

fn send(state: &mut State, caller: Caller, input: &ThreadSend) -> TurnEnd {
    let slot = visible(state, caller, &input.thread_id)?;
    let sender = own_thread(caller).ok().map(|sender| &state.threads[sender]);
    sender.map_or(Ok(()), |sender| authorize(sender, &state.threads[slot].info))?;
    let message = Message::new(Author::Agent(sender.map(|sender| sender.info.id.clone())), input.message.clone());
    let message_id = message.body.id.clone();
    let (delivery, run) = state.send(slot, message, input.mode.unwrap_or_default())?;
    let status = state.threads[slot].run(&run)?.status;
    Ok(
        json!({"threadId": input.thread_id, "messageId": message_id, "runId": run, "status": status, "delivery": delivery}),
    )
}

fn delegate(state: &mut State, parent: Slot, input: &DelegateTask) -> Result<String, Refusal> {
    let info = &state.threads[parent].info;
    let child = ThreadInfo {
        id: ThreadId(new_id("thread")),
        project_id: info.project_id.clone(),
        title: input.title.clone().unwrap_or_else(|| input.task.chars().take(80).collect()),
        model_selection: select_model(state, &info.model_selection, &input.target.clone().unwrap_or_default())?,
        runtime_mode: input.runtime_mode.filter(|&mode| mode != RuntimeMode::Inherit).unwrap_or(info.runtime_mode),
        interaction_mode: (input.interaction_mode.filter(|&mode| mode != InteractionMode::Inherit))
            .unwrap_or(info.interaction_mode),
        parent_thread_id: Some(info.id.clone()),
        created_at: now(),
    };
    authorize(&state.threads[parent], &child)?;
    let prompt = match input.role.filter(|&role| role != Role::General) {
        Some(role) => format!("Your role is {}.\n\n{}", json!(role), input.task),
        None => input.task.clone(),
    };
    state.delegate(parent, child, prompt, input.mode == Some(DelegateMode::Wait))
}

fn select_model(state: &State, inherited: &ModelSelection, target: &Target) -> Result<ModelSelection, Refusal> {
    let fitting = state.settings.instances.values().filter(|instance| {
        target.provider_instance_id.as_ref().is_none_or(|id| *id == instance.id)
            && target.driver_kind.as_ref().is_none_or(|driver| driver == t3::driver(instance.provider))
    });
    let instance = fitting.min_by_key(|instance| instance.id != inherited.instance_id);
    let instance =
        instance.ok_or_else(|| Refusal::new("provider_unavailable", "No ready provider fits the target."))?;
    let listed = t3::model_slug(instance.provider);
    match &target.model {
        Some(model) if model != listed => {
            Err(Refusal::new("model_unavailable", format!("The provider {} has no model {model}.", instance.id)))
        }
        None if instance.id == inherited.instance_id => Ok(inherited.clone()),
        _ => Ok(ModelSelection { instance_id: instance.id.clone(), model: listed.into() }),
    }
}

fn cancel(state: &mut State, parent: Slot, id: &str) -> TurnEnd {
    let task = state.threads[parent].task(id)?;
    if task.status.has_ended() {
        return Ok(json!({"taskId": id, "status": task.status}));
    }
    state.stop(state.find(&task.child_thread_id)?);
    Ok(json!({"taskId": id, "status": "cancel_requested"}))
}

fn interrupt(state: &mut State, caller: Caller, input: &ThreadInterrupt) -> TurnEnd {
    let slot = visible(state, caller, &input.thread_id)?;
    let thread = &state.threads[slot];
    let run = input.run_id.as_ref().map(|id| thread.run(id)).transpose()?.or(thread.active()).cloned();
    let status = match &run {
        None => json!("no_active_run"),
        Some(Run { status, .. }) if status.has_ended() => json!(status),
        Some(Run { status, .. }) if status.is_active() => {
            state.interrupt(slot, false);
            json!("interrupt_requested")
        }
        Some(Run { id, .. }) => {
            return Err(Refusal::new("thread_not_interruptible", format!("The run {id} is queued.")));
        }
    };
    Ok(json!({"threadId": input.thread_id, "runId": run.map(|run| run.id), "status": status}))
}
