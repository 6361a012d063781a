id: retry-runs-on
title: "A run that has ended leaves no item running"
steps:
  - start: {name: T1, provider: codex}
  - send: {to: T1, as: m9}
  - delegate: {from: T1, as: K10}
  - play: {thread: T1, steps: [{fail: auth}]}
  - play: {thread: K10, steps: [{fail: server}]}
  - expect: {invariant: no-running-item}
