pawl: 1
name: payer
input:
  type: object
  required: [id, net]
  properties: {id: {type: string}, net: {type: number}}
tools:
  note: {exec: [cat], once: args.at}
  pay: {exec: [cat], once: args.reference}
start: noting
states:
  noting: {call: note, args: {at: string(now)}, next: paying}
  paying: {call: pay, args: {reference: "input.id + '-' + string(input.net * 1.1)"}, next: paid}
  paid: {end: success}
