id: withdrawn-on-claude
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: claude, supervised: true}
  - play: {thread: T1, steps: [{ask: {command: "touch made.txt", abandon: true}}]}
  - try: {step: {answer: {thread: T1, allow: false}}, tolerate: true}
  - expect: {invariant: takes-effect}
