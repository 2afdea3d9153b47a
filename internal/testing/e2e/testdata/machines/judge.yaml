# A model names an amount, and a write pays it.
pawl: 1
name: judge
model: anthropic/test
tools:
  pay: {exec: [stub, record]}
start: assess
states:
  assess:
    ask: Name an amount.
    output: {type: object, required: [cents], properties: {cents: {type: integer}}}
    save: verdict
    next: pay
  pay: {call: pay, args: {cents: data.verdict.cents}, next: paid}
  paid: {end: success, result: data.verdict.cents}
