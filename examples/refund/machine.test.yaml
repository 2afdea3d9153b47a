# `pawl test` runs these, with no model and no shop.
defaults:
  input: {order_id: A-1001, message: It arrived broken.}
  results:
    get_order: {item: espresso machine, cents: 64900}
    refund: {receipt: r-1}

cases:
  - id: a small refund is paid
    script: [{output: {owed: true, cents: 10000}}]
    expect: [state == 'paid', result.cents == 10000]

  - id: nothing is owed
    script: [{output: {owed: false, cents: 0}}]
    expect: path == ['lookup', 'assess', 'declined']

  - id: a large refund waits for a person
    script: &large [{output: {owed: true, cents: 10001}}]
    expect: status == 'waiting' && calls[1].rules == ['large-refund']

  - id: a person approves it
    script: *large
    steps: [approve]
    expect: state == 'paid'

  - id: a person rejects it, and that is final
    script: *large
    steps: [reject, {approve: refund, expect: refused, reason: ended}]
    expect: state == 'declined'

  - id: more than the order is denied
    script: [{output: {owed: true, cents: 64901}}]
    expect: state == 'declined' && calls[1].rules == ['within-total']

  - id: an order is not paid twice
    taken: {refund: [A-1001]}
    script: [{output: {owed: true, cents: 500}}]
    expect: state == 'declined' && calls[1].error.startsWith('once')

  - id: a payment that timed out is looked up, and not made again
    script: [{output: {owed: true, cents: 500}}]
    results:
      - {tool: refund, timeout: true}
      - {tool: find_refund, result: {outcome: succeeded, result: {receipt: r-1}}}
    expect: state == 'paid' && calls[1].attempts == 1
