pawl: 1
name: order
input: {type: object, required: [cents], properties: {cents: {type: integer}, memo: {type: string}}}
tools:
  pay: {exec: [cat]}
rules:
  large: {tools: [pay], require: args.cents <= 100, else: approve}
start: pay
states:
  pay: {call: pay, args: {cents: input.cents, memo: "input.?memo.orValue('')"}, save: paid, next: done}
  done: {end: success, result: data.paid}
