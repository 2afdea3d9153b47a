description: The ERP and the payment service, for any machine that includes this file.

tools:
  get_order:
    effect: read
    http:
      base: {env: ERP_URL}
      url: /orders/{id}
      auth: &client {token_url: /oauth/token, client_id: {env: CLIENT_ID}, client_secret: {env: CLIENT_SECRET}}

  list_receipts:
    effect: read
    http: {base: {env: ERP_URL}, url: "/orders/{id}/receipts", auth: *client, pages: {max: 20}}

  # The rules judge one invoice. Only the ERP knows all of an order's, and must refuse those that together pass what was received.
  reserve:
    effect: idempotent
    http: {base: {env: ERP_URL}, url: /reservations, auth: *client}
    args: {type: object, required: [order, cents], properties: {order: {type: string}, cents: {type: integer, minimum: 1}}}
    once: [data.order.vendor, data.invoice.number.upperAscii()]
    # An invoice that was not paid may be sent again.
    undo: {tool: release, frees: [once]}

  release:
    effect: idempotent
    http: {method: DELETE, base: {env: ERP_URL}, url: "/reservations/{id}", auth: *client}
    bind: {id: args.result.id}

  pay:
    effect: idempotent
    final: true
    http:
      base: {env: PAYMENTS_URL}
      url: /payments
      body: form
      headers: {Idempotency-Key: "{vendor}:{invoice}"}
      auth: *client
    args:
      type: object
      required: [vendor, invoice, cents]
      properties: {vendor: {type: string}, invoice: {type: string}, cents: {type: integer, minimum: 1}, metadata: {type: object}}
    once: [args.vendor, args.invoice.upperAscii()]
