pawl: 1
name: privacy
description: Takes over when a pilot needs a privacy review, and owns the reply.
input:
  type: object
  required: [findings]
  additionalProperties: false
  properties: {findings: {type: array}}
budget: {steps: 2}

start: reply
states:
  reply:
    end: success
    result:
      decision: "'needs_review'"
      owner: "'privacy'"
      reply: >-
        'The pilot uses real conversations, so it needs a privacy review before anything is drafted. See ' +
        input.findings.filter(f, f.specialist == 'risk')[0].evidence_ids.join(', ') + '.'
      findings: input.findings
