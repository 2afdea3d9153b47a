pawl: 1
name: team
description: A supervisor consults two specialists about a pilot; the machine decides.
input:
  type: object
  required: [brief, records]
  additionalProperties: false
  properties:
    brief: {type: string, minLength: 1}
    records:
      type: object
      required: [operations, risk]
      additionalProperties: false
      properties:
        operations: &records
          type: array
          items:
            type: object
            required: [id, text, facts]
            properties: {id: {type: string}, text: {type: string}, facts: {type: object}}
        risk: *records
model: anthropic/claude-sonnet-5-5
# These bind the whole team.
budget: {model_calls: 8, delegations: 4, children: 2, handoffs: 1, depth: 1, time: 90s}

let:
  specialists: "['operations', 'risk']"
  consulted: calls.filter(c, c.tool == 'ask_specialist')
  # The latest call to each specialist that was asked.
  latest: >-
    specialists.map(s, consulted.filter(c, c.args.specialist == s))
    .filter(asked, size(asked) > 0).map(asked, asked[size(asked) - 1])
  # Only what was checked: a summary is a model's prose.
  findings: >-
    latest.filter(c, c.status == 'succeeded').map(c, {
    'specialist': c.args.specialist, 'status': c.result.status,
    'facts': c.result.facts, 'evidence_ids': c.result.evidence_ids})
  operations: findings.filter(f, f.specialist == 'operations')[0]
  risk: findings.filter(f, f.specialist == 'risk')[0]

tools:
  ask_specialist:
    description: >-
      Ask one specialist for its finding. operations knows the staff, the measured results and the
      refund policy. risk knows the refund policy, and whether a privacy review is required.
    machine: specialist.yaml
    bind:
      records: "input.records[?args.?specialist.orValue('')].orValue([])"
  privacy: {machine: privacy.yaml}

claims:
  four-rounds: {reach: supervise, at_most: 4}
  four-delegations: {reach: ask_specialist, at_most: 4}
  one-handoff: {reach: privacy, at_most: 1}
  machine-decides-on-review: {reach: privacy, only_after: decide}
  machine-decides-on-draft: {reach: ready_for_draft, only_after: decide}
  handoff-is-final: {reach: ask_specialist, never_after: privacy}

start: supervise
states:
  supervise:
    ask: >-
      You assess the pilot in the brief. Ask both specialists, operations and risk, before you
      conclude. A turn may hold two calls, to different specialists. You have four turns, your
      conclusion included. Once both have answered, call no tool, and write a recommendation of at
      most 150 words that rests only on their findings.
    see: {brief: input.brief}
    thread: supervisor
    tools: [ask_specialist]
    max_calls: 2
    require: >-
      specialists.all(s, size(last.calls.filter(c, c.args != null && c.args.?specialist.orValue('') == s)) <= 1)
    max_visits: 4
    max_input_chars: 40000
    max_output_tokens: 1200
    reasoning_effort: none # Thinking could use up those tokens.
    save: prose
    catch: failed
    next:
      - {if: size(last.calls) > 0, to: consult}
      - {to: decide}

  consult:
    act: supervisor
    concurrency: 2
    catch: failed
    next: supervise

  decide:
    next:
      - {if: size(latest) < 2, to: failed}
      - {if: "findings.exists(f, f.status == 'needs_input')", to: needs_input}
      - {if: size(findings) < 2, to: failed}
      - {if: operations.facts.refunds_allowed != risk.facts.refunds_allowed, to: conflict}
      - {if: risk.facts.privacy_review_required, to: needs_review}
      - {to: ready_for_draft}

  needs_input:
    end: success
    result: {decision: "'needs_input'", findings: findings}

  failed:
    end: failure
    result:
      decision: "'failed'"
      reason: >-
        last.outcome != 'succeeded' ? last.outcome + ': ' + last.error
        : size(latest) < 2 ? 'the supervisor concluded without both findings'
        : 'a specialist failed, or its answer did not match its records'
      findings: findings

  conflict:
    end: success
    result: {decision: "'conflict'", reason: "'the specialists disagree on refunds'", findings: findings}

  needs_review:
    handoff: privacy
    args: {findings: findings}
    catch: failed

  ready_for_draft:
    end: success
    result:
      decision: "'ready_for_draft'"
      findings: findings
      unverified_draft: data.prose
