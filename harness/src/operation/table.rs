//! The one list of operations.

/// Gives the list to the macro `$then`. The enums [`Operation`](super::Operation) and [`Reply`](super::Reply), a
/// scenario's steps, the director's dispatch and the MCP tools are all made from it.
///
/// A line is `Variant(arguments) as "step" = director's method -> reply, "MCP tool", effect;`. Its comment describes
/// it in the manual and to an MCP client.
#[macro_export]
macro_rules! operations {
    ($then:ident) => {
        $then! {
            /// Start a thread as the user, and hold its first turn. While it is held it can send, delegate and play.
            Start(Short<Start>) as "start" = start -> Started, "start_thread", Plays;
            /// Send a message as the user, as another thread, or from outside. An idle thread starts a run, which is
            /// held; for a busy one see `mode`.
            Send(SendMessage) as "send" = send -> Sent, "send_message", Plays;
            /// Have a thread call `delegate_task`. The child is held.
            Delegate(Delegate) as "delegate" = delegate -> Delegated, "delegate_task", Plays;
            /// Have a thread in a held turn call any of the target's tools. Unlike in `play`, a refusal fails it.
            Call(CallTool) as "call" = call -> Answered, "call_tool", Plays;
            /// Play script steps in a held turn, which stays held. It returns when they are over, or wait at a gate or
            /// for the user, or hang.
            Play(Play) as "play" = play -> Played, "play_steps", Plays;
            /// Let the held turn play the script in its prompt, if any, and end. A queued run that follows is held.
            Finish(Short<OnThread>) as "finish" = finish -> Settled, "finish_turn", Plays;
            /// Finish every turn, those of queued runs too, until the thread is idle.
            Drain(Short<OnThread>) as "drain" = drain -> Settled, "drain_thread", Plays;
            /// Press Stop (`thread.stop`): end the active run and hold the queue.
            Stop(Short<OnThread>) as "stop" = stop -> Settled, "stop_thread", Ends;
            /// End the active run (`run.interrupt`). A queued run then starts, and is held.
            Interrupt(Short<Interrupt>) as "interrupt" = interrupt -> Settled, "interrupt_run", Ends;
            /// Lift the hold on a stopped thread's queue (`queue.resume`). The run that starts is held.
            Resume(Short<OnThread>) as "resume" = resume -> Settled, "resume_queue", Plays;
            /// Start one queued run of a stopped thread (`queued-run.start`), and hold it.
            StartQueued(Short<OnRun>) as "start_queued" = start_queued -> Settled, "start_queued_run", Plays;
            /// Wait until a script is at the gate, and release it.
            Release(Short<OnGate>) as "release" = release -> Done, "release_gate", Plays;
            /// Wait for a permission request, and answer it as the user. A thread asks when it plays `ask`, or plays
            /// `shell` and is `supervised`.
            Answer(Answer) as "answer" = answer -> Settled, "answer_permission", Plays;
            /// Send SIGTERM to the thread's newest living shell, and wait until it has gone. On Claude and OpenCode
            /// the end of a background shell wakes an idle thread.
            EndShell(Short<OnThread>) as "end_shell" = end_shell -> Done, "end_shell", Ends;
            /// Wait for a run that the target starts by itself, as after a child finishes, a background shell ends or
            /// the server restarts, and hold it. A run that a step sent is no wake. A row observes `arrived` or `never`.
            Wake(Short<Wake>) as "wake" = wake -> Woken, "wait_for_wake", Looks;
            /// Wait until the thread has no active run, as after a fault. A held turn never ends by itself.
            Idle(Short<OnThread>) as "idle" = idle -> Settled, "wait_for_idle", Looks;
            /// Stop the server, and start it on the same port and home. Held turns are lost, and names stay valid.
            Restart(Restart) as "restart" = restart -> Restarted, "restart_server", Ends;
            /// Read all that `expect` can check of a thread and its runs, and judge nothing. An export expects it.
            Observe(Short<OnThread>) as "observe" = observe -> Observation, "observe_thread", Looks;
            /// Observe a run or a thread, then judge. A scenario goes on after a mismatch.
            Expect(Box<Expect>) as "expect" = expect -> Judged, "expect", Looks;
        }
    };
}
