pawl: 1
name: specialist
description: A specialist answers from its own records, and the machine checks the answer against them.
input:
  type: object
  required: [specialist, records]
  additionalProperties: false
  properties:
    specialist: {type: string, enum: [operations, risk]}
    question: {type: string, maxLength: 1000, description: What you want to know.}
    records: {type: array}
budget: {steps: 3, model_calls: 2, time: 90s}

let:
  answer: last.result
  given: answer.facts.filter(name, answer.facts[name] != null)
  ids_exist: answer.evidence_ids.all(id, input.records.exists(r, r.id == id))
  # Each [name, value] that a cited record states, and that no record contradicts.
  shown: >-
    input.records.filter(r, r.id in answer.evidence_ids)
    .map(r, r.facts.map(name, [name, r.facts[name]])).flatten(1)
    .filter(fact, input.records.all(r, r.facts[?fact[0]].orValue(fact[1]) == fact[1]))
  # A review is required when real conversations are used, and real data needs review.
  review_shown: >-
    dyn(answer.facts).privacy_review_required
    ? ['uses_real_conversations', true] in shown && ['real_data_needs_review', true] in shown
    : ['uses_real_conversations', false] in shown || ['real_data_needs_review', false] in shown
  matches_records: >-
    ids_exist &&
    given.all(name, name == 'privacy_review_required' ? review_shown : [name, answer.facts[name]] in shown)

start: route
states:
  route:
    next:
      - {if: input.specialist == 'operations', to: operations}
      - {to: risk}

  operations:
    ask: >-
      You are the operations specialist. From your records alone, give the facts staff,
      measured_results and refunds_allowed, and list in evidence_ids the id of every record that
      states one. The status is ok if you can give all three. If the records leave one out or
      disagree on it, give null for it, and the status needs_input. Keep the summary to two sentences.
    see: &own {question: "input.?question.orValue('')", records: input.records}
    output:
      type: object
      required: &fields [status, summary, facts, evidence_ids]
      additionalProperties: false
      properties:
        status: &status {type: string, enum: [ok, needs_input]}
        summary: &summary {type: string, maxLength: 1000}
        facts:
          type: object
          additionalProperties: false
          properties:
            staff: {type: [integer, 'null']}
            measured_results: {type: [boolean, 'null']}
            refunds_allowed: {type: [boolean, 'null']}
        evidence_ids: &ids {type: array, items: {type: string}}
    require: matches_records && (answer.status == 'needs_input' || size(given) == 3)
    max_input_chars: 40000
    max_output_tokens: 1200
    reasoning_effort: none
    next: answered

  risk:
    ask: >-
      You are the risk specialist. From your records alone, give the facts refunds_allowed and
      privacy_review_required. A review is required when uses_real_conversations and
      real_data_needs_review are both true. List in evidence_ids the id of every record that states
      any of these. The status is ok if you can give both facts. If the records leave one open or
      disagree on it, give null for it, and the status needs_input. Keep the summary to two sentences.
    see: *own
    output:
      type: object
      required: *fields
      additionalProperties: false
      properties:
        status: *status
        summary: *summary
        facts:
          type: object
          additionalProperties: false
          properties:
            refunds_allowed: {type: [boolean, 'null']}
            privacy_review_required: {type: [boolean, 'null']}
        evidence_ids: *ids
    require: matches_records && (answer.status == 'needs_input' || size(given) == 2)
    max_input_chars: 40000
    max_output_tokens: 1200
    reasoning_effort: none
    next: answered

  answered: {end: success, result: last.result}
