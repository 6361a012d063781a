id: R12
title: A background shell's end wakes the thread and continues the clock
steps:
  # Only these two start a turn when a shell ends.
  - start: {name: T, providers: [claude, opencode]}
  - play:
      thread: T
      steps:
        - shell: {run: "trap 'exit 0' TERM; tail -f /dev/null & wait", description: wait for the cue, background: true}
  - finish: T
  - end_shell: T
  - wake: {thread: T, as: wake}
  - expect: {run: wake, clock: continued}
