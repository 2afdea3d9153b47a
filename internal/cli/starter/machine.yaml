# yaml-language-server: $schema=machine.schema.json
pawl: 1
name: NAME_OF_THE_MACHINE
description: A model drafts a reply to a message, and the rules decide whether it is saved.

# What a run starts with, as a JSON Schema.
input:
  type: object
  required: [id, message]
  properties:
    id: {type: integer}
    message: {type: string}

# A script answers in place of a model, so no key is needed. For a real one, write, for
# example, anthropic/claude-sonnet-5-5, and set ANTHROPIC_API_KEY.
model: script:script.jsonl

# The most that one run may spend.
budget: {steps: 10, model_calls: 3, tool_calls: 3, time: 5m}

# All that a run can do to the world. This tool is built in. A tool can also be a program
# (exec), a web request (http) or an MCP server's (mcp).
tools:
  save_reply:
    func: file.write
    bind: {dir: "'replies'"}    # an argument that the machine fixes
    once: input.id              # never twice for one message, in any run

# Every call must pass these, whatever the model says. Conditions are CEL: try `pawl expr`.
rules:
  no-links:
    tools: [save_reply]
    require: "!args.text.contains('://')"
    reason: a reply may not hold a link
  refunds-need-a-person:
    tools: [save_reply]
    require: "!args.text.lowerAscii().contains('refund')"
    else: approve               # the run waits for `pawl approve`
    reason: the reply speaks of a refund

start: draft
states:
  draft:
    ask: Write a short reply to the customer's message.
    see: {message: input.message}           # all that the model is shown
    output:
      type: object
      required: [reply]
      properties: {reply: {type: string}}
    save: draft                             # the answer becomes data.draft
    next: save
  save:
    call: save_reply
    args:                                   # each string is an expression
      path: string(input.id) + '.txt'
      text: data.draft.reply
    catch: {denied: refused}
    next: done
  done: {end: success, result: data.draft}
  refused: {end: failure}
