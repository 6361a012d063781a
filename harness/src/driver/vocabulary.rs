//! Telling a misspelt name from one that a build lacks.
//!
//! A build lists its commands and tools, but not its methods, and never what another build has. So the names that T3 is
//! known to have are kept here too. They only ever tell a slip of the pen: whether a build has a name, the build says.

use crate::Error;

const METHODS: &str = "\
    assets.createUrl assets.persistChatAttachments cloud.getRelayClientStatus cloud.installRelayClient \
    filesystem.browse git.preparePullRequestThread git.resolvePullRequest git.runStackedAction \
    orchestration.dispatchCommand orchestration.forceStopThread orchestration.getArchivedShellSnapshot \
    orchestration.getFullThreadDiff orchestration.getThreadProjection orchestration.getTurnDiff \
    orchestration.getWorkflowScript orchestration.launchThread orchestration.searchThreads \
    orchestration.subscribeArchivedShell orchestration.subscribeShell orchestration.subscribeThread preview.close \
    preview.list preview.navigate preview.open preview.refresh preview.reportStatus preview.resize \
    previewAutomation.connect previewAutomation.focusHost previewAutomation.respond projects.add projects.list \
    projects.listEntries projects.mutate projects.readFile projects.remove projects.searchContents \
    projects.searchEntries projects.writeFile pullRequests.activity pullRequests.comment pullRequests.detail \
    pullRequests.diffFileContents pullRequests.invalidate pullRequests.list pullRequests.listStats \
    pullRequests.replyToThread pullRequests.requestReviewers pullRequests.reviewerCandidates pullRequests.runAction \
    pullRequests.setThreadResolution pullRequests.submitReview review.getDiffFileContents review.getDiffPreview \
    scheduledTasks.delete scheduledTasks.list scheduledTasks.runNow scheduledTasks.setEnabled \
    scheduledTasks.subscribe scheduledTasks.upsert server.discoverSourceControl server.getBackgroundPolicy \
    server.getConfig server.getProcessDiagnostics server.getProcessResourceHistory \
    server.getResourceTelemetryHistory server.getSettings server.getTraceDiagnostics server.getUsageSummary \
    server.probe server.refreshProviders server.removeKeybinding server.reportClientActivity \
    server.reportHostPowerState server.retryResourceTelemetry server.signalProcess server.updateProvider \
    server.updateServer server.updateServerWithProgress server.updateSettings server.upsertKeybinding \
    shell.openInEditor sourceControl.cloneRepository sourceControl.lookupRepository sourceControl.publishRepository \
    subscribeAuthAccess subscribeBackgroundPolicy subscribeDiscoveredLocalServers subscribePreviewEvents \
    subscribeResourceTelemetry subscribeServerConfig subscribeServerLifecycle subscribeTerminalEvents \
    subscribeTerminalMetadata subscribeVcsStatus terminal.attach terminal.clear terminal.close terminal.open \
    terminal.resize terminal.restart terminal.write vcs.createRef vcs.createWorktree vcs.init vcs.listRefs vcs.pull \
    vcs.refreshStatus vcs.removeWorktree vcs.switchRef";
const COMMANDS: &str = "\
    checkpoint.rollback delegated_task.completion-delivery.acknowledge delegated_task.completion-delivery.dispose \
    delegated_task.request delegated_task.wake-policy message.dispatch prepared-run.fail prepared-run.progress \
    prepared-run.release provider-session.detach provider.switch queue.resume queued-message.promote-to-steer \
    queued-run.cancel queued-run.edit queued-run.reorder queued-run.start run.interrupt runtime-request.respond \
    thread.archive thread.create thread.created.record thread.delete thread.fork thread.interaction-mode.set \
    thread.mark-unread thread.merge_back thread.metadata.update thread.model-selection.set thread.pin \
    thread.pin.reorder thread.runtime-mode.set thread.settle thread.snooze thread.stop \
    thread.title.regeneration.complete thread.unarchive thread.unpin thread.unsettle thread.unsnooze thread.visit";
const TOOLS: &str = "\
    create_threads delegate_task delete_scheduled_task list_scheduled_tasks orchestrator_capabilities preview_click \
    preview_evaluate preview_navigate preview_open preview_press preview_recording_start preview_recording_stop \
    preview_resize preview_scroll preview_set_appearance preview_snapshot preview_status preview_type \
    preview_wait_for schedule_task t3_thread_interrupt t3_thread_list t3_thread_read t3_thread_send t3_thread_start \
    t3_thread_wait t3_worktree_handoff t3_worktree_status task_cancel task_status update_scheduled_task";
const PROVIDER_STATUSES: &str = "active archived closed error idle not_loaded";
const ATTEMPT_STATUSES: &str = "cancelled completed failed interrupted pending running superseded";

/// A kind of name of T3's.
#[derive(Clone, Copy)]
pub enum Word {
    Method,
    Command,
    Tool,
    ProviderStatus,
    AttemptStatus,
}

impl Word {
    fn noun_and_names(self) -> (&'static str, &'static str) {
        match self {
            Self::Method => ("method", METHODS),
            Self::Command => ("command", COMMANDS),
            Self::Tool => ("tool", TOOLS),
            Self::ProviderStatus => ("status", PROVIDER_STATUSES),
            Self::AttemptStatus => ("status", ATTEMPT_STATUSES),
        }
    }
}

/// The MCP tools that T3 is known to have.
pub fn tools() -> impl Iterator<Item = &'static str> {
    TOOLS.split_whitespace()
}

/// The complaint about a name that is nearly one that T3 is known to have, or that this build has `listed`.
pub fn misspelling<'a>(word: Word, name: &str, listed: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let (noun, known) = word.noun_and_names();
    let names: Vec<_> = listed.into_iter().chain(known.split_whitespace()).collect();
    if names.contains(&name) {
        return None;
    }
    let lower = name.to_lowercase();
    let slip = |other: &'a str| {
        let (theirs, after_dot) = (other.to_lowercase(), format!(".{lower}"));
        let distance = strsim::damerau_levenshtein(&lower, &theirs);
        let is_a_part = theirs.starts_with(&lower) || theirs.ends_with(&after_dot);
        (distance <= (other.len() / 10).max(2) || is_a_part).then_some((distance, other))
    };
    let (_, nearest) = names.into_iter().filter_map(slip).min()?;
    Some(format!("unknown {noun} `{name}`; did you mean `{nearest}`?"))
}

/// What it means that a build has turned a name away. A slip of the pen is the file's fault.
pub fn missing<'a>(word: Word, name: &str, listed: impl IntoIterator<Item = &'a str>) -> Error {
    let verb = if matches!(word, Word::Tool) { "lists" } else { "has" };
    let lacks = || Error::Unsupported(format!("this build {verb} no {} {name}", word.noun_and_names().0));
    misspelling(word, name, listed).map_or_else(lacks, Error::Script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_near_a_known_one_or_a_part_of_it_is_misspelt() {
        for (word, name, nearest) in [
            (Word::Method, "orchestration.getThreadProjecton", "orchestration.getThreadProjection"),
            (Word::Method, "getTurnDiff", "orchestration.getTurnDiff"),
            (Word::Command, "thread.model-selection", "thread.model-selection.set"),
            (Word::Command, "Thread.Archive", "thread.archive"),
            (Word::Command, "thread.teleprot", "thread.teleport"),
            (Word::ProviderStatus, "idel", "idle"),
        ] {
            let complaint = misspelling(word, name, ["thread.teleport"]).unwrap_or_default();
            assert!(complaint.ends_with(&format!("did you mean `{nearest}`?")), "{name}: {complaint}");
        }
    }

    #[test]
    fn a_name_of_another_build_is_lacking_even_beside_one_that_is_spelt_nearly_the_same() {
        for (word, name) in
            [(Word::Command, "thread.unpin"), (Word::Command, "thread.stop"), (Word::Tool, "t3_queue_list")]
        {
            assert!(matches!(missing(word, name, ["thread.pin"]), Error::Unsupported(_)), "{name}");
        }
    }
}
