pawl: 1
name: patch
description: A model edits a repository; the change is one commit if it passes the checks, and otherwise nothing.
input:
  type: object
  required: [repo, task, files, checks]
  additionalProperties: false
  properties:
    repo: {type: string, minLength: 1}
    task: {type: string, minLength: 1}
    files: {type: array, minItems: 1, items: {type: string, minLength: 1}}
    checks: {type: array, items: {type: array, minItems: 1, items: {type: string}}}
model: anthropic/claude-sonnet-5-5
budget: {steps: 30, model_calls: 6, tool_calls: 20, tokens: 1000000, time: 1h}

data:
  failures: {type: array, items: {type: object}, default: []}

let:
  output: data.checked.output
  trimmed: >-
    size(output) <= 6000 ? output
    : output.substring(0, 2000) + '\n[…]\n' + output.substring(size(output) - 4000)

tools:
  sample: {func: patch.sample}
  read: {func: patch.read}
  check: {func: patch.check}
  commit: {func: patch.commit, reconcile: recover, settle: 0s} # no commit can land once recover has answered
  recover: {func: patch.recover}

rules:
  only-what-passed:
    tools: [commit]
    require: data.checked.passed && args.tree == data.checked.tree
    reason: only the tree that passed the checks is committed
  only-the-sample: {tools: [sample], require: input.repo == 'sample-repo'}

claims:
  checked-first: {reach: "tool:commit", only_after: "tool:check"}
  one-commit: {reach: "tool:commit", at_most: 1}
  three-attempts: {reach: propose, at_most: 3}

start: begin
states:
  begin:
    next:
      - {if: input.repo == 'sample-repo', to: make_sample}
      - {to: read}

  make_sample: {call: sample, catch: stopped, next: read}

  read:
    call: read
    args: {repo: input.repo, files: input.files}
    save: source
    catch: stopped
    next: propose

  propose:
    ask: >-
      Do the task by editing the files, and write a commit message. In each edit, `old` is text that
      is in the file exactly once, and `new` replaces it. Edits apply in order. An empty `old` creates
      a file, and `delete` removes one. You may edit only paths that `editable` matches. Checks then
      judge the result. `failures` lists your earlier attempts: each was thrown away, so start from
      the files as they are shown.
    see:
      task: input.task
      editable: input.files
      files: data.source.files
      not_shown: data.source.skipped
      failures: data.failures
    output:
      type: object
      required: [message, edits]
      additionalProperties: false
      properties:
        message: {type: string, maxLength: 5000}
        edits:
          type: array
          maxItems: 1000
          items:
            type: object
            required: [path]
            additionalProperties: false
            properties: {path: {type: string}, old: {type: string}, new: {type: string}, delete: {type: boolean}}
    require: last.result.message.trim() != '' && !last.result.message.contains('\x00')
    max_output_tokens: 32000
    max_visits: 3
    save: proposal
    catch: {invalid: unusable, failed: stopped, timeout: stopped, budget: stopped}
    next: check

  # The edits go into a copy, which is gone again when this call ends.
  check:
    call: check
    args: {repo: input.repo, base: data.source.base, files: input.files, edits: data.proposal.edits, checks: input.checks}
    timeout: 15m
    save: checked
    catch: {timeout: too_slow, denied: stopped, invalid: stopped, failed: stopped, budget: stopped}
    next:
      - {if: data.checked.passed, to: commit}
      - {to: rejected}

  rejected:
    append: {failures: {edits: data.proposal.edits, problem: data.checked.problem, output: trimmed}}
    next: &again
      - {if: visits.propose < 3, to: propose}
      - {to: rolled_back}
  too_slow:
    append: {failures: {edits: data.proposal.edits, problem: "'the checks ran out of time'"}}
    next: *again
  unusable:
    append: {failures: {problem: "'the reply was unusable: ' + last.error"}}
    next: *again

  commit:
    call: commit
    args:
      repo: input.repo
      base: data.source.base
      tree: data.checked.tree
      diff: data.checked.diff
      message: data.proposal.message
    save: made
    catch: stopped
    next: committed

  committed: {end: success, result: data.made}
  rolled_back:
    end: failure
    result: {problems: "data.failures.map(f, f.problem)"}
  stopped:
    end: failure
    result: {outcome: last.outcome, error: last.error}
