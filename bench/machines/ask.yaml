pawl: 1
name: bench-ask
description: Each step asks a scripted model, and appends the reply to a list.
input:
  type: object
  required: [steps, wait]
  properties: {steps: {type: integer}, wait: {type: boolean}}
budget: {steps: 30000, model_calls: 30000}
data:
  replies: {type: array, items: {type: string}, default: []}
signals:
  go: {type: object}
start: step
states:
  step:
    ask: Write the next line.
    append: {replies: last.result}
    next:
      - {if: visits.step < input.steps, to: step}
      - {if: input.wait, to: hold}
      - {to: done}
  hold: {wait: go, next: done}
  done: {end: success, result: "sum(data.replies.map(r, size(r)))"}
