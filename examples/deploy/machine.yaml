pawl: 1
name: deploy
description: A model proposes an infrastructure change; a person approves the exact plan.
input:
  type: object
  required: [request]
  properties: {request: {type: string}}
model: anthropic/claude-sonnet-5-5
budget: {steps: 20, model_calls: 3, tool_calls: 4, tokens: 20000, time: 1h}

let:
  protected: "['terraform_data.database']"

tools:
  plan: {func: tofu.plan, bind: {dir: "'infra'"}}
  apply: {func: tofu.apply, bind: {dir: "'infra'"}}

rules:
  keep-protected:
    tools: [apply]
    # A move counts, or the next plan could destroy the resource under its new name.
    # An address may go on, as in terraform_data.database[0] or module.database.a.b.
    require: >-
      !((args.summary.deletes + args.summary.replaces + args.summary.forgets).map(r, r.address)
      + args.summary.moves.map(r, r.previous_address))
      .exists(a, protected.exists(p, a == p || a.startsWith(p + '[') || a.startsWith(p + '.')))
    reason: the plan would destroy, replace, forget or move a protected resource
  person-approves:
    tools: [apply]
    else: approve
    reason: every apply needs a person
    approval:
      expires: 24h
      see: {request: input.request, command: data.proposal.command, rationale: data.proposal.rationale}

claims:
  never-apply-without-approval: {reach: apply, needs: approval}
  approved-only-after-review: {reach: Approved, only_after: Review}
  apply-only-when-approved: {reach: apply, only_after: Approved}
  apply-only-a-plan: {reach: apply, only_after: plan}
  apply-once: {reach: apply, at_most: 1}

start: Idle
states:
  Idle:
    next: Planning

  Planning:
    ask: >-
      You manage a web service with OpenTofu. Its variables are `replicas` (2 by default),
      `app_version` ("1.0.0" by default) and `database_engine` ("postgres" by default).
      Turn the request into one command, and give your reason for the person who reviews it.
      Choose Preview to go on, or Failed if the request is unclear or can't be met.
    see: {request: input.request}
    output:
      type: object
      required: [command, rationale]
      additionalProperties: false
      properties:
        command:
          type: object
          required: [operation, variables]
          additionalProperties: false
          properties:
            operation: {enum: [apply, destroy], type: string}
            variables:
              type: object
              additionalProperties: false
              properties:
                replicas: {type: integer, minimum: 1, maximum: 10}
                app_version: {type: string, maxLength: 40}
                database_engine: {enum: [postgres, mysql], type: string}
        rationale: {type: string, maxLength: 1000}
    choose: [Preview, Failed]
    retry: {attempts: 3}
    save: proposal
    catch: Failed

  Preview:
    call: plan
    args: {operation: data.proposal.command.operation, variables: data.proposal.command.variables}
    save: plan
    catch: Failed
    next: Review

  # The approval covers these arguments, and so this one saved plan, its backend and its workspace.
  Review:
    approve: apply
    args: &apply {plan: data.plan.plan, summary: data.plan}
    catch: Failed
    next: Approved

  Approved:
    next: Executing

  Executing:
    call: apply
    args: *apply
    timeout: 30m
    save: applied
    catch: Failed
    next: Success

  Success: {end: success, result: data.applied}
  Failed:
    end: failure
    result: {outcome: last.outcome, error: last.error, rationale: "data.?proposal.rationale.orValue('')"}
