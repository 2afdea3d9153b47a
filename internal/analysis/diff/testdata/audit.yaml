pawl: 1
name: audit
tools: {file: {exec: [./file]}}
rules: {signed-off: {tools: "*", else: approve}}
start: write
states:
  write: {call: file, next: filed}
  filed: {end: success}
