id: restart-mid-turn
title: A turn cut by a restart is continued, and so is the clock
needs: server
settings: {continueThreadsAfterServerUpdate: true}
steps:
  - start: T
  - restart: {signal: SIGTERM}
  - wake: {thread: T, as: continuation}
  - expect: {run: continuation, continues: T, clock: continued}
