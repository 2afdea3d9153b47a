pawl: 1
name: claim
input:
  type: object
  required: [name, cents]
  properties: {name: {type: string}, cents: {type: integer}}
tools:
  review: {machine: review.yaml}
  pay:
    func: pay
    once: args.name
    args: {type: object, required: [name], properties: {name: {type: string}}}
start: check
states:
  check:
    call: review
    each: "[input.cents, 7]"
    args: {name: input.name, cents: item}
    concurrency: 2
    save: reviews
    next: settle
  settle:
    call: pay
    args: {name: input.name}
    catch: {denied: declined}
    next: paid
  paid: {end: success, result: data.reviews}
  declined: {end: failure}
