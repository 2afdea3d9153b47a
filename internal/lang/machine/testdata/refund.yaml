pawl: 1
name: refund
input:
  type: object
  required: [order_id, message]
  properties: {order_id: {type: string}, message: {type: string}}
model: anthropic/claude-sonnet-5-5
budget: {steps: 20, model_calls: 3, tool_calls: 5, tokens: 20000, time: 5m}

tools:
  get_order:
    effect: read
    exec: [./orders, get]
    args: {type: object, required: [order_id], properties: {order_id: {type: string}}}
    result: {type: object, required: [cents], properties: {cents: {type: integer}}}
  refund:
    effect: write
    exec: [./orders, refund]
    once: args.order_id
    args:
      type: object
      required: [order_id, cents]
      properties: {order_id: {type: string}, cents: {type: integer, minimum: 1}}

rules:
  within-total:
    tools: [refund]
    require: args.cents <= data.order.cents
    reason: a refund cannot exceed the order
  large-refund:
    tools: [refund]
    require: args.cents <= 10000
    else: approve

start: lookup
states:
  lookup:
    call: get_order
    args: {order_id: input.order_id}
    save: order
    next: assess
  assess:
    ask: Decide whether the customer is owed a refund, and how much.
    see: {message: input.message, paid: data.order.cents}
    output:
      type: object
      required: [owed, cents]
      properties: {owed: {type: boolean}, cents: {type: integer}}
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
