id: exit-of-codex
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: codex}
  - play: {thread: T1, steps: [{exit: 1}]}
  - expect: {invariant: takes-effect}
