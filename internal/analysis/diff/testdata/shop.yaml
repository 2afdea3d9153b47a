pawl: 1
name: shop
input:
  type: object
  required: [order, message]
  properties: {order: {type: string}, message: {type: string}, card: {type: string}}
model: ollama/qwen3
budget: {steps: 20, tokens: 9000}
data: {ceiling: {type: integer, default: 500}}
let: {limit: 100}
tools:
  look: {exec: [./look], effect: read}
  pay:
    exec: [./pay, {arg: mode}]
    env: [TOKEN, REGION]
    sandbox: {write: [out, log]}
    once: input.order
    bind: {account: "'main'"}
    args:
      type: object
      required: [cents, mode]
      properties: {cents: {type: integer, maximum: 900}, mode: {type: string}, account: {type: string}}
  audit: {machine: audit.yaml}
rules:
  within: {tools: [pay], require: "args.cents <= data.ceiling && args.mode in ['card', 'cash']", reason: too much}
  large: {tools: [pay], require: args.cents <= limit, else: approve, approval: {role: finance, count: 2, expires: 1h, see: {why: input.message}}}
claims:
  once: {reach: "tool:pay", at_most: 2}
  card: {hide: input.card}
start: read
states:
  read: {call: look, save: found, next: judge}
  judge:
    ask: How much?
    see: {message: input.message, found: data.found}
    output: {type: object, properties: {cents: {type: integer}}}
    save: verdict
    catch: {invalid: refuse}
    next: [{if: data.verdict.cents < 800, to: send}, {to: refuse}]
  send: {call: pay, args: {cents: data.verdict.cents, mode: "'card'"}, next: check}
  check: {call: audit, next: done}
  done: {end: success}
  refuse: {end: failure}
