# One write that needs a person.
pawl: 1
name: approval
tools:
  pay: {exec: [stub, record]}
rules:
  ask-first: {tools: [pay], else: approve, reason: money needs a person}
start: pay
states:
  pay: {call: pay, args: {cents: 500}, next: paid}
  paid: {end: success}
