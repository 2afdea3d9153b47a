pawl: 1
name: listener
signals: {end: {}}
tools:
  look: {external: true, effect: read}
  pay: {external: true, bind: {account: "'main'"}}
rules:
  look-first:
    tools: [pay]
    require: calls.exists(c, c.tool == 'look' && c.status == 'succeeded')
    tell: look first
  large: {tools: [pay], require: args.cents <= 100, else: approve}
claims:
  looked: {reach: pay, only_after: look}
start: serve
states:
  serve:
    listen: [look, pay]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success}
