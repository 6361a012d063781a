id: permission-outlives-turn
title: A permission request does not stay open after its turn has failed
steps:
  # Reported as pingdotgg/t3code#4381.
  - start: {name: T, supervised: true}
  - play: {thread: T, steps: [ask: {command: touch made.txt, abandon: true}]}
  - expect: {thread: T, at: asked, within: 15s, open_requests: 1}
  - play: {thread: T, steps: [fail: server]}
  - idle: T
  - expect: {run: T, within: 5s, status: failed, open_requests: 0}

  - send: {to: T, as: next}
  - drain: T
  - expect: {run: next, at: next, status: completed, received: 1}
