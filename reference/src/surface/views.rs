//! The thread tools that look.

use contracts::t3::{
    Refusal,
    model::ThreadId,
    tools::{ThreadList, ThreadRead},
};
use serde_json::{Value, json};

use crate::{
    Slot,
    state::{Caller, Message, State, Thread},
};

fn own(state: &State, caller: Caller) -> Option<&Thread> {
    match caller {
        Caller::Thread(slot) => Some(&state.threads[slot]),
        Caller::Outside => None,
    }
}

/// A thread sees its own project. An outside client sees every one.
fn sees(state: &State, caller: Caller, other: &Thread) -> bool {
    own(state, caller).is_none_or(|own| own.info.project_id == other.info.project_id)
}

pub fn visible(state: &State, caller: Caller, id: &ThreadId) -> Result<Slot, Refusal> {
    match state.find(id)? {
        slot if sees(state, caller, &state.threads[slot]) => Ok(slot),
        _ => Err(Refusal::new("thread_not_found", format!("This project has no thread {id}."))),
    }
}

/// Reading a finished task stands in for its wake.
pub fn task(state: &mut State, parent: Slot, id: &str) -> Result<Value, Refusal> {
    let task = state.threads[parent].task(id)?.clone();
    let child = &state.threads[state.find(&task.child_thread_id)?];
    let result = json!({
        "taskId": id, "childThreadId": task.child_thread_id, "childRunId": child.runs.first().map(|run| &run.id),
        "childNodeId": id, "status": task.status, "providerInstanceId": child.info.model_selection.instance_id,
        "model": child.info.model_selection.model, "summary": task.result, "resultContextTransferId": null,
        "waitTimedOut": false,
    });
    if task.status.has_ended() {
        state.dismiss(parent, task);
    }
    Ok(result)
}

fn summary(thread: &Thread) -> Value {
    let info = &thread.info;
    let is_child = info.parent_thread_id.is_some();
    let (created_by, source) = if is_child { ("agent", "mcp") } else { ("user", "web") };
    json!({
        "threadId": info.id, "projectId": info.project_id, "title": info.title, "createdBy": created_by,
        "creationSource": source, "status": thread.status(), "latestRunId": thread.runs.last().map(|run| &run.id),
        "activeRunId": thread.active().map(|run| &run.id), "providerInstanceId": info.model_selection.instance_id,
        "model": info.model_selection.model, "runtimeMode": info.runtime_mode, "interactionMode": info.interaction_mode,
        "branch": null, "worktreePath": null, "parentThreadId": info.parent_thread_id,
        "relationshipToParent": is_child.then_some("subagent"), "runCount": thread.runs.len(),
        "itemCount": thread.messages.len(), "pendingRequestCount": thread.open_requests().count(), "archived": false,
        "createdAt": info.created_at, "updatedAt": thread.updated_at,
    })
}

pub fn list(state: &State, caller: Caller, input: &ThreadList) -> Value {
    let title = input.title_contains.as_ref().map(|title| title.to_lowercase());
    let wanted = |thread: &&Thread| {
        sees(state, caller, thread)
            && (input.include_subagents != Some(false) || thread.info.parent_thread_id.is_none())
            && title.as_ref().is_none_or(|title| thread.info.title.to_lowercase().contains(title))
            && input.statuses.as_ref().is_none_or(|any| any.iter().any(|status| json!(status) == thread.status()))
    };
    let threads: Vec<_> = state.threads.iter().rev().filter(wanted).collect();
    let cursor = input.cursor.unwrap_or(0);
    let page: Vec<_> = threads.iter().copied().skip(cursor).take(input.limit.unwrap_or(50)).map(summary).collect();
    let next = Some(cursor + page.len()).filter(|&next| next < threads.len());
    let own = own(state, caller).map(|own| &own.info);
    json!({"projectId": own.map(|own| &own.project_id), "currentThreadId": own.map(|own| &own.id), "threads": page,
           "nextCursor": next, "total": threads.len()})
}

/// Only messages are kept, so both views show the same items.
pub fn read(state: &mut State, caller: Caller, input: &ThreadRead) -> Result<Value, Refusal> {
    let thread = &state.threads[visible(state, caller, &input.thread_id)?];
    let model = &thread.info.model_selection;
    let runs = thread.runs.iter().rev().take(input.run_limit.unwrap_or(10)).map(|run| {
        json!({"runId": run.id, "ordinal": run.ordinal, "status": run.status, "providerInstanceId": model.instance_id,
               "model": model.model, "requestedAt": run.requested_at, "startedAt": run.started_at,
               "completedAt": run.completed_at})
    });
    let item = |(position, Message { body, .. }): (usize, &Message)| {
        let text: String = body.text.chars().take(input.max_chars_per_item.unwrap_or(20_000)).collect();
        json!({"position": position, "visibility": "local", "sourceThreadId": input.thread_id, "itemId": body.id,
               "runId": body.run_id, "messageId": body.id, "createdBy": body.created_by,
               "creationSource": body.creation_source, "senderThreadId": body.sender_thread_id,
               "type": format!("{}_message", body.role), "status": "completed", "title": null,
               "textTruncated": text.len() < body.text.len(), "text": text, "updatedAt": thread.updated_at})
    };
    let first = input.after_position.map_or(0, |after| after.saturating_add(1));
    let items: Vec<_> =
        thread.messages.iter().enumerate().skip(first).take(input.limit.unwrap_or(50)).map(item).collect();
    let has_more = first + items.len() < thread.messages.len();
    let result = json!({"thread": summary(thread), "recentRuns": runs.collect::<Vec<_>>(), "items": items,
                        "nextPosition": items.last().map(|item| &item["position"]), "hasMore": has_more});
    if let Caller::Thread(parent) = caller
        && let Some(task) = state.task_of(parent, &input.thread_id).filter(|task| task.status.has_ended() && !has_more)
    {
        state.dismiss(parent, task.clone());
    }
    Ok(result)
}
