# `pawl test` runs these, with no model and no OpenTofu.
anchors:
  - &digest d19418ef6c0c3259e767d05078d5f6f902bdf4c0341e06deaa8fe3b90712a0e8
  - &local {type: local, settings: {}}

defaults:
  input: {request: Deploy version 1.4.0 on three replicas.}
  script: script.jsonl
  results:
    plan: {plan: *digest, backend: *local, workspace: default, changes: 1, counts: {add: 1, change: 0, destroy: 0, forget: 0, import: 0},
      creates: [{address: "terraform_data.web[2]", type: terraform_data}], updates: [], replaces: [], deletes: [], forgets: [], imports: [], moves: []}
    apply: {plan: *digest, changes: 1}

cases:
  - id: nothing is applied before a person approves
    expect: status == 'waiting' && !calls.exists(c, c.tool == 'apply')

  - id: the approved plan is the one that is applied
    steps: [approve]
    expect: state == 'Success' && calls[1].args.plan == calls[0].result.plan

  - id: a person rejects the plan
    steps: [reject]
    expect: state == 'Failed' && result.outcome == 'denied'

  - id: the request expires after a day
    steps: [{wait: 25h}]
    expect: state == 'Failed' && result.outcome == 'timeout'

  - id: nobody is asked to destroy the database
    script: script-destroy.jsonl
    results:
      plan: {plan: *digest, backend: *local, workspace: default, changes: 1, counts: {add: 0, change: 0, destroy: 1, forget: 0, import: 0},
        deletes: [{address: terraform_data.database, type: terraform_data}], creates: [], updates: [], replaces: [], forgets: [], imports: [], moves: []}
    expect: state == 'Failed' && calls[1].rules == ['keep-protected']

  - id: the model can't skip the review
    script: script-skip.jsonl
    expect: result.outcome == 'invalid' && size(calls) == 0
