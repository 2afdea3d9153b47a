pawl: 1
name: pay
input:
  type: object
  required: [cents]
  properties: {cents: {type: integer}, memo: {type: string}}
tools:
  pay: {func: ledger.pay, reconcile: find, settle: 0s}
  find: {func: ledger.find}
rules:
  large:
    tools: [pay]
    require: args.cents <= 100
    else: approve
    reason: a large payment needs a person
  huge:
    tools: [pay]
    require: args.cents <= 10000 || args.cents > 100000
    else: approve
    approval: {role: finance, count: 2}
  fleeting:
    tools: [pay]
    require: args.cents != 777
    else: approve
    approval: {expires: 300ms}
start: pay
states:
  pay:
    call: pay
    args: {cents: input.cents, memo: "input.?memo.orValue('')"}
    catch: {denied: refused, timeout: refused}
    next: paid
  paid: {end: success, result: {cents: input.cents}}
  refused: {end: failure}
