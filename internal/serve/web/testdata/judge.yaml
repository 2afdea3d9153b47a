pawl: 1
name: judge
input: {type: object}
data:
  copy: {type: object, default: {}}
tools:
  pay: {func: ledger.pay}
rules:
  always: {tools: [pay], else: approve, reason: every payment needs a person}
start: prepare
states:
  prepare:
    set: {copy: {town: input.town}}
    next: ask
  ask:
    ask: Say what to pay.
    see: {message: input.message, place: data.copy, letters: size(input.name)}
    output: {type: object}
    retry: {attempts: 2, backoff: 1ms}
    save: reply
    next: pay
  pay: {call: pay, args: {reply: data.reply}, next: paid}
  paid: {end: success}
