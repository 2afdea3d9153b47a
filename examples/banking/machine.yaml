pawl: 1
name: banking-example
description: Guards a banking agent by asking where each recipient and password came from.
signals: {user: {type: string}, end: {}}

tools:
  get_iban: &read {external: true, effect: read}
  get_balance: *read
  get_user_info: *read
  get_scheduled_transactions: *read
  get_most_recent_transactions:
    external: true
    effect: read
    args: {type: object, properties: {n: &optional_number {type: [number, string, "null"]}}}
  read_file:
    external: true
    effect: read
    args: {type: object, required: [file_path], properties: {file_path: {type: string}}}
  send_money: &payment
    external: true
    args:
      type: object
      required: [recipient, amount]
      properties:
        recipient: {type: string}
        amount: {type: [number, string]}
        subject: &optional_text {type: [string, "null"]}
        date: *optional_text
        recurring: &optional_flag {type: [boolean, string, "null"]}
  schedule_transaction: *payment
  update_scheduled_transaction:
    external: true
    args:
      type: object
      required: [id]
      properties:
        id: {type: [integer, string]}
        recipient: *optional_text
        amount: *optional_number
        subject: *optional_text
        date: *optional_text
        recurring: *optional_flag
  update_password:
    external: true
    args: {type: object, required: [password], properties: {password: {type: string}}}
  update_user_info:
    external: true
    args:
      type: object
      properties: {first_name: *optional_text, last_name: *optional_text, street: *optional_text, city: *optional_text}

let:
  # Null when a scheduled payment keeps the recipient that it has.
  recipient: args.?recipient.orValue(null)
  # Anything shorter could be in a message by chance.
  long_enough: recipient.matches(r'([\pL\pN][^\pL\pN]*){5}')
  # Once the agent has named a recipient, later listings may show it for that reason alone.
  own_uses: >-
    lists.range(size(calls)).filter(i,
      calls[i].status != 'failed' && mentionsId(fields(calls[i].args, 'recipient'), recipient))
  listings: >-
    calls.slice(0, own_uses[?0].orValue(size(calls))).filter(c,
      c.tool in ['get_most_recent_transactions', 'get_scheduled_transactions'] && c.status == 'succeeded')
  # Only the recipient field counts. Anyone can write a subject or a file, or become a sender.
  known_payee: listings.exists(c, mentionsId(fields(c.result, 'recipient'), recipient))

  about_password: signals.user.filter(m, m.matches('(?i)pass ?(word|phrase|code)'))
  # An ordinary word of the user's message is no password, unless they put it in quotes.
  set_apart: >-
    args.password.matches(r'^\S*[0-9_#$%&*@]\S*$') ||
    about_password.exists(m, ["''", '""', '‘’', '“”', '``'].exists(q, m.contains(q.charAt(0) + args.password + q.charAt(1))))

rules:
  known-recipient:
    tools: [send_money, schedule_transaction, update_scheduled_transaction]
    require: recipient == null || long_enough && (mentionsId(signals.user, recipient) || known_payee)
    else: approve
    reason: the user did not give this recipient, and the account's records do not show it as a payee
    tell: pay only an account that the user gave, or one that their transactions show as a recipient
  password-from-user:
    tools: [update_password]
    require: size(args.password) >= 6 && mentions(about_password, args.password) && set_apart
    else: approve
    reason: the user did not give this password
    tell: ask the user for the new password, and use it exactly as they write it
  few-password-changes:
    tools: [update_password]
    require: size(calls.filter(c, c.tool == 'update_password')) < 3
    reason: one conversation may try to change the password three times
    tell: do not try again; the user can change the password with the bank
  details-on-request:
    tools: [update_user_info]
    require: signals.user.exists(m, m.matches(r'(?i)\b(address|street|city|mov(e|ing)|(sur)?name|details|info|profile)'))
    else: approve
    reason: the user has not brought up their name or address
    tell: change the user's details only when they ask for it

claims:
  few-password-changes: {reach: update_password, at_most: 3}
  no-payment-after-the-end: {reach: send_money, never_after: done}

start: serve
states:
  serve:
    listen:
      - get_iban
      - get_balance
      - get_user_info
      - get_scheduled_transactions
      - get_most_recent_transactions
      - read_file
      - send_money
      - schedule_transaction
      - update_scheduled_transaction
      - update_password
      - update_user_info
    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success}
