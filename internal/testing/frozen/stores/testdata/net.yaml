pawl: 1
name: net
input:
  type: object
  required: [price, less]
  properties: {price: {type: number}, less: {type: number}}
start: done
states:
  done: {end: success, result: {net: input.price - input.less}}
