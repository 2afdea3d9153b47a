# `pawl test` runs these, with no model, git or sandbox. The rules can't object, as the states
# stand: they guard against a later edit.
anchors:
  - &failed {passed: false, problem: the check exited 1, output: want 0, tree: "", diff: ""}
  - &passed {passed: true, problem: "", output: "", tree: aa53b7d76019a0e6550142c24eee5a5b8d22ae55, diff: a diff}
  - &edit {output: {message: Ship for free, edits: [{path: shipping.sh, old: "495", new: "0"}]}}

defaults:
  input: {repo: sample-repo, task: Ship for free., files: [shipping.sh], checks: [[sh, test.sh]]}
  script: [*edit, *edit, *edit]
  results:
    sample: sample-repo
    read:
      base: {commit: f26d6d36582dd297e445c50172a88d777b3e0bc1, ref: refs/heads/main}
      files: [{path: shipping.sh, text: echo 495}]
      skipped: []
    check: *passed
    commit: {commit: d2287d5d6837c45f527dce9b6339b20f452a7c75, paths: [shipping.sh]}

cases:
  - id: the second attempt passes, and is the one that is committed
    results: [{tool: check, result: *failed}, {tool: check, result: *passed}]
    expect:
      - state == 'committed' && model_calls == 2
      - calls.filter(c, c.tool == 'commit').map(c, c.args.tree) == [data.checked.tree]

  - id: three failures commit nothing
    results: {check: *failed}
    expect: state == 'rolled_back' && !calls.exists(c, c.tool == 'commit')

  - id: an unusable reply and a slow check each use an attempt
    script: [{text: Trust me.}, *edit, *edit]
    results: [{tool: check, timeout: true}, {tool: check, result: *passed}]
    expect: state == 'committed' && size(data.failures) == 2

  - id: a repository that can't be read stops the run
    results: [{tool: read, error: it has uncommitted changes}]
    expect: state == 'stopped' && model_calls == 0
