# What follows a slash in a case's id is in the message with which it must fail.
anchors:
  - &pay {call: pay, args: {order: 1, cents: 50}}
  - &large {call: pay, args: {order: 1, cents: 500}}
  - &held {call: pay, args: {order: 1, cents: 500}, expect: held, by: large}
  - &mail {call: mail, args: {to: ada}, result: sent}
defaults:
  now: 2030-01-07T16:59:59.999Z
  principal: {id: ada, roles: [staff]}
  results: {pay: paid}
cases:
  - {id: allowed, steps: [*pay, {signal: end}], expect: "state == 'done' && calls.map(c, [c.args.cents, c.result]) == [[50, 'paid']]"}
  - {id: a tool that pawl performs, steps: [{call: look, result: 1}, {call: look, error: down}], expect: "calls.map(c, c.status) == ['succeeded', 'failed']"}
  - {id: "a read/nothing stands in for the call look {}", steps: [call: look]}
  - {id: "an external call/nothing stands in for the call mail", steps: [{call: mail, args: {to: ada}}]}
  - {id: "other arguments/has other `args`", results: [{tool: look, args: {a: 1}, result: 1}], steps: [call: look]}

  - {id: late, steps: [{wait: 1ms}, {call: pay, args: {order: 1, cents: 50}, expect: denied, by: office-hours}]}
  - {id: "a stranger/was denied (by staff: it requires", principal: ben, steps: [*pay]}
  - {id: "two rules/should have been by just staff", now: 2030-01-07 13:00:00-0500, principal: ben, steps: [{call: pay, args: {order: 1, cents: 1}, expect: denied, by: staff}]}
  - {id: "not denied/was allowed, and should have been denied", steps: [{call: pay, args: {order: 1, cents: 1}, expect: denied}]}
  - {id: "a misspelt argument/if a rule is meant to err", steps: [{call: pay, args: {order: 1, cnets: 1}, expect: denied}]}
  - {id: an invented tool, steps: [{call: wipe, expect: denied, reason: no tool}], expect: "calls[0].tool == 'wipe'"}
  - {id: after the end, steps: [{signal: end}, {call: look, expect: denied, reason: has ended}]}
  - {id: "too late/the run ended without needing the call", steps: [{signal: end}, *pay]}

  - {id: a taken key, taken: {pay: ["1"]}, steps: [{call: pay, args: {order: 1, cents: 1}, expect: denied, reason: once}, {call: pay, args: {order: 2, cents: 1}}]}
  - {id: "a key is no rule/but by no rule", steps: [*pay, {call: pay, args: {order: 1, cents: 1}, expect: denied}]}

  - {id: approved, steps: [*held, {approve: pay, expect: refused, reason: finance}, {approve: pay, roles: [finance]}, *large]}
  - {id: "not refused/was accepted, and should have been refused", steps: [*held, {approve: pay, roles: [finance], expect: refused}]}
  - {id: "another reason/refused for another reason", steps: [*held, {approve: pay, expect: refused, reason: expired}]}
  - {id: "nobody was asked/does not count", steps: [*pay, {approve: pay, expect: refused}]}

  - {id: a limit has room, used: {daily: 950}, steps: [*pay]}
  - id: a limit is spent for one key, and for a day
    used: {daily: [{key: 1, amount: 950.01}]}
    steps: [{call: pay, args: {order: 1, cents: 50}, expect: denied, by: daily}, {call: pay, args: {order: 2, cents: 50}}, {wait: 1d}, *pay]
  - {id: a call waits for room, steps: [*mail, *mail, {call: mail, args: {to: ada}, expect: queued}, {wait: 1m}, *mail]}
  - {id: observed, steps: [{call: mail, args: {to: ben}, result: sent}], expect: "calls[0].observed == ['trial']"}

  - {id: "no if holds/asserts nothing", expect: {if: state == 'done', require: size(calls) > 0}}
