pawl: 1
name: agent
tools:
  pay:
    exec: [pay]
    bind: {account: input.account}
    args: {type: object, required: [cents, account], properties: {cents: {type: integer}, account: {type: string}}}
  read_file:
    effect: read
    mcp: {command: [server, ./files]}
  close:
    mcp: {url: "https://tickets.example/mcp", tool: tickets.close, headers: {Authorization: {env: TOKEN}}}
start: think
states:
  think:
    ask: Help.
    thread: chat
    tools: [pay, read_file]
    max_calls: 2
    next: [{if: size(last.calls) > 0, to: work}, {to: finish}]
  finish: {ask: Finish., thread: chat, tools: [close, pay], next: done, catch: work}
  work: {act: chat, next: think}
  done: {end: success}
