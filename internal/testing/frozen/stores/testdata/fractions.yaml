pawl: 1
name: fractions
input:
  type: object
  required: [id, price, less]
  properties: {id: {type: string}, price: {type: number}, less: {type: number}}
tools:
  pay: {exec: [cat], once: '[args.id, args.amount]'}
rules:
  held: {tools: [pay], require: "!args.id.startsWith('held')", else: approve}
start: paying
states:
  paying:
    call: pay
    args: {id: input.id, amount: (input.price - input.less) * 1.1}
    next: paid
  paid: {end: success}
