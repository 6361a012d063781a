id: R8
title: A message queued by an outside client resets the clock
steps:
  - start: T
  - send: {outside: true, to: T, as: second}
  - finish: T
  - expect: {run: second, delivery: queued, clock: reset, sender: null}
