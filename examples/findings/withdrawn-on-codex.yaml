id: withdrawn-on-codex
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: codex}
  - play: {thread: T1, steps: [{ask: {command: "touch made.txt", abandon: true}}]}
  - try: {step: {answer: {thread: T1, allow: true, session: true}}, tolerate: true}
  - expect: {invariant: takes-effect}
