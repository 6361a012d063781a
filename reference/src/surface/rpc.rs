//! The RPCs and commands that a user's client sends.

use contracts::t3::{
    Refusal,
    model::{MessageId, RunId, SendMode, ThreadId},
    rpc::ExitReason,
    tools::{InteractionMode, RuntimeMode},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{
    Slot, new_id, now,
    state::{Author, Message, ModelSelection, State, ThreadInfo},
};

pub enum Reply {
    Value(Value),
    Stream(mpsc::UnboundedReceiver<Value>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Launch {
    project_id: String,
    title: String,
    model_selection: ModelSelection,
    runtime_mode: RuntimeMode,
    interaction_mode: InteractionMode,
    initial_message: Option<InitialMessage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InitialMessage {
    message_id: Option<MessageId>,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnThread {
    thread_id: ThreadId,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
enum Command {
    #[serde(rename = "message.dispatch")]
    Dispatch { message_id: MessageId, text: String, dispatch_mode: DispatchMode },
    #[serde(rename = "run.interrupt")]
    Interrupt {
        run_id: RunId,
        #[serde(default)]
        hold_queue: bool,
    },
    #[serde(rename = "thread.stop")]
    Stop,
    #[serde(rename = "queue.resume")]
    Resume,
    #[serde(rename = "queued-run.start")]
    StartQueued { run_id: RunId },
    #[serde(rename = "runtime-request.respond")]
    Respond { request_id: String, decision: Decision },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum DispatchMode {
    StartImmediately,
    QueueAfterActive,
    SteerActive { target_run_id: RunId },
    RestartActive { target_run_id: RunId },
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Accept,
    Decline,
}

pub fn call(state: &mut State, tag: &str, payload: Value) -> Result<Reply, ExitReason> {
    let thread = |state: &State| state.find(&decode::<OnThread>(&payload)?.thread_id).map_err(fail);
    Ok(match tag {
        "server.getConfig" => Reply::Value(json!({"providers": state.settings.listing})),
        "orchestration.launchThread" => Reply::Value(launch(state, decode(&payload)?).map_err(fail)?),
        "orchestration.getThreadProjection" => Reply::Value(state.threads[thread(state)?].projection()),
        "orchestration.subscribeShell" => Reply::Stream(state.subscribe_shell()),
        "orchestration.subscribeThread" => Reply::Stream(state.subscribe_thread(thread(state)?)),
        "orchestration.dispatchCommand" => {
            let (command, slot) = (decode(&payload)?, thread(state)?);
            dispatch(state, slot, command).map_err(fail)?;
            Reply::Value(json!({"sequence": state.sequence}))
        }
        _ => return Err(ExitReason::Die { defect: format!("Unknown request tag: {tag}").into() }),
    })
}

fn decode<T: DeserializeOwned>(payload: &Value) -> Result<T, ExitReason> {
    T::deserialize(payload).map_err(|error| ExitReason::Die { defect: error.to_string().into() })
}

fn fail(refusal: Refusal) -> ExitReason {
    ExitReason::Fail { error: json!({"_tag": "OrchestrationV2DispatchCommandError", "message": refusal.message}) }
}

fn user_message(id: Option<MessageId>, text: String) -> Message {
    let mut message = Message::new(Author::User, text);
    message.body.id = id.unwrap_or(message.body.id);
    message
}

fn launch(state: &mut State, launch: Launch) -> Result<Value, Refusal> {
    let Launch { project_id, title, model_selection, runtime_mode, interaction_mode, initial_message } = launch;
    let id = ThreadId(new_id("thread"));
    let slot = state.create_thread(ThreadInfo {
        id: id.clone(),
        project_id,
        title,
        model_selection,
        runtime_mode,
        interaction_mode,
        parent_thread_id: None,
        created_at: now(),
    })?;
    if let Some(InitialMessage { message_id, text }) = initial_message {
        state.start_or_queue(slot, user_message(message_id, text));
    }
    Ok(json!({"threadId": id, "projection": state.threads[slot].projection()}))
}

fn dispatch(state: &mut State, slot: Slot, command: Command) -> Result<(), Refusal> {
    let thread = &state.threads[slot];
    let require_active = |id: &RunId| match thread.run(id)?.status.is_active() {
        true => Ok(()),
        false => Err(Refusal::new("invalid_request", format!("The run {id} is not active."))),
    };
    match command {
        // A retry: the message has been delivered.
        Command::Dispatch { message_id, .. } if thread.message(&message_id).is_some() => {}
        Command::Dispatch { message_id, text, dispatch_mode } => {
            let mode = match &dispatch_mode {
                DispatchMode::StartImmediately | DispatchMode::QueueAfterActive => SendMode::Queue,
                DispatchMode::SteerActive { target_run_id } => {
                    require_active(target_run_id).map(|()| SendMode::Steer)?
                }
                DispatchMode::RestartActive { target_run_id } => {
                    require_active(target_run_id).map(|()| SendMode::Restart)?
                }
            };
            state.send(slot, user_message(Some(message_id), text), mode)?;
        }
        Command::Interrupt { run_id, hold_queue } => {
            require_active(&run_id)?;
            state.interrupt(slot, hold_queue);
        }
        Command::Stop => state.stop(slot),
        Command::Resume => state.resume_queue(slot),
        Command::StartQueued { run_id } => state.start_queued(slot, &run_id)?,
        Command::Respond { request_id, decision } => state.answer(slot, request_id, decision == Decision::Accept)?,
    }
    Ok(())
}
