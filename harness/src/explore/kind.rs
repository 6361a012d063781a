//! The kinds of step in a walk. `moves.rs` has what each does.

/// A command, a method or a tool of the build's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Declared {
    pub door: Door,
    pub name: &'static str,
    /// Whether it is about the whole server, and so would see or disturb other walks.
    pub needs_a_server: bool,
    pub need: Option<&'static Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Door {
    Command,
    Method,
    Tool,
}

macro_rules! moves {
    ($($variant:ident $name:literal [$($need:ident)*] $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Move {
            $($variant,)*
            /// It adds a project for the walk's threads.
            Project,
            /// It names a value for the next step.
            Reading,
            /// A step of a row that is no move of ours.
            Written,
            Declared(Declared),
        }

        impl Move {
            /// Those that a walk chooses from on any target.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its word in a report.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Project => "project",
                    Self::Reading => "let",
                    Self::Written => "row",
                    Self::Declared(declared) => declared.name,
                }
            }

            /// The moves without which it seldom makes sense, in order.
            pub fn needs(self) -> &'static [Self] {
                match self {
                    $(Self::$variant => &[$(Self::$need),*],)*
                    Self::Declared(Declared { need: Some(need), .. }) => std::slice::from_ref(need),
                    _ => &[],
                }
            }

            /// What T3's source calls the things that it brings about.
            pub fn words(self) -> impl Iterator<Item = &'static str> {
                match self { $(Self::$variant => $words,)* _ => "" }.split_whitespace()
            }
        }
    };
}

moves! {
    Start "start" [] "launch launchThread",
    StartInPlan "start-in-plan" [] "interactionMode plan",
    StartInWorktree "start-in-worktree" [] "worktree worktreePath branch launch prepare setup",
    Send "send" [] "message.dispatch start_immediately startTurn latestUserMessage",
    Queue "queue" [] "queued queue_after_active queuePosition",
    Steer "steer" [] "steer_active steerTurn steering",
    RestartTurn "restart-turn" [] "restart_active attempt superseded",
    Attach "attach" [] "attachments image mimeType",
    OutsideSend "outside-send" [] "cli",
    AgentSend "agent-send" [Start] "t3_thread_send sendToThread",
    AgentQueue "agent-queue" [Start] "t3_thread_send sendToThread queued",
    AgentSteer "agent-steer" [Start] "t3_thread_send sendToThread steer",
    Delegate "delegate" [] "delegate_task delegatedTask child subagents lineage parent",
    ChildSend "child-send" [Delegate] "t3_thread_send child parent delegatedCompletion wake",
    TaskStatus "task-status" [Delegate] "task_status result delivery",
    TaskCancel "task-cancel" [Delegate] "task_cancel",
    ReadThread "read-thread" [] "t3_thread_read timeline",
    Finish "finish" [] "completed completedAt terminal finalize",
    Drain "drain" [Queue] "queued completed wake delivery",
    Interrupt "interrupt" [] "run.interrupt interrupted interruptTurn cancelled abort",
    Stop "stop" [] "thread.stop",
    ForceStop "force-stop" [] "forceStopThread",
    Resume "resume" [AgentQueue Stop] "queue.resume",
    StartQueued "start-queued" [AgentQueue Stop] "queued-run.start",
    EditQueued "edit-queued" [Queue] "queued-run.edit",
    CancelQueued "cancel-queued" [Queue] "queued-run.cancel cancelled",
    Reorder "reorder" [Queue] "queued-run.reorder queuePosition beforeRunId",
    Promote "promote" [Queue] "queued-message.promote-to-steer",
    Archive "archive" [] "thread.archive archivedAt",
    Unarchive "unarchive" [Archive] "thread.unarchive archivedAt",
    Delete "delete" [] "thread.delete deletedAt",
    Settle "settle" [] "thread.settle settledAt settledOverride",
    Unsettle "unsettle" [Settle] "thread.unsettle settledOverride",
    Snooze "snooze" [] "thread.snooze snoozedUntil snoozedAt",
    Unsnooze "unsnooze" [Snooze] "thread.unsnooze snoozedUntil",
    Pin "pin" [] "thread.pin thread.unpin pinnedAt",
    Visit "visit" [] "thread.visit lastVisitedAt",
    MarkUnread "mark-unread" [] "thread.mark-unread lastVisitedAt",
    Rename "rename" [] "thread.metadata.update title",
    PlanMode "plan-mode" [] "thread.interaction-mode.set interactionMode plan",
    Supervise "supervise" [] "thread.runtime-mode.set runtimeMode approval-required full-access",
    Fork "fork" [] "thread.fork forkedFrom forkSession lineage contextTransfer inherited",
    MergeBack "merge-back" [Fork] "thread.merge_back contextTransfer handoff",
    Switch "switch" [] "provider.switch contextHandoff modelSelection",
    Rollback "rollback" [Edit] "checkpoint.rollback checkpoint rolled_back rollbackThread resume git",
    Diff "diff" [Edit] "getTurnDiff checkpoint files git vcs",
    Disconnect "disconnect" [] "subscribeThread afterSequence",
    Reconnect "reconnect" [Disconnect] "subscribeThread afterSequence replay",
    Say "say" [] "assistant_message reasoning thinking delta text streaming latestVisibleMessage",
    Edit "edit" [] "file_change fileChange tool toolCall patch",
    Read "read" [] "file_search search tool toolCall",
    Shell "shell" [] "command_execution commandExecution Bash tool toolCall exitCode output",
    Background "background" [] "pendingBackgroundTasks task_started task background",
    EndShell "end-shell" [Background] "task_notification pendingBackgroundTasks wake continuation",
    Todo "todo" [] "todo_list TodoWrite steps plans",
    Plan "plan" [] "proposed_plan ExitPlanMode hasActionableProposedPlan plans",
    Question "question" [] "user_input AskUserQuestion requestUserInput questions runtimeRequest pendingRuntimeRequest",
    Subagent "subagent" [] "subagents Agent collab nodes",
    Compact "compact" [] "compaction tokenUsage usage contextWindow",
    Warn "warn" [] "rateLimit stderr warning retry",
    Ask "ask" [] "approval permission canUseTool requestApproval runtimeRequest pendingRuntimeRequest waiting",
    Allow "allow" [Ask] "runtime-request.respond decision accept resolvedAt",
    AllowSession "allow-session" [Shell] "acceptForSession decision updatedPermissions",
    Deny "deny" [Ask] "runtime-request.respond decision decline",
    Choose "choose" [Question] "runtime-request.respond answers",
    Implement "implement" [Plan] "sourcePlanRef planId hasActionableProposedPlan",
    Fail "fail" [] "failed failure error lastError retryable",
    Exit "exit" [] "failed closed crash lastError providerSession",
    Garbage "garbage" [] "parse decode malformed",
    Abandon "abandon" [] "runtimeRequest expired cancelled",
    Forget "forget" [] "resume resumeThread nativeThreadRef",
    Turns "turns" [] "pagination limit window history ordinal",
    Adopt "adopt" [] "create_threads t3_thread_start scheduled",
    Advance "advance" [] "idle idleTimeout sleep Duration timeout expire snoozedUntil schedule interval",
    Measure "measure" [] "sql SELECT index cache",
    Crash "crash" [] "withTransaction commit outbox claim lease recovery receipt",
    Upgrade "upgrade" [] "migration ALTER decode legacy",
    Restart "restart" [Background] "recovery recover startup shutdown reconcile rebuild",
    RestartAndContinue "restart-and-continue" [Background] "recovery continuation startup",
}

impl Move {
    pub fn is_a_start(self) -> bool {
        matches!(self, Self::Start | Self::StartInPlan | Self::StartInWorktree)
    }

    pub fn is_a_restart(self) -> bool {
        matches!(self, Self::Restart | Self::RestartAndContinue | Self::Crash | Self::Upgrade)
    }

    pub fn controls(self) -> bool {
        matches!(self, Self::Advance | Self::Measure | Self::Crash)
    }

    pub fn needs_a_server(self) -> bool {
        self.is_a_restart() || self.controls() || matches!(self, Self::Declared(declared) if declared.needs_a_server)
    }

    /// Whether it is only there for the steps that use the name that it gives.
    pub fn only_names(self) -> bool {
        matches!(self, Self::Project | Self::Reading)
    }

    /// Whether it takes a run from one state to the next, which most other steps depend on.
    pub fn is_a_turn(self) -> bool {
        use Move::*;
        self.is_a_start() || matches!(self, Send | Queue | AgentSend | AgentQueue | Finish | Drain | Fork)
    }
}
