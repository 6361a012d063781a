//! What T3 has and the reference does not.

use contracts::t3::Lacks;
use serde_json::Value;

/// Of the projection and its records, of a shell row, and of the database.
const FIELDS: &str = "nodes plans turnItems visibleTurnItems checkpointScopes checkpoints contextHandoffs \
    contextTransfers branch worktreePath lineage forkedFrom archivedAt deletedAt settledOverride settledAt \
    snoozedUntil snoozedAt pinnedAt pinOrderKey lastVisitedAt activeProviderThreadId providerInstanceId \
    providerThreadId providerSessionId modelSelection rootNodeId nodeId queuePosition checkpointId contextHandoffId \
    sourcePlanRef attachments streaming responseCapability resolvedAt origin prompt completionWake \
    completionDelivery driver cwd model lastError latestVisibleMessage latestUserMessageAt pendingRuntimeRequest \
    hasActionableProposedPlan itemCount visibleItemCount planning status updatedAt effectOutbox";

pub fn lacks() -> Lacks {
    let inputs = [
        ("/interactionMode", "plan".into()),
        ("/workspaceStrategy/type", "worktree".into()),
        ("/workspaceStrategy/type", "existing_worktree".into()),
        ("/decision", "acceptForSession".into()),
        ("/decision", "cancel".into()),
        ("/answers", Value::Null),
        ("/attachments", Value::Null),
        ("/sourcePlanRef", Value::Null),
    ];
    Lacks {
        fields: FIELDS.split_whitespace().map(str::to_owned).collect(),
        inputs: inputs.into_iter().map(|(pointer, value)| (pointer.to_owned(), value)).collect(),
    }
}
