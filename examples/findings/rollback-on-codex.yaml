id: rollback-on-codex
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: codex}
  - drain: T1
  - try: {step: {rollback: T1}, tolerate: true}
  - expect: {invariant: takes-effect}
