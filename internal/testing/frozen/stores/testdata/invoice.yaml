pawl: 1
name: invoice
input:
  type: object
  required: [id, price, less]
  properties: {id: {type: string}, price: {type: number}, less: {type: number}}
tools:
  net: {machine: net.yaml}
  payer: {machine: payer.yaml}
start: netting
states:
  netting: {call: net, args: {price: input.price, less: input.less}, next: paying}
  paying: {call: payer, args: {id: input.id, net: last.result.net}, next: paid}
  paid: {end: success}
