id: steer-at-the-end
title: "Every accepted message reaches a provider exactly once, or visibly ends"
steps:
  - start: {name: T1, provider: codex}
  - together: [{try: {step: {send: {to: T1, as: m3, mode: steer}}, tolerate: true}}, {try: {step: {finish: T1}, tolerate: true}}]
  - expect: {invariant: delivered-once}
