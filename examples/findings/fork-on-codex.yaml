id: fork-on-codex
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: codex}
  - finish: T1
  - fork: {thread: T1, as: F2}
  - send: {to: T1, as: m3}
  - finish: T1
  - try: {step: {send: {to: F2, as: m5}}, tolerate: true}
  - expect: {invariant: takes-effect}
