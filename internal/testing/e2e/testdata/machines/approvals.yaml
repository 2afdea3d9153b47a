# Three writes at once that each need a person, then one of them again.
pawl: 1
name: approvals
tools:
  pay: {exec: [stub, record, echo]}
rules:
  ask-first: {tools: [pay], else: approve}
start: three
states:
  three:
    parallel:
      a: {call: pay, args: {to: "'ann'"}}
      b: {call: pay, args: {to: "'bob'"}}
      c: {call: pay, args: {to: "'cyd'"}}
    save: paid
    catch: {denied: again}
    next: again
  again: {call: pay, args: {to: "'cyd'"}, next: done}
  done: {end: success, result: data.paid}
