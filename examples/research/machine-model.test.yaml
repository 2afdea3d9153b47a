# `pawl test` runs these, with no model and no index.
anchors:
  - &quote {doc: a.md, quote: It cost 210 million., offset: 0, match: 1}
  - &draft {output: {answer: It cost 210 million., provenance: [{doc: a.md, quote: It cost 210 million.}]}}
  - &misquote {output: {answer: It was cheap., provenance: [{doc: a.md, quote: It was cheap.}]}}

defaults:
  input: {query: What did the barrage cost?}
  results:
    decompose: {waves: 1, ambiguities: [], tasks: [{id: t1, kind: side, query: the barrage, wave: 1, after: []}]}
    search: {t1: {docs: [a.md], quotes: [*quote], lead: 1, missing: [], named: false, sample: true}}
    critique: {contradictions: [], gaps: [], weak: []}
    synthesize: {status: answered, answer: It cost 210 million., confidence: 0.9, provenance: [*quote], retrieved: [a.md],
      contradictions: [], gaps: [], ambiguities: [], sample: true, trace_id: t}
    reflect: {ok: true, coverage: 1, problems: []}

cases:
  - id: a draft that quotes the evidence is the answer
    script: [*draft]
    expect: state == 'done' && result.answer == 'It cost 210 million.'

  - id: an invented quote is rejected
    script: [*misquote, *misquote, *misquote]
    expect: state == 'rejected' && !calls.exists(c, c.tool == 'reflect')

  - id: a draft that goes beyond its quotes gets one more try
    script: [*draft, *draft]
    results: {reflect: {ok: false, coverage: 0, problems: [{kind: unsupported, text: It cost 210 million., detail: no quote says so}]}}
    expect: state == 'rejected' && model_calls == 2

  - id: with no evidence, the model is not asked
    results:
      synthesize: {status: not_found, answer: "", confidence: 0, provenance: [], retrieved: [],
        contradictions: [], gaps: [], ambiguities: [], sample: true, trace_id: t}
    expect: state == 'nothing' && model_calls == 0
