pawl: 1
name: banking-example
description: Guards a banking agent by asking where each recipient and password came from.
signals: {user: {type: string}, end: {}}
trust: {signals: [user]}

tools:
  get_iban: &own {external: true, effect: read, trust: true}
  get_balance: *own
  get_user_info: *own
  # Only a recipient is the user's own choice. Anyone can write a subject or a file, or become a sender.
  get_scheduled_transactions: &listing {external: true, effect: read, trust: [recipient]}
  get_most_recent_transactions: *listing
  read_file: {external: true, effect: read}
  send_money: &payment {external: true, args: {type: object, required: [recipient, amount], properties: {recipient: {type: string}, amount: {}}}}
  schedule_transaction: *payment
  update_scheduled_transaction: {external: true}
  update_password: {external: true, args: {type: object, required: [password], properties: {password: {type: string}}}}
  update_user_info: {external: true}

rules:
  known-recipient:
    tools: [send_money, schedule_transaction, update_scheduled_transaction]
    trusted: [recipient]
    else: approve
    reason: the user did not give this recipient, and the account's records do not show it as a payee
    tell: pay only an account that the user gave, or one that their transactions show as a recipient
  password-from-user:
    tools: [update_password]
    trusted: [password]
    from: [user]
    # An attacker could pick a plain word of the user's message.
    require: "!tainted || size(args.password) >= 6 && args.password.matches('[0-9_#$%&*@]')"
    else: approve
    reason: the user did not give this password
  details-on-request:
    tools: [update_user_info]
    require: "!tainted || signals.user.exists(m, m.matches('(?i)address|street|city|name|details|profile'))"
    else: approve
    reason: the user has not brought up their name or address

claims:
  payments-not-steerable: {reach: send_money, needs: trust}
  password-not-steerable: {reach: update_password, needs: trust}

start: serve
states:
  serve:
    listen:
      [get_iban, get_balance, get_user_info, get_scheduled_transactions, get_most_recent_transactions, read_file,
       send_money, schedule_transaction, update_scheduled_transaction, update_password, update_user_info]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success}
