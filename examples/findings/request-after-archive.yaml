id: request-after-archive
title: "A run that has ended leaves no request open"
steps:
  - start: {name: T1, provider: claude, supervised: true}
  - play: {thread: T1, steps: [{edit: {path: b.txt, text: "v8\n"}}]}
  - command: {thread: T1, type: thread.archive}
  - expect: {invariant: no-open-request}
