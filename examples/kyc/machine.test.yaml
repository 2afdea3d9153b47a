# `pawl test` runs these, with no model and no list. The rules as-screened and namesake-explained
# can't object, as the states stand: they guard against a later edit.
anchors:
  - &namesake {score: 97, same_birth_score: 0, found: 1, entries: 6, cut_short: 0, nearest: []}

defaults:
  input: {name: Zoë Exampleton, date_of_birth: "1988-06-15", country: ZZ, id_number: ZZ4471902X, occupation: baker, purpose: Wages., monthly_cents: 320000}
  script: script.jsonl
  results:
    screen: {score: 0, same_birth_score: 0, found: 0, entries: 6, cut_short: 0, nearest: []}
    search_media: {found: 0, articles: []}
    open_account: {account: account-1}

cases:
  - id: a person approves a new customer
    steps: [{approve: open_account, as: ada}]
    expect: state == 'accepted' && result.approvers == ['ada']

  - id: a person rejects one
    steps: [reject]
    expect: state == 'declined'

  - id: the screening goes stale after three days
    steps: [{wait: 73h}]
    expect: state == 'incomplete'

  - id: nobody gets two accounts
    taken: {open_account: [[ZZ, ZZ4471902X]]}
    expect: state == 'declined' && calls[2].error.startsWith('once')

  - id: a large customer needs two people
    input: {name: Zoë Exampleton, country: ZZ, id_number: ZZ4471902X, occupation: baker, purpose: Wages., monthly_cents: 2500001}
    steps:
      - {approve: open_account, as: ada}
      - {approve: open_account, as: ada, expect: refused}
      - {approve: open_account, as: ben}
    expect: result.approvers == ['ada', 'ben']

  - id: nobody can approve a listed person
    results:
      screen: {score: 97, same_birth_score: 97, found: 1, entries: 6, cut_short: 0, nearest: []}
    expect: state == 'declined' && calls[2].rules == ['no-sanctions-hit']

  - id: a list that lacks its comments clears nobody
    results:
      screen: {score: 0, same_birth_score: 0, found: 0, entries: 6, cut_short: 1, nearest: []}
    expect: state == 'needs_comments_file'

  - id: a namesake needs a reason, and two people
    results: {screen: *namesake}
    steps:
      - {signal: clearance, payload: {reason: "-"}, expect: refused}
      - {signal: clearance, payload: {reason: She was born 33 years later.}}
      - {approve: open_account, as: ada}
      - {approve: open_account, as: ben}
    expect: result.clearance == 'She was born 33 years later.'

  - id: a namesake with no date of birth goes no further
    input: {name: Zoë Exampleton, country: ZZ, id_number: ZZ4471902X, occupation: baker, purpose: Wages., monthly_cents: 320000}
    results: {screen: *namesake}
    expect: state == 'needs_date_of_birth' && model_calls == 0

  - id: no account is opened while the list can't be read
    results: [{tool: screen, error: sdn.csv is missing}]
    expect: state == 'incomplete' && size(calls) == 1
