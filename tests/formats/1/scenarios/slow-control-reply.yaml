id: slow-control-reply
title: A late reply to an interrupt still ends the run, and a queued message follows once
needs: provider
steps:
  # Reported as pingdotgg/t3code#8594.
  - start: T
  - send: {to: T, mode: queue, as: queued}
  - play: {thread: T, steps: [reply: {to: interrupt, gate: late}]}
  - interrupt: {thread: T, detach: true}
  - release: late
  - drain: T
  - expect: {thread: T, statuses: [interrupted, completed]}
  - expect: {run: queued, received: 1}
  - expect: {thread: T, within: 15s, leaked: 0}
