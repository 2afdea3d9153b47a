pawl: 1
name: cents
tools:
  pay: {exec: [cat], once: [args.id, args.cents]}
  tip: {exec: [cat]}
rules:
  ask: {tools: [pay], require: "args.id != 'held'", else: approve}
start: which
states:
  which: {next: [{if: input.id == 'tip', to: tip}, {to: pay}]}
  pay: {call: pay, args: {id: input.id, cents: int(input.price * 100.0)}, next: done}
  tip: {call: tip, args: {cents: int(input.price * 100.0)}, next: done}
  done: {end: success}
