id: R1
title: A steer from another agent joins the run
steps:
  - start: T
  - start: C
  - send: {from: C, to: T, mode: steer, as: steer}
  - expect: {run: steer, delivery: steered, clock: same-run, sender: C, anchor: kept, received: 1}
