pawl: 1
name: idle
signals:
  go: {type: object}
start: hold
states:
  hold: {wait: go, next: nap}
  nap: {wait: 300ms, next: done}
  done: {end: success, result: "signals.go[0]"}
