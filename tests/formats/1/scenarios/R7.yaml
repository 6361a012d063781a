id: R7
title: Starting a queued run by hand resets the clock
steps:
  - start: T
  - start: C
  - send: {from: C, to: T, mode: queue, as: second}
  # T3 refuses to start a queued run while another is active.
  - stop: T
  - start_queued: second
  - expect: {run: second, delivery: queued, clock: reset, sender: C}
