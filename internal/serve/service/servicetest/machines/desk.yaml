pawl: 1
name: desk
signals: {end: {}, user: {type: string, maxLength: 100}}
tools:
  look: {external: true, effect: read, description: Look it up., max_output_bytes: 100}
  send:
    external: true
    args: {type: object, required: [cents], properties: {cents: {type: integer}, by: {type: string}}}
    bind: {by: principal.id}
  pay: {func: ledger.pay}
rules:
  positive: {tools: [send], require: args.cents > 0, reason: for people alone, tell: send something}
  large: {tools: [send], require: args.cents <= 100, else: approve}
start: serve
states:
  serve:
    listen: [look, send, pay]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success}
