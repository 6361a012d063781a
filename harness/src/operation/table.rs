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
            /// Add a project for threads to start in.
            Project(NewProject) as "project" = new_project -> Done, "add_project", Changes;
            /// Name a thread that T3 made by itself in one of the row's projects. Its later turns are held.
            Adopt(Adopt) as "adopt" = adopt -> Forked, "adopt_thread", Changes;
            /// Send a message as the user, as another thread, or from outside. An idle thread starts a run, which is
            /// held; for a busy one see `mode`.
            Send(SendMessage) as "send" = send -> Sent, "send_message", Plays;
            /// Have a thread call `delegate_task`. The child is held.
            Delegate(Delegate) as "delegate" = delegate -> Delegated, "delegate_task", Plays;
            /// Fork a thread. The fork is idle, and its turns are held like any other's.
            Fork(Fork) as "fork" = fork -> Forked, "fork_thread", Changes;
            /// Hand what a fork has done to the thread that it came from, for that thread's next message.
            MergeBack(MergeBack) as "merge_back" = merge_back -> Done, "merge_back", Changes;
            /// Give a thread another provider or model, from its next message on.
            Switch(Short<Switch>) as "switch" = switch -> Done, "switch_provider", Changes;
            /// Take a thread and its files back to a checkpoint.
            Rollback(Short<Rollback>) as "rollback" = rollback -> Settled, "roll_back", Ends;
            /// Dispatch any of T3's commands as the user.
            Command(AnyCommand) as "command" = any_command -> Outcome, "dispatch_command", Plays;
            /// Call any method of T3's socket as the user.
            Rpc(AnyRpc) as "rpc" = any_rpc -> Outcome, "call_rpc", Plays;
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
            /// End the active run without its provider's help (`forceStopThread`).
            ForceStop(Short<OnThread>) as "force_stop" = force_stop -> Settled, "force_stop", Ends;
            /// Lift the hold on a stopped thread's queue (`queue.resume`). The run that starts is held.
            Resume(Short<OnThread>) as "resume" = resume -> Settled, "resume_queue", Plays;
            /// Start one queued run of a stopped thread (`queued-run.start`), and hold it.
            StartQueued(Short<OnRun>) as "start_queued" = start_queued -> Settled, "start_queued_run", Plays;
            /// Wait until a script is at the gate, and release it.
            Release(Short<OnGate>) as "release" = release -> Done, "release_gate", Plays;
            /// Wait for a permission request, a question or a plan, and answer it as the user. A thread asks for
            /// permission when it plays `ask`, or plays `shell` and is `supervised`.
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
            /// Move T3's clock ahead. Each timer that falls due fires, in order, with rest between them.
            Advance(Short<Advance>) as "advance" = advance -> Advanced, "advance_clock", Plays;
            /// Kill the server at a commit of a step, start it again, and check the invariants and that all which it had
            /// acknowledged is stored.
            Crash(Crash) as "crash" = crash -> Crashed, "crash_during", Plays;
            /// Take steps again and again.
            Repeat(Repeat) as "repeat" = repeat -> Done, "repeat_steps", Plays;
            /// Take steps, and count what they cost the server.
            Measure(Measure) as "measure" = measure -> Measured, "measure_steps", Plays;
            /// Have a second client open the thread, and then drop its socket.
            Disconnect(Short<OnThread>) as "disconnect" = disconnect -> Done, "disconnect_client", Looks;
            /// Have that client come back. It must get each event that it missed, in order, or else a new snapshot.
            Reconnect(Short<OnThread>) as "reconnect" = reconnect -> Done, "reconnect_client", Looks;
            /// Show a thread in T3's own interface, in a browser. Each step on a page returns once that is connected, shows its
            /// thread and has caught up.
            Open(Short<Open>) as "open" = open -> Shown, "open_page", Changes;
            /// Click a control, by the name that a person or a screen reader has for it.
            Click(Short<Click>) as "click" = click -> Shown, "click", Plays;
            /// Type into the page.
            Type(Short<TypeText>) as "type" = type_text -> Shown, "type_text", Changes;
            /// Press a key in the page.
            Press(Short<Press>) as "press" = press -> Shown, "press_key", Plays;
            /// Reload a tab, or take it offline or online.
            Tab(Short<OnTab>) as "tab" = on_tab -> Shown, "change_tab", Changes;
            /// Take a picture of the page.
            Screenshot(Short<Screenshot>) as "screenshot" = screenshot -> Picture, "screenshot", Looks;
            /// Print the value of a CEL expression, or without one all that an expression can read.
            Show(Short<Show>) as "show" = show -> Valued, "show_value", Looks;
            /// Give a name to the value of a CEL expression, for use as `$name`.
            Let(Let) as "let" = name_value -> Valued, "name_value", Looks;
            /// Read all that `expect` can check of a thread and its runs, and judge nothing. An export expects it.
            Observe(Short<OnThread>) as "observe" = observe -> Observation, "observe_thread", Looks;
            /// Observe a run or a thread, then judge. A scenario goes on after a mismatch.
            Expect(Box<Expect>) as "expect" = expect -> Judged, "expect", Looks;
        }
    };
}
