id: mcp-timeout-retry
title: A blocking delegation that times out and is retried makes one child
steps:
  # Reported as pingdotgg/t3code#11997.
  - start: T
  - play:
      thread: T
      steps:
        - call: &delegate
            tool: delegate_task
            timeout: 2s
            args:
              mode: wait
              clientRequestId: only-once
              task: |
                ```understudy
                - sleep: 10m
                ```
        - call: *delegate
  - expect: {thread: T, within: 15s, children: 1}
  - expect: {thread: T, at: later, quiet: 500ms, children: 1}
