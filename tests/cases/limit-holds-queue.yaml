id: limit-holds-queue
steps:
  - start: {name: T, provider: claude}
  - send: {to: T, as: next}
  - play: {thread: T, steps: [fail: usage-limit]}
  - expect: {invariant: queue-drains}
  - expect: {invariant: takes-effect}
  - expect: {run: next, record: [status]}
