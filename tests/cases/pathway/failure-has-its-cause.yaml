id: failure-has-its-cause
title: A run whose provider exits says so, and not only that it failed
steps:
  - start: {name: T, provider: claude}
  - play: {thread: T, steps: [exit: 7]}
  - idle: T
  - expect: {thread: T, value: "turnItems.exists(i, i.type == 'error' && i.failure.message.contains('code 7'))"}
