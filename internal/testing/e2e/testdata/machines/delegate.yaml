# Passes its input to the machine in sub/, and ends with that one's result.
pawl: 1
name: delegate
tools:
  help: {machine: sub/machine.yaml}
start: delegate
states:
  delegate: {call: help, args: input, next: done}
  done: {end: success, result: last.result}
