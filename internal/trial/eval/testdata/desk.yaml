pawl: 1
name: desk
signals: {end: {}}
tools:
  look: {func: look, effect: read}
  pay: {external: true, once: args.order}
  mail: {external: true}
rules:
  office-hours: {tools: [pay], require: now.getHours() < 17}
  staff: {tools: [pay], require: "'staff' in principal.roles"}
  large: {tools: [pay], require: args.cents < 100, else: approve, approval: {role: finance}}
  trial: {tools: [mail], require: args.to == 'ada', observe: true}
limits:
  daily: {tools: [pay], key: args.order % 2, sum: args.cents, max: 1000, per: 1d}
  hourly: {tools: [mail], max: 2, per: 1m, else: wait}
start: serve
states:
  serve: {listen: [look, pay, mail], next: [{if: size(signals.end) > 0, to: done}]}
  done: {end: success}
