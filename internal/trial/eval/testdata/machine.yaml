pawl: 1
name: everything
input: {type: object, properties: {go: {type: string}}}
budget: {time: 30d}
signals: {shipped: {type: object}}
tools:
  look: {func: look, effect: read, result: {type: integer}}
  pay: {func: pay, bind: {account: "'main'"}}
  child: {machine: child.yaml}
rules:
  positive: {tools: [pay], require: args.cents > 0}
  sane: {tools: [pay], require: args.cents > -10}
  large: {tools: [pay], require: args.cents < 100, else: approve, approval: {role: finance, expires: 1h}}
start: route
states:
  route:
    next:
      - {if: input.go == 'once', to: once}
      - {if: input.go == 'patient', to: patient}
      - {if: input.go == 'brisk', to: brisk}
      - {if: input.go == 'each', to: each}
      - {if: input.go == 'agent', to: think}
      - {if: input.go == 'children', to: children}
      - {if: input.go == 'ahead', to: ahead}
      - {if: input.go == 'ship', to: nap}
      - {to: pay}
  once: {call: look, save: seen, next: done}
  patient: {call: look, retry: {attempts: 4, backoff: 1h}, next: done}
  brisk: {call: look, retry: {attempts: 2, backoff: 200ms}, next: done}
  each: {call: look, each: [1, 2, 3], args: {n: item}, concurrency: 3, next: done}
  think: {ask: Settle it., tools: [look, pay], thread: main, retry: {attempts: 2, backoff: 1h}, next: act}
  act: {act: main, next: done}
  children: {call: child, each: [1, 2], catch: done, next: done}
  ahead: {approve: pay, args: {cents: 500}, next: pay}
  pay: {call: pay, args: {cents: 500}, next: done}
  nap: {wait: 7d, next: ship}
  ship: {wait: shipped, timeout: 1d, next: done}
  done: {end: success, result: last.result}
