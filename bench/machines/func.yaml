pawl: 1
name: bench-func
description: Each step is a gated write, whose result is appended to a list.
input:
  type: object
  required: [steps]
  properties: {steps: {type: integer}}
data:
  replies: {type: array, items: {type: string}, default: []}
tools:
  reply:
    func: reply
    args:
      type: object
      required: [step]
      additionalProperties: false
      properties: {step: {type: integer, minimum: 1}}
rules:
  within-the-run: {tools: [reply], require: args.step <= input.steps}
start: step
states:
  step:
    call: reply
    args: {step: visits.step}
    append: {replies: last.result}
    next:
      - {if: visits.step < input.steps, to: step}
      - {to: done}
  done: {end: success, result: "sum(data.replies.map(r, size(r)))"}
