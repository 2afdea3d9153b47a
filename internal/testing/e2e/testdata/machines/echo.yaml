# Sends its input through one write, and ends with what came back.
pawl: 1
name: echo
tools:
  echo: {exec: [stub, record, echo]}
start: send
states:
  send: {call: echo, args: {value: input}, save: back, next: done}
  done: {end: success, result: data.back.value}
