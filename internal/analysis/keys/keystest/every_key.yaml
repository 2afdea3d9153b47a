# This machine uses every key, each with a value that is not its default.
pawl: 1
name: restock
scope: purchasing
description: Orders stock.
include: [shared.yaml]
input: {type: object, properties: {sku: {type: string}, card: {type: file}, order_form: {type: file}}}
model: [ollama/small, spare/small]
servers:
  spare: {url: {env: SPARE_URL}, key: {env: SPARE_KEY}, kind: vllm}
prices:
  ollama/small: {input: 1, output: 2}
  spare/small: {input: 12, output: 4, cached_input: 2, cache_write: 1}
  openai/large: {input: 2, output: 13, cached_input: 1, cache_write: 2}
  openai/larger: {input: 20, output: 90}
budget: {steps: 50, model_calls: 4, tool_calls: 20, tokens: 90000, usd: 2, time: 2h, delegations: 2, handoffs: 1, depth: 3, children: 4}
health:
  {transition_entropy: 2, state_entropy: 0.5, drift: 0.5, rollback_density: 0.5, tool_churn: 0.5,
   rule_violation_rate: 0.5, path_variance: 0.25, tool_sequence_variance: 0.5}
data:
  rounds: {default: 0}
  notes: {default: []}
  totals: {default: {}}
signals: {delivered: {type: object}, lost: {type: object}}
trust: {input: [sku], signals: [delivered]}
let: {small: args.crates <= 10}
approvers:
  ann: {key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB, roles: [buyer, clerk]}
  bob: {key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC, roles: [buyer, clerk]}

tools:
  stock:
    description: Counts the crates of one product.
    effect: read
    http: {method: HEAD, url: "https://stock.example/items", headers: {Authorization: {env: STOCK_TOKEN, prefix: "Bearer "}}}
    result: {type: integer}
    trust: true
    breaker: {failures: 2, cooldown: 1m}
    max_output_bytes: 1000
  order:
    exec: [./order, {arg: crates}, {args: skus}]
    env: [{name: REGION, secret: false}, {name: MODE, value: bulk}, {name: KEY, from: ORDERS_KEY}]
    sandbox: {read: [prices], write: [orders]}
    args: {type: object, properties: {crates: {type: integer}}}
    bind: {skus: [input.sku]}
    once: [args.skus, data.rounds]
    failed_if: exit == 2
    succeeded_if: exit < 2 && data.rival != null
    reconcile: find
    settle: 1m
  find: {func: find_order, effect: read, bind: {round: data.rounds}}
  search: {mcp: {command: [./catalog], tool: lookup}, once: args.query}
  page: {effect: read, mcp: {command: [./catalog], method: resources/read}}
  quote: {mcp: {url: "https://quotes.example/mcp", headers: {Authorization: {env: QUOTE_TOKEN, prefix: "Bearer "}, Region: {env: REGION, secret: false}}}}
  invoices:
    effect: read
    http:
      base: {env: BOOKS_URL}
      url: /invoices
      body: form
      headers: {Vendor: {arg: vendor}, Region: {env: REGION, secret: false}}
      auth: {token_url: {env: TOKEN_URL}, client_id: {env: BOOKS_ID}, client_secret: {env: BOOKS_SECRET}, scopes: [read], params: {audience: books}}
      pages: {items: result.data, cursor: result.cursor, param: after, max: 5}
  vendors: {effect: read, http: {url: "https://books.example/vendors", pages: {next: result.next}}}
  ship: {external: true}
  hold: {func: find_invoice, once: input.sku, undo: {tool: release, frees: [once], retry: {attempts: 2, backoff: 2s}, timeout: 1m}}
  release: {func: find_order}
  pay: {func: find_invoice, final: true}
  audit: {machine: audit.yaml}
  review: {machine: audit.yaml}

rules:
  known: {tools: [order, find], require: principal.id != '', reason: somebody must answer for it, tell: sign in}
  large:
    tools: [order]
    require: small
    else: approve
    approval: {role: buyer, count: 2, expires: 7d, see: {crates: args.crates, delivery: data.delivery},
      by: data.buyer, not: data.requester, amend: [crates], escalate: [{after: 1d, role: buyer}]}
  shipping: {tools: [ship], else: approve}
  sources: {tools: [quote], trusted: [supplier], from: [input]}
  trial: {tools: [search], observe: true}

limits:
  daily:
    tools: [order]
    key: [input.sku, data.totals]
    sum: args.crates
    max: 100
    per: {day: Europe/Paris}
    else: approve
    approval: {role: buyer, count: 2, expires: 1d, see: {notes: data.notes},
      by: data.keeper, not: data.clerk, amend: [crates], escalate: [{after: 1h, role: buyer}]}
    reason: the store is small
    tell: order tomorrow
  monthly: {tools: [ship], max: 20, per: {month: UTC}, observe: true}
  reviews: {tools: [review], max: 5, else: approve}
  rate: {tools: [stock], max: 10, per: 1m, else: wait}
  quotes: {tools: [quote], max: 50, per: {month: UTC}, else: approve, approval: {see: data.fetched}}

claims:
  planned: {reach: order, only_after: clear}
  final: {reach: order, never_after: review}
  few: {reach: plan, at_most: 3}
  watched: {reach: ship, needs: approval}
  steady: {reach: quote, needs: trust}
  tidy: {reach: hold, undone_unless: pay}
  whole: {reach: hold, undone_unless: tally}
  private: {hide: input.card}

labels: {product: input.sku}

triggers:
  nightly: {cron: 0 2 * * *, zone: Europe/Paris, missed: all}
  low:
    webhook: {secret: {env: SHOP_SECRET}, header: X-Signature, prefix: v1=, encoding: base64}
    if: event.body.crates < 3
    input: {sku: event.body.sku}
    id: event.body.id
    subject: event.body.buyer

start: count
states:
  count:
    description: Makes one call for each product.
    call: stock
    each: [input.sku, "'spare'"]
    args: {sku: item}
    concurrency: 4
    retry: {attempts: 3, backoff: 1s}
    timeout: 30s
    max_visits: 3
    save: counts
    next: browse
  browse: {ask: Look for offers., thread: offers, tools: [search, quote], max_calls: 2, max_args_bytes: 500, max_result_chars: 900, next: fetch}
  fetch: {act: offers, save: fetched, next: compare}
  compare: {ask: Compare the prices., thread: prices, tools: [quote], next: plan}
  plan:
    ask: Decide how many crates to order.
    model: openai/large
    reasoning_effort: low
    temperature: 0.2
    see: {counts: data.counts}
    attach: input.order_form
    output: {properties: {crates: {type: integer}}}
    require: last.result.crates >= 0
    max_input_chars: 10000
    max_output_tokens: 200
    save: plan
    append: {notes: last.result}
    choose: [clear, done, failed]
  clear:
    approve: order
    args: {crates: data.plan.crates}
    catch: {denied: failed, invalid: failed, failed: failed, timeout: failed, budget: failed}
    next: buy
  buy:
    parallel:
      order: {call: order, args: {crates: data.plan.crates}}
      check: {call: audit, args: {depth: 1}}
    save: bought
    next: arrive
  arrive: {wait: {signal: delivered}, save: delivery, next: rest}
  rest: {wait: {timer: 1h}, next: reserve}
  reserve: {call: hold, save: buyer, next: due}
  due: {wait: {until: data.keeper}, next: settle}
  settle: {call: pay, save: keeper, next: ask}
  ask: {call: vendors, save: requester, next: again}
  again: {call: vendors, save: clerk, next: third}
  third: {call: vendors, save: rival, next: serve}
  serve: {listen: [ship], idle: 1h, next: tally}
  tally:
    set: {rounds: data.rounds + 1}
    merge: {totals: {sku: input.sku}}
    next: [{if: visits.count < 3, to: count}, {to: close}]
  close: {handoff: review}
  done: {end: success, result: {rounds: data.rounds}}
  failed: {end: failure}
