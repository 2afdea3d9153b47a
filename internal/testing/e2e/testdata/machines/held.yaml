# A write that takes effect, and answers only once the file "go" exists. Then another.
pawl: 1
name: held
tools:
  slow: {exec: [stub, record, await=go, echo], result: {type: object}}
  quick: {exec: [stub, record]}
start: first
states:
  first: {call: slow, args: {n: 1}, save: first, retry: {attempts: 2, backoff: 1ms}, next: second}
  second: {call: quick, args: {n: 2}, next: done}
  done: {end: success, result: data.first}
