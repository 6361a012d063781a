id: rollback-after-switch
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: claude}
  - finish: T1
  - switch: {thread: T1, provider: codex}
  - try: {step: {rollback: {thread: T1, to: T1}}, tolerate: true}
  - expect: {invariant: takes-effect}
