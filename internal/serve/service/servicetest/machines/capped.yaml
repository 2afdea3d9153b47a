pawl: 1
name: capped
tools:
  pay: {func: ledger.pay, once: args.order}
limits:
  vendor-day: {tools: [pay], key: args.vendor, sum: args.cents, max: 100, per: 1d, else: approve}
start: pay
states:
  pay: {call: pay, args: input, next: paid}
  paid: {end: success}
