id: subagent-is-heard
title: What a Claude subagent says on its way is in its own thread
steps:
  - start: {name: T, provider: claude}
  - play: {thread: T, steps: [subagent: {task: Look around., steps: [say: I will read it., read: README.md, say: Found it.]}]}
  - finish: T
  - let: {thread: T, value: "subagents[0].childThreadId", as: child}
  - rpc: {method: orchestration.getThreadProjection, with: {threadId: $child}, as: own}
  - expect: {result: own, value: "messages.exists(m, m.text == 'I will read it.')"}
