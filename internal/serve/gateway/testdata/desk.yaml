# SERVER stands for the command of package mcptest's server.
pawl: 1
name: desk
budget: {steps: 1000000, tool_calls: 1000000}
signals: {end: {}}
tools:
  echo: {effect: read, mcp: {command: SERVER}}
  mine: {effect: read, mcp: {command: SERVER, tool: echo}, bind: {text: principal.id}}
  raw: {effect: read, mcp: {command: SERVER}}
  write: {mcp: {command: SERVER}}
  pay: {mcp: {command: SERVER, tool: write}}
  last: {effect: read, mcp: {command: SERVER}}
  theirs: {external: true}
rules:
  small: {tools: [echo], require: "!has(args.n) || args.n != 13", reason: the board fears it, tell: try another}
  ask: {tools: [pay], else: approve, reason: the board must know}
start: open
states:
  open:
    listen: [echo, mine, raw, write, pay, last, theirs]
    concurrency: 4
    next:
      - {if: size(signals.end) > 0, to: done}
      - {if: "calls.size() > 0 && calls[calls.size() - 1].tool == 'last'", to: shut}
  shut:
    listen: [echo]
    next: done
  done: {end: success}
