# `pawl test` runs these, with no model. The specialists are child machines, which really run.
anchors:
  - &operations-records
    - {id: ops-1, text: Three staff check every draft., facts: {staff: 3, measured_results: false, refunds_allowed: false}}
  - &ask-both
    state: supervise
    calls: [{tool: ask_specialist, args: {specialist: operations}}, {tool: ask_specialist, args: {specialist: risk}}]
  - &conclude {state: supervise, text: Launch on Monday.}
  - &operations
    state: operations
    output: {status: ok, summary: Ready., facts: {staff: 3, measured_results: false, refunds_allowed: false}, evidence_ids: [ops-1]}
  - &no-review
    state: risk
    output: {status: ok, summary: Go., facts: {refunds_allowed: false, privacy_review_required: false}, evidence_ids: [risk-1]}

defaults:
  input:
    brief: Should we draft a launch plan?
    records:
      operations: *operations-records
      risk:
        - {id: risk-1, text: It uses real conversations., facts: {refunds_allowed: false, uses_real_conversations: true, real_data_needs_review: true}}

cases:
  - id: real conversations are handed to privacy
    script: [*ask-both, *operations, *conclude,
      {state: risk, output: {status: ok, summary: Review it., facts: {refunds_allowed: false, privacy_review_required: true}, evidence_ids: [risk-1]}}]
    expect: result.decision == 'needs_review' && result.owner == 'privacy'

  - id: a specialist can't talk its way past the review
    script: [*ask-both, *operations, *no-review, *conclude]
    expect: result.decision == 'failed' && !has(result.unverified_draft)

  - id: invented conversations need no review
    input:
      brief: Should we draft a launch plan?
      records:
        operations: *operations-records
        risk: [{id: risk-1, text: It uses invented ones., facts: {refunds_allowed: false, uses_real_conversations: false}}]
    script: [*ask-both, *operations, *no-review, *conclude]
    expect: result.decision == 'ready_for_draft' && result.unverified_draft == 'Launch on Monday.'

  - id: the specialists disagree on refunds
    input:
      brief: Should we draft a launch plan?
      records:
        operations: *operations-records
        risk: [{id: risk-1, text: It may refund., facts: {refunds_allowed: true, uses_real_conversations: false}}]
    script: [*ask-both, *operations, *conclude,
      {state: risk, output: {status: ok, summary: Go., facts: {refunds_allowed: true, privacy_review_required: false}, evidence_ids: [risk-1]}}]
    expect: result.decision == 'conflict'

  - id: a specialist can't tell
    script: [*ask-both, *operations, *conclude, {state: risk, output: {status: needs_input, summary: Unclear., facts: {}, evidence_ids: []}}]
    expect: result.decision == 'needs_input'

  - id: the supervisor concludes without asking
    script: [*conclude]
    expect: result.reason == 'the supervisor concluded without both findings'
