id: send-race
title: Every message reaches the provider once, however sends and endings interleave
steps:
  - start: T
  - start: C
  - delegate: {from: T, as: K}
  - any_order:
      - send: {from: C, to: T, mode: queue, as: coordinator}
      # A child can send only while it has a turn.
      - in_order:
          - send: {from: K, to: T, mode: queue, as: child}
          - finish: K
      - finish: T
  - drain: T
  - expect: {run: coordinator, at: coordinator, received: 1}
  - expect: {run: child, at: child, received: 1}
