id: clock-seen
title: After ten minutes of work, another agent's queued message keeps the timer
steps:
  - start: {name: Login, prompt: Fix the login form.}
  - start: {name: Review, prompt: Review the login work.}
  - send: {from: Review, to: Login, mode: queue, message: Also check the error text., as: second}
  - advance: 10m
  - finish: Login
  - open: Login
  - screenshot: clock
  - expect: {run: second, delivery: queued, clock: continued, sender: Review}
  - expect: {page: Working for 10m}
