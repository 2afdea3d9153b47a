# `pawl test` runs these, with no model and no service.
defaults:
  now: 2030-01-01
  input: {pdf: {path: invoice.pdf}}
  script: [{output: {vendor: acme, number: INV-1, order: PO-1, cents: 42000, due: 2030-01-31}}]
  results:
    get_order: {vendor: acme, requester: rita, cents: 900000}
    list_receipts: [{cents: 400000}, {cents: 400000}]
    reserve: {id: R-1, cents: 800000}
    release: {id: R-1}
    pay: {id: P-1, cents: 42000}

anchors:
  - &large [{output: {vendor: acme, number: INV-2, order: PO-1, cents: 800000, due: 2030-01-31}}]

cases:
  - id: a small invoice is paid with no person
    expect: state == 'paid' && !calls.exists(c, c.tool == 'release')

  - id: more than was received is not paid
    script: [{output: {vendor: acme, number: INV-1, order: PO-1, cents: 800001, due: 2030-01-31}}]
    expect: state == 'unpaid' && result.by == 'rule'

  - id: an invoice for another vendor's order is not paid
    script: [{output: {vendor: globex, number: INV-1, order: PO-1, cents: 42000, due: 2030-01-31}}]
    expect: state == 'unpaid' && calls[2].rules == ['three-way-match']

  - id: an unknown order is not paid
    results: [{tool: get_order, status: 404, result: {error: no_such_order}}]
    expect: state == 'unpaid' && result.status == 404

  - id: a duplicate is told from a rejection
    taken: {reserve: [[acme, INV-1]]}
    expect: state == 'duplicate'

  - id: the requester can't approve their own order
    script: *large
    steps: [{approve: pay, as: rita, roles: [finance], expect: refused, reason: never rita}]
    expect: status == 'waiting'

  - id: an approver corrects the amount, but not upwards
    script: *large
    steps:
      - {approve: pay, roles: [finance], args: {vendor: acme, invoice: INV-2, cents: 800001, metadata: {reservation: R-1}}, expect: refused, reason: reserved}
      - {approve: pay, roles: [finance], args: {vendor: acme, invoice: INV-2, cents: 700000, metadata: {reservation: R-1}}}
    expect: state == 'paid' && calls.exists(c, c.tool == 'pay' && c.status == 'succeeded' && c.args.cents == 700000)

  - id: after two days a controller may decide
    script: *large
    steps: [{approve: pay, roles: [controller], expect: refused}, {wait: 2d}, {approve: pay, roles: [controller]}]
    expect: state == 'paid'

  - id: a rejection releases the budget
    script: *large
    steps: [{reject: pay, roles: [finance]}]
    expect: result.by == 'person' && calls.exists(c, c.tool == 'release' && c.status == 'succeeded')

  - id: so does a cancellation
    script: *large
    steps: [cancel]
    expect: status == 'cancelled' && calls.exists(c, c.tool == 'release' && c.args.id == 'R-1')
