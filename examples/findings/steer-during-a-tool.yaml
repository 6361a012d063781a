id: steer-during-a-tool
title: "What the server has accepted takes effect"
steps:
  - start: {name: T1, provider: claude}
  - drain: T1
  - send: {to: T1, as: m2, attach: [shot.png]}
  - send: {from: T1, to: T1, mode: auto, as: m3}
  - play: {thread: T1, steps: [{ask: "touch made.txt"}]}
  - try: {step: {send: {to: T1, as: m4}}, tolerate: true}
  - expect: {invariant: takes-effect}
