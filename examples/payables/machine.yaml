pawl: 1
name: payables
description: Reads an invoice, matches it to its order, and pays it once, on its due date.
include: [services.yaml]

input: {type: object, required: [pdf], properties: {pdf: {type: file}}}
model: anthropic/claude-sonnet-5-5
budget: {steps: 20, model_calls: 3, tool_calls: 40, tokens: 50000}
labels: {vendor: data.invoice.vendor, invoice: data.invoice.number}

triggers:
  invoice:
    webhook: {secret: {env: INVOICE_SECRET}, header: X-Signature}
    input: {pdf: event.body.pdf}

let:
  received: sum(data.receipts.map(r, r.cents))

rules:
  three-way-match:
    tools: [reserve, pay]
    require: data.invoice.vendor == data.order.vendor && args.cents <= data.order.cents && args.cents <= received
    reason: an invoice must be from the order's vendor, for no more than was ordered and received
  within-reservation:
    tools: [pay]
    require: args.cents <= data.reservation.cents
    reason: a correction can't pay more than was reserved
  large-payment:
    tools: [pay]
    require: args.cents <= 500000
    else: approve
    reason: payments over 5,000.00 need a person
    approval:
      role: finance
      not: data.order.requester
      amend: [cents]
      escalate: [{after: 2d, role: controller}]
      see: {order: data.invoice.order, ordered: data.order.cents, received: received, due: data.invoice.due}

limits:
  vendor-daily: {tools: [pay], key: args.vendor, sum: args.cents, max: 2000000, per: 1d, else: wait}

claims:
  paid-once: {reach: pay, at_most: 1}
  reserved-first: {reach: pay, only_after: reserve}
  no-budget-leaks: {reach: reserve, undone_unless: pay}

start: read
states:
  read:
    ask: Copy these from the attached invoice. Give the vendor's short name in lower case, and the total in cents.
    attach: input.pdf
    output:
      type: object
      required: [vendor, number, order, cents, due]
      properties:
        vendor: {type: string}
        number: {type: string, pattern: "^[A-Za-z0-9/-]+$"}
        order: {type: string}
        cents: {type: integer, minimum: 1}
        due: {type: string, format: date}
    retry: {attempts: 3}
    save: invoice
    next: order

  order:
    call: get_order
    args: {id: data.invoice.order}
    retry: &patiently {attempts: 5, backoff: 200ms}
    save: order
    catch: {failed: refused}
    next: receipts

  receipts: {call: list_receipts, args: {id: data.invoice.order}, retry: *patiently, save: receipts, next: reserve}

  reserve:
    call: reserve
    args: {order: data.invoice.order, cents: data.invoice.cents}
    retry: *patiently
    save: reservation
    catch: {denied: refused, failed: refused}
    next: approval

  approval:
    approve: pay
    args: &payment
      vendor: data.order.vendor
      invoice: data.invoice.number
      cents: data.invoice.cents
      metadata: {reservation: data.reservation.id}
    catch: {denied: refused}
    next: due

  due: {wait: {until: data.invoice.due}, next: pay}

  pay: {call: pay, args: *payment, retry: *patiently, save: payment, catch: {denied: refused}, next: paid}

  paid: {end: success, result: {payment: data.payment.id, cents: data.payment.cents}}

  refused:
    next: [{if: last.denial.by == 'once', to: duplicate}, {to: unpaid}]
  duplicate: {end: failure}
  unpaid: {end: failure, result: {by: last.denial.by, why: last.denial.note, status: last.response.status}}
