format: 1
id: every-field
title: Every step and field of format 1. It is checked, not run
needs: server
settings: {continueThreadsAfterServerUpdate: true}
max_orders: 5
steps:
  - start: T
  - start: {name: C, provider: codex, providers: [codex, acp], prompt: text, supervised: true}
  - send: {from: C, to: T, mode: queue, message: text, as: second, request_id: id, detach: true}
  - send: {outside: true, to: T}
  - delegate: {from: T, as: K, task: text, provider: opencode, options: {title: text}}
  - play: {thread: T, steps: [say: text], instead: {claude: [hang]}, detach: true}
  - any_order:
      - finish: T
      - in_order: [drain: C, stop: {thread: K}]
  - interrupt: {thread: T, detach: true}
  - resume: T
  - start_queued: second
  - release: gate
  - answer: {thread: C, allow: false}
  - end_shell: T
  - wake: {thread: T, as: woken}
  - idle: T
  - restart: {signal: SIGKILL}
  - expect: {run: second, at: word, quiet: 1s, within: 1s, record: [processes], delivery: queued, clock: same-run,
      sender: C, status: running, anchor: kept, attempts: [], received: 1, prompt: text, continues: T}
  - expect: {thread: T, statuses: [completed], active: false, provider_status: idle, background: [], background_kinds: [],
      cancelled_work: [], providers: [gone], leaked: 0, shells: [alive], shell_parent: provider, children: 1,
      open_requests: 0, reply: text, reply_bytes: 4}
