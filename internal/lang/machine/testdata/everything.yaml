pawl: 1
name: restock
description: Uses every key that a machine can have.
input:
  type: object
  properties:
    skus: {type: array, items: {type: string}}
model: ollama/small
budget: {steps: 50, model_calls: 2, tool_calls: 20, tokens: 9000, time: 1d12h}
data:
  rounds: {type: integer, default: 0}
  notes: {type: array, items: {type: string}, default: []}
  totals: {type: object, default: {}}
signals:
  delivered: {type: object, properties: {crates: {type: integer}}}
let:
  small: args.crates <= 10

tools:
  stock:
    description: Counts the crates of one product.
    effect: read
    http:
      method: GET
      url: https://stock.example/items/{sku}
      headers: {Accept: application/json, Authorization: {env: STOCK_TOKEN, prefix: "Bearer "}}
    args: {type: object, required: [sku], properties: {sku: {type: string}}}
    result: {type: integer}
    max_output_bytes: 1000
  order:
    exec: [./order, {arg: crates}, {args: skus}]
    env: [ORDER_TOKEN, {name: REGION, secret: false}, {name: MODE, value: bulk}]
    args:
      type: object
      required: [crates, skus]
      properties: {crates: {type: integer}, skus: {type: array}}
    bind: {skus: input.skus}
    once: [args.skus, data.rounds]
    failed_if: exit == 2
    reconcile: find
  find: {func: find_order}

rules:
  known: {tools: "*", require: principal.id != '', reason: somebody must answer for it, tell: sign in}
  large:
    tools: [order]
    require: small
    else: approve
    approval: {role: buyer, count: 2, expires: 7d, see: {crates: args.crates}}

start: count
states:
  count:
    description: One call for each product.
    call: stock
    each: input.skus
    args: {sku: item}
    concurrency: 4
    retry: {attempts: 3, backoff: 1s}
    timeout: 30s
    max_visits: 3
    save: counts
    next: plan
  plan:
    ask: Decide how many crates to order.
    model: openai/large
    see: {counts: data.counts}
    output: {required: [why], properties: {why: {type: string}, crates: {type: integer}}}
    require: last.result.crates >= 0
    max_input_chars: 10000
    max_output_tokens: 200
    save: plan
    append: {notes: last.result.why}
    choose: [clear, done]
    catch: failed
  clear:
    approve: order
    args: {crates: data.plan.crates}
    catch: {denied: failed, invalid: failed, failed: failed, timeout: failed, budget: failed}
    next: buy
  buy:
    parallel:
      order: {call: order, args: {crates: data.plan.crates}}
      check: {call: find}
    next: arrive
  arrive: {wait: {signal: delivered}, timeout: 30d, save: delivery, next: rest}
  rest: {wait: {timer: 1h}, next: tally}
  tally:
    set: {rounds: data.rounds + 1}
    merge: {totals: {crates: data.delivery.crates}}
    next:
      - {if: visits.count < 3, to: count}
      - done
  done: {end: success, result: {held: sum(data.counts)}}
  failed: {end: failure}
