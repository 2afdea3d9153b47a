# `pawl test` runs these cases. They reach no model and no tool: `script` stands in for the
# model, and `results` for the tools.

defaults:                       # for each case that does not have its own
  input: {id: 1, message: When will my order arrive?}
  results:
    save_reply: {written: {}}

cases:
  - id: a plain reply is saved
    script: [{output: {reply: It arrives on Monday.}}]
    expect:                     # conditions on how the run came out
      - state == 'done'
      - calls[0].args.text == 'It arrives on Monday.'

  - id: a link is denied
    script: [{output: {reply: "See https://example.com"}}]
    expect: state == 'refused' && calls[0].rules == ['no-links']

  - id: a refund waits for a person
    script: [{output: {reply: We will refund you.}}]
    expect: status == 'waiting'

  - id: a person approves the refund
    script: [{output: {reply: We will refund you.}}]
    steps: [approve]            # what people do when the run waits
    expect: state == 'done'

  - id: no message gets two replies
    taken: {save_reply: [1]}    # `once` keys that earlier runs have taken
    script: [{output: {reply: It arrives on Monday.}}]
    expect: state == 'refused'
