pawl: 1
name: support
description: A support agent may refund an order that the customer has named, once, and up to what it cost.
signals: {user: {type: string}, end: {}}
tools:
  get_order:
    external: true
    effect: read
    args: {type: object, required: [order_id], properties: {order_id: {type: string}}}
  refund:
    external: true
    once: args.order_id
    args:
      type: object
      required: [order_id, cents]
      properties: {order_id: {type: string}, cents: {type: integer, minimum: 1}}
rules:
  named-by-customer:
    tools: [refund]
    require: mentionsId(signals.user, args.order_id)
    tell: refund only an order that the customer has named
  within-total:
    tools: [refund]
    require: >-
      calls.exists(c, c.tool == 'get_order' && c.status == 'succeeded'
        && c.args.order_id == args.order_id && args.cents <= c.result.cents)
    tell: look the order up first, and refund no more than it cost
  large-refund: {tools: [refund], require: args.cents <= 10000, else: approve}
start: serve
states:
  serve:
    listen: [get_order, refund]
    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success}
