id: R11
title: A restart from another agent stays in the same run
steps:
  # T3 cannot restart a Claude turn.
  - start: {name: T, providers: [codex, opencode, acp]}
  - start: C
  - send: {from: C, to: T, mode: restart, as: restart}
  - expect:
      run: restart
      delivery: restarted
      clock: same-run
      sender: C
      attempts: ["initial: superseded", "steering_restart: running"]
      received: 1
      # Some builds overwrite startedAt.
      record: [anchor]
