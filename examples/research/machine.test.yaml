# `pawl test` runs these, which hold the machine to its routes, with no index. cases.yaml
# measures the tools' real answers.
defaults:
  input: {query: What did the barrage cost?}
  results:
    decompose:
      waves: 2
      ambiguities: []
      tasks:
        - {id: t1, kind: side, query: the barrage, wave: 1, after: []}
        - {id: t2, kind: comparison, query: its cost, wave: 2, after: [t1]}
    critique: {contradictions: [], gaps: [], weak: []}
    synthesize: {status: answered, answer: It cost 210 million., confidence: 0.9, provenance: [], retrieved: [],
      contradictions: [], gaps: [], ambiguities: [], sample: true, trace_id: t}

anchors:
  - &hit {docs: [a.md], quotes: [{doc: a.md, quote: It cost 210 million., offset: 0, match: 1}], lead: 1, missing: [], named: false, sample: true}
  - &miss {docs: [], quotes: [], lead: 0, missing: [barrage], named: false, sample: true}

cases:
  - id: a later wave is given what an earlier one found
    results:
      - {tool: search, args: {task: t1}, result: {t1: *hit}}
      - {tool: search, args: {task: t2}, result: {t2: *hit}}
    expect:
      - path == ['decompose', 'retrieve', 'retrieve', 'critique', 'synthesize', 'done']
      - calls[2].args.context == ['It cost 210 million.']

  - id: with no quote, there is nothing to critique
    results: {search: {t1: *miss, t2: *miss}}
    expect: state == 'done' && !('critique' in path)

  - id: a search is tried three times
    results: [{tool: search, error: the disk is gone}]
    expect: cause == 'failed' && calls[1].attempts == 3
