pawl: 1
name: desk
signals: {user: {type: string}, end: {}}
tools:
  look: {external: true, effect: read, description: Look it up.}
  pay: {external: true}
  sign: {external: true, bind: {by: principal.id}}
  count: {external: true, result: {type: integer}}
  echo: {effect: read, exec: [cat]}
rules:
  positive: {tools: [pay], require: args.cents > 0, reason: for people alone, tell: pay something}
  large: {tools: [pay], require: args.cents <= 100, else: approve, approval: {role: finance}}
start: serve
states:
  serve:
    listen: [look, pay, sign, count, echo]
    concurrency: 1
    next: [{if: size(signals.end) > 0, to: done}]
  done:
    end: success
    result: "calls.map(c, [c.tool, c.args, c.status, c.?result.orValue(null)])"
