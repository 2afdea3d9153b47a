pawl: 1
name: boss
input:
  type: object
  required: [cents]
  properties: {cents: {type: integer}}
tools:
  clerk: {machine: pay.yaml}
start: delegate
states:
  delegate: {call: clerk, args: {cents: input.cents}, next: done}
  done: {end: success}
