pawl: 1
name: observed
input: {type: object, required: [note], properties: {note: {type: string}, text: {type: string}}}
model: anthropic/test
tools:
  login: {exec: [stub, leak=TOKEN, exit=1], effect: read, env: [TOKEN], args: {type: object}}
  send: {exec: [stub, record, echo], effect: write, args: {type: object}}
rules:
  careful: {tools: [send], else: approve}
start: login
states:
  login: {call: login, args: {note: input.note}, catch: plan, next: plan}
  plan: {ask: Plan it., see: {note: input.note, error: last.error}, thread: work, tools: [login], next: act}
  act: {act: work, catch: send, next: send}
  send: {call: send, args: {note: input.text}, next: done}
  done: {end: success, result: input.note}
