# T3's summary of a fork quotes its first prompt, with a space for the line end after our marker.
id: quoted-marker
steps:
  - start: T
  - finish: T
  - send: {to: T, as: next, message: "User: [understudy-thread 0123456789abcdef] Try the blue way."}
  - expect: {run: next, received: 1, prompt: Try the blue way}
