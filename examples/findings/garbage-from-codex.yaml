id: garbage-from-codex
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: codex}
  - play: {thread: T1, steps: [{raw: "not a frame"}]}
  - expect: {invariant: takes-effect}
