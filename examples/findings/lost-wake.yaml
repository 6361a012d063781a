id: lost-wake
title: "A finished child wakes its idle parent"
steps:
  - start: {name: T1, provider: codex}
  - delegate: {from: T1, as: K2}
  - delegate: {from: T1, as: K3}
  - finish: K3
  - delegate: {from: T1, as: K7}
  - drain: T1
  - drain: K2
  - drain: T1
  - drain: K7
  - expect: {invariant: child-wakes-parent}
