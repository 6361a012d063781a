//! The kinds of step in a walk. `moves.rs` has what each does.

macro_rules! moves {
    ($($variant:ident $name:literal [$($need:ident)*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Move {
            $($variant,)*
        }

        impl Move {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its word in a report.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The moves without which it seldom makes sense.
            pub fn needs(self) -> &'static [Self] {
                match self { $(Self::$variant => &[$(Self::$need),*],)* }
            }
        }
    };
}

moves! {
    Start "start" [],
    StartInPlan "start-in-plan" [],
    StartInWorktree "start-in-worktree" [],
    Send "send" [],
    Queue "queue" [],
    Steer "steer" [],
    RestartTurn "restart-turn" [],
    Attach "attach" [],
    OutsideSend "outside-send" [],
    AgentSend "agent-send" [Start],
    AgentQueue "agent-queue" [Start],
    AgentSteer "agent-steer" [Start],
    Delegate "delegate" [],
    ChildSend "child-send" [Delegate],
    TaskStatus "task-status" [Delegate],
    TaskCancel "task-cancel" [Delegate],
    ReadThread "read-thread" [],
    Finish "finish" [],
    Drain "drain" [Queue],
    Interrupt "interrupt" [],
    Stop "stop" [],
    ForceStop "force-stop" [],
    Resume "resume" [Start AgentQueue Stop],
    StartQueued "start-queued" [Start AgentQueue Stop],
    EditQueued "edit-queued" [Queue],
    CancelQueued "cancel-queued" [Queue],
    Reorder "reorder" [Queue],
    Promote "promote" [Queue],
    Archive "archive" [],
    Unarchive "unarchive" [Archive],
    Delete "delete" [],
    Settle "settle" [],
    Unsettle "unsettle" [Settle],
    Snooze "snooze" [],
    Unsnooze "unsnooze" [Snooze],
    Pin "pin" [],
    Visit "visit" [],
    MarkUnread "mark-unread" [],
    Rename "rename" [],
    PlanMode "plan-mode" [],
    Supervise "supervise" [],
    Fork "fork" [],
    MergeBack "merge-back" [Fork],
    Switch "switch" [],
    Rollback "rollback" [Edit],
    Diff "diff" [Edit],
    Disconnect "disconnect" [],
    Reconnect "reconnect" [Disconnect],
    Say "say" [],
    Edit "edit" [],
    Read "read" [],
    Shell "shell" [],
    Background "background" [],
    EndShell "end-shell" [Background],
    Todo "todo" [],
    Plan "plan" [],
    Question "question" [],
    Subagent "subagent" [],
    Compact "compact" [],
    Warn "warn" [],
    Ask "ask" [],
    Allow "allow" [Ask],
    AllowSession "allow-session" [Shell],
    Deny "deny" [Ask],
    Choose "choose" [Question],
    Implement "implement" [Plan],
    Fail "fail" [],
    Exit "exit" [],
    Garbage "garbage" [],
    Abandon "abandon" [],
    Forget "forget" [],
    Restart "restart" [],
    RestartAndContinue "restart-and-continue" [],
}

impl Move {
    pub fn is_a_start(self) -> bool {
        matches!(self, Self::Start | Self::StartInPlan | Self::StartInWorktree)
    }

    pub fn is_a_restart(self) -> bool {
        matches!(self, Self::Restart | Self::RestartAndContinue)
    }

    /// Whether it takes a run from one state to the next, which most other steps depend on.
    pub fn is_a_turn(self) -> bool {
        use Move::*;
        self.is_a_start() || matches!(self, Send | Queue | AgentSend | AgentQueue | Finish | Drain | Fork)
    }
}
