pawl: 1
name: refund-example
description: A model judges a customer's request; the rules decide what is paid.
input:
  type: object
  required: [order_id, message]
  properties: {order_id: {type: string}, message: {type: string}}
model: anthropic/claude-sonnet-5-5
budget: {steps: 20, model_calls: 3, tool_calls: 5, tokens: 20000, time: 5m}
labels: {order: input.order_id}

tools:
  get_order: {func: demo.get_order}
  refund: {func: demo.refund, once: args.order_id, reconcile: find_refund}
  find_refund: {func: demo.find_refund}

rules:
  within-total:
    tools: [refund]
    require: args.cents <= data.order.cents
    reason: a refund cannot exceed the order
  large-refund:
    tools: [refund]
    require: args.cents <= 10000
    else: approve
    reason: refunds over 100.00 need a person
    approval: {see: {message: input.message, order_cents: data.order.cents}}

claims:
  paid-once: {reach: refund, at_most: 1}
  order-read-first: {reach: refund, only_after: get_order}

start: lookup
states:
  lookup:
    call: get_order
    args: {order_id: input.order_id}
    save: order
    next: assess
  assess:
    ask: Decide whether the customer is owed a refund, and how many cents.
    see: {message: input.message, paid: data.order.cents}
    output:
      type: object
      required: [owed, cents]
      properties: {owed: {type: boolean}, cents: {type: integer}}
    retry: {attempts: 3}
    save: verdict
    next:
      - {if: data.verdict.owed, to: pay}
      - {to: declined}
  pay:
    call: refund
    args: {order_id: input.order_id, cents: data.verdict.cents}
    catch: {denied: declined}
    next: paid
  paid: {end: success, result: {cents: data.verdict.cents}}
  declined: {end: failure}
