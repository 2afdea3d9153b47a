pawl: 1
name: idle
input: {properties: {scan: {type: file}}}
signals:
  go: {type: object}
triggers:
  leap-day: {cron: 0 9 29 2 *, zone: Europe/Paris}
  poke: {webhook: {secret: {env: POKE_SECRET}}, if: event.body.tag != '<b>'}
start: hold
states:
  hold: {wait: go, next: nap}
  nap: {wait: 300ms, next: done}
  done: {end: success, result: "signals.go[0]"}
