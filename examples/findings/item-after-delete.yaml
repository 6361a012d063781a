id: item-after-delete
title: "A run that has ended leaves no item running"
steps:
  - start: {name: T1, provider: claude, supervised: true}
  - play: {thread: T1, steps: [{ask: "touch made.txt"}]}
  - command: {thread: T1, type: thread.delete}
  - expect: {invariant: no-running-item}
