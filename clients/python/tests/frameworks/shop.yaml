pawl: 1
name: shop
signals: {user: {type: string, maxLength: 100}, end: {}}
tools:
  look: {external: true, effect: read}
  ping: {external: true, effect: read}
  pay: {external: true}
  mail: {external: true}
  sign: {external: true, bind: {by: principal.id, day: "'2031-05-17'"}}
  ask: {external: true, effect: read}
rules:
  positive: {tools: [pay], require: args.cents > 0, reason: for people alone, tell: pay something}
  large: {tools: [pay], require: args.cents <= 100, else: approve}
  no-bcc: {tools: [mail], require: "args.letter.?bccTo.orValue('') != 'eve'", tell: no blind copies}
  named: {tools: [look], require: "args.what != 'secret' || signals.user.exists(m, m.contains('secret'))", tell: nobody asked}
start: serve
states:
  serve:
    listen: [look, ping, pay, mail, sign, ask]
    concurrency: 64
    next: [{if: size(signals.end) > 0, to: done}]
  done:
    end: success
    result:
      user: signals.user
      calls: "calls.map(c, [c.tool, c.args, c.status, c.?result.orValue(null)])"
