pawl: 1
name: plain-agent
model: anthropic/claude-sonnet-5-5
budget: {model_calls: 10}
tools:
  search_files: {func: file.search, bind: {dir: "'files'"}}
  read_file: {func: file.read, bind: {dir: "'files'"}}
start: plan
states:
  plan:
    ask: Find what the goal asks for in the files, then answer in a few lines.
    see: {goal: input.goal}
    thread: work
    tools: [search_files, read_file]
    next: check
  check:
    next: [{if: size(last.calls) > 0, to: call}, {to: done}]
  call: {act: work, next: plan}
  done: {end: success, result: last.result}
