id: finding-1
title: "runs[].workStartedAt added"
steps:
  - start: {name: T2, provider: codex}
  - send: {from: T2, to: T2, mode: queue, as: m4}
  - finish: T2
  - expect: {thread: T2, value: "'workStartedAt' in runs[1]", is: true}
