id: restart-shell
title: A restart cancels a background shell, and the next turn is told
needs: server
steps:
  - start: {name: T, providers: [opencode, claude]}
  - play:
      thread: T
      steps:
        - shell: {run: sleep 500, background: true}
      instead:
        # Recent T3 takes Claude's bare `sleep` for a timer, and resumes the thread after a restart.
        claude:
          - shell: {run: exec sleep 500, description: sleep 500, background: true}
  - finish: T
  - expect:
      thread: T
      at: ended
      statuses: [completed]
      provider_status: idle
      background: [sleep 500 (id <shell>)]
      background_kinds: [command]
      providers: [alive]
      shells: [alive]
      shell_parent: provider
      record: [processes]

  - restart: {signal: SIGTERM}
  - expect: {thread: T, at: restarted, within: 10s, providers: [gone], shells: [gone], record: [processes]}
  - expect:
      thread: T
      at: restarted
      quiet: 500ms
      statuses: [completed]
      background: []
      cancelled_work: ["shell: sleep 500 (id <shell>)"]

  - send: {to: T, message: Is the shell still running?, as: next}
  - expect:
      run: next
      at: next
      prompt: '\n- shell: sleep 500 \(id <shell>\)\n\nUser message:\nIs the shell still running\?$'
