pawl: 1
name: child
budget: {steps: 5, tool_calls: 5, time: 1d}
tools:
  pay: {func: pay, once: "'the only one'"}
start: pay
states:
  pay: {call: pay, retry: {attempts: 2, backoff: 1h}, next: done}
  done: {end: success}
