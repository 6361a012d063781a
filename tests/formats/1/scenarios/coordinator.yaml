# understudy run examples/coordinator.yaml [--t3 path/to/t3code]
id: coordinator
title: A coordinator hears from two children, and its clock runs on throughout
steps:
  # Every thread is held at the start of each turn, until a step finishes that turn.
  - start: lead
  - delegate: {from: lead, as: builder}
  - delegate:
      from: lead
      as: tester
      task: |
        Run the tests.
        ```understudy
        - shell: echo 12 passed
        - say: All 12 tests pass.
        ```
  - expect: {thread: lead, children: 2}

  # The builder reports while the lead is still working, so its message waits.
  - send: {from: builder, to: lead, mode: queue, message: The build is half done., as: progress}
  - finish: lead
  - expect: {run: progress, delivery: queued, sender: builder, clock: continued}
  - finish: lead

  # A child's end wakes the idle lead. The tester plays the script in its task first.
  - finish: tester
  - expect: {thread: tester, reply: All 12 tests pass}
  - wake: {thread: lead, as: tested}
  - expect: {run: tested, clock: continued}
  - finish: lead

  - finish: builder
  - wake: {thread: lead, as: built}
  - finish: lead
  - expect: {run: built, clock: continued, statuses: [completed, completed, completed, completed]}
