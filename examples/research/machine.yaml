pawl: 1
name: research
description: Answers a question from indexed documents, in verbatim quotes and with no model.
input:
  type: object
  required: [query]
  properties: {query: {type: string, maxLength: 10000}}
budget: {steps: 20, tool_calls: 100, time: 10m}

data:
  found: {type: object, default: {}} # by task
  review: {type: object, default: {contradictions: [], gaps: [], weak: []}}

let:
  nothing_to_search_for: size(data.plan.tasks) == 0
  more_waves: visits.retrieve < data.plan.waves
  nothing_to_critique: data.found.all(task, size(data.found[task].quotes) == 0)

tools:
  decompose: {func: research.decompose}
  search: {func: research.search, bind: {sample: "'corpus'"}}
  critique: {func: research.critique}
  synthesize: {func: research.synthesize}

claims:
  answer-from-synthesis: {reach: done, only_after: "tool:synthesize"}

start: decompose
states:
  decompose:
    call: decompose
    args: {query: input.query}
    save: plan
    next:
      - {if: nothing_to_search_for, to: synthesize}
      - {to: retrieve}

  retrieve:
    description: Each visit runs one wave, the tasks whose dependencies are done, side by side.
    call: search
    each: data.plan.tasks.filter(t, t.wave == visits.retrieve)
    concurrency: 4
    args:
      task: item.id
      query: item.query
      whole: "size(data.plan.tasks) > 1 ? input.query : ''"
      context: item.after.map(t, data.found[t].quotes[?0].quote.orValue(''))
    retry: {attempts: 3, backoff: 200ms}
    timeout: 30s
    merge: {found: last.result}
    next:
      - {if: more_waves, to: retrieve}
      - {if: nothing_to_critique, to: synthesize}
      - {to: critique}

  critique:
    call: critique
    args: {tasks: data.plan.tasks, found: data.found}
    save: review
    next: synthesize

  synthesize:
    call: synthesize
    args: {plan: data.plan, found: data.found, review: data.review}
    save: answer
    next: done

  done: {end: success, result: data.answer}
