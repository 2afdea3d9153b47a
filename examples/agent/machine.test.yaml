# `pawl test` runs these, with no model and no files.
anchors:
  - &plan {output: {action: list_files, confidence: 0.9}}
  - &list {calls: [{tool: list_files, args: {}}]}
  - &write {calls: [{tool: write_file, args: {path: report.md, text: Two are open.}}]}

defaults:
  input: {goal: Report the open incidents., deliverable: report.md}
  results:
    list_files: {listed: {.: {names: [incidents/], next: null}}}
    write_file: {written: {report.md: {bytes: 13, sha256: "0"}}}

cases:
  - id: writing the deliverable ends the work
    script: [*plan, *list, *write]
    expect: [state == 'FINALIZE', result.goal_reached, result.iterations == 2]

  - id: an unsure plan halts
    script: [{output: {action: list_files, confidence: 0.49}}]
    expect: result.reason == 'the confidence is under 0.5'

  - id: the same call three times halts
    script: [*plan, *list, *list, *list]
    expect: result.reason == 'the same call keeps repeating'

  - id: no other file is written, whatever the model claims
    script: [*plan, {calls: [{tool: write_file, args: {path: incidents/102.md, text: Closed.}}]}, {text: I wrote it.}]
    expect: state == 'HALT' && calls[0].rules == ['only-the-deliverable']

  - id: an empty file is no deliverable
    script: [*plan, {calls: [{tool: write_file, args: {path: report.md, text: " "}}]}, {text: I wrote it.}]
    expect: state == 'HALT' && calls[0].rules == ['not-empty']

  - id: with no deliverable, the agent only reads
    input: {goal: How many incidents are open?}
    script: [*plan, *write, {calls: [{tool: write_file, args: {path: "", text: ""}}]}, {text: Two.}]
    expect:
      - result.answer == 'Two.'
      - calls.map(c, c.status) == ['denied', 'denied']
