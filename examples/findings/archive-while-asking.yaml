id: archive-while-asking
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: codex, supervised: true}
  - play: {thread: T1, steps: [{edit: {path: b.txt, text: "v2\n"}}]}
  - command: {thread: T1, type: thread.archive}
  - expect: {invariant: takes-effect}
