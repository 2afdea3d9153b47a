expect:
  shared: {if: has(labels.want), require: result == labels.want}
measures: {steps: size(path)}
classes:
  - {class: never, if: result.absent == 1}
  - {class: people, if: "'people' in unmet"}
  - {class: malformed, if: "calls.exists(c, c.outcome == 'invalid')"}
  - {class: timeout, if: "outcomes.exists(o, o.outcome == 'timeout')"}
  - {class: short, if: measures.steps == 2}
cases:
  - {id: real read, input: {go: once}, labels: {want: 7}, expect: data.seen == 7}
  - {id: shared/unclassified, input: {go: once}, labels: {want: 7}, results: {look: 8}}
  - {id: replaced, input: {go: once}, labels: {want: 7}, results: {look: 8}, expect: {shared: result == 8}}
  - {id: erring/unclassified, input: {go: once}, results: {look: 8}, expect: data.absent == 1}
  - {id: exact, input: {go: once}, results: {look: 9007199254740993}, expect: result == 9007199254740993}
  - {id: unfit/malformed, input: {go: once}, results: {look: seven}, expect: &ok status == 'succeeded'}
  - {id: unreadable/malformed, input: {go: once}, results: [{tool: look, malformed: <html>}], expect: *ok}
  - {id: slow/timeout, input: {go: once}, results: [{tool: look, timeout: true}], expect: *ok}
  - {id: down/short, input: {go: once}, results: [{tool: look, error: down}], expect: *ok}
  - id: backoff is skipped
    input: {go: patient}
    results: [{tool: look, error: down}, {tool: look, timeout: true}, {tool: look, result: 3}]
    expect: [retries == 2, result == 3, "calls.map(c, [c.attempts, c.result, c.error]) == [[3, 3, '']]"]
  - id: the last repeats
    input: {go: patient}
    results: [{tool: look, error: down}]
    expect: [retries == 3, cause == 'failed', error == 'down']
  - id: by arguments
    input: {go: each}
    results: [{tool: look, args: {n: 3}, result: 30}, {tool: look, args: {n: 2}, result: 20}, {tool: look, args: {n: 1}, result: 10}]
    labels: {want: [10, 20, 30]}
  - id: proposed calls
    input: {go: agent}
    script:
      - text: ""
      - usage: {input: 5, output: 2}
        calls: [{tool: pay, args: {cents: -50}}, {tool: wipe, args: {all: true}}, {tool: pay, args: {cents: -1}}, {tool: pay, args: {cents: 5}}]
    results: {pay: paid}
    expect:
      - calls.map(c, c.tool + ' ' + c.status) == ['pay denied', 'wipe denied', 'pay denied', 'pay succeeded']
      - calls.map(c, c.rules) == [['positive', 'sane'], [], ['positive'], []]
      - "calls[0].args.cents == -50 && calls[1].args.all && calls[3].args == {'cents': 5, 'account': 'main'}"
      - retries == 1 && model_calls == 2 && tokens == 7
  - id: descendants
    input: {go: children}
    results: [{tool: pay, error: busy}, {tool: pay, result: 1}]
    expect: [retries == 1, "calls.map(c, c.machine + ' ' + c.tool) == ['everything child', 'everything child', 'child pay', 'child pay']"]
  - {id: caught/unrecorded_write, input: {go: children}, expect: *ok}
  - {id: nobody, input: {go: pay}, expect: ["waiting == [{'kind': 'approval', 'tool': 'pay'}]", "calls[0].status == 'pending'"]}
  - {id: approved, input: {go: pay}, results: {pay: 1}, people: [&yes {approve: pay, as: ann, roles: [finance]}], expect: "calls[0].rules == ['large'] && result == 1"}
  - {id: ahead, input: {go: ahead}, results: {pay: 1}, people: [*yes], expect: "calls.map(c, c.state) == ['pay']"}
  - {id: rejected, input: {go: pay}, people: [reject], expect: "calls[0].status == 'denied' && cause == 'denied'"}
  - {id: expired, input: {go: pay}, people: [wait: 2h], expect: cause == 'timeout'}
  - {id: cancelled, input: {go: pay}, people: [cancel], expect: status == 'cancelled'}
  - {id: no role/people, input: {go: pay}, people: [approve]}
  - {id: spare/people, input: {go: pay}, results: {pay: 1}, people: [*yes, *yes]}
  - {id: other/people, input: {go: ship}, people: [approve]}
  - {id: unknown, input: {go: pay}, results: [{tool: pay, timeout: true}], people: [*yes], expect: "calls[0].status == 'unknown'"}
  - {id: resolved, input: {go: pay}, results: [{tool: pay, timeout: true}], people: [*yes, {resolve: succeeded, result: 4, roles: [finance]}], expect: "calls[0].result == 4"}
  - {id: signalled, input: {go: ship}, people: [{signal: shipped, payload: {by: air}}], expect: result.by == 'air'}
  - {id: unshipped, input: {go: ship}, people: [wait: 2d], expect: cause == 'timeout'}
