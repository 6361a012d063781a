id: approval-stall
title: "One thread never stalls another"
steps:
  - start: {name: T1, provider: codex, supervised: true}
  - play: {thread: T1, steps: [{read: README.md}, {search: {pattern: Project}}]}
  - try: {step: {start: {name: T10, provider: codex}}, tolerate: true}
  - expect: {invariant: no-stall}
