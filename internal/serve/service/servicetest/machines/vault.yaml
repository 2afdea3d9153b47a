pawl: 1
name: vault
input: {type: object, properties: {pin: {type: string}}}
signals: {end: {}}
tools:
  keyed: {external: true, once: input.pin}
  erring: {external: true}
  shown: {external: true}
  counted: {external: true}
  watched: {external: true}
  tried: {external: true, failed_if: is_error}
rules:
  errs: {tools: [erring], require: "{'a': true}[input.pin]"}
  asks: {tools: [shown], else: approve, reason: for people alone, approval: {see: input.pin}}
  watches: {tools: [watched], require: "{'a': true}[input.pin]", observe: true}
limits:
  each: {tools: [counted], key: input.pin, max: 1}
claims: {pin: {hide: input.pin}}
start: serve
states:
  serve:
    listen: [keyed, erring, shown, counted, watched, tried]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success, result: "{'a': 1}[input.pin]"}
