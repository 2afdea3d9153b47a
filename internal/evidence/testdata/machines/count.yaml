pawl: 1
name: count
input: {type: object, required: [cents], properties: {cents: {type: integer}}}
budget: {steps: 100000, tool_calls: 100000}
tools:
  pay: {func: pay, args: {type: object}}
start: pay
states:
  pay:
    call: pay
    next:
      - {if: visits.pay < input.cents, to: pay}
      - {to: done}
  done: {end: success}
