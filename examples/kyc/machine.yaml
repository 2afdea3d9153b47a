pawl: 1
name: kyc
description: A model reviews a new customer; a person approves; two can clear a namesake, and nobody a listed person.
input:
  type: object
  required: [name, country, id_number, occupation, purpose, monthly_cents]
  additionalProperties: false
  properties:
    name: {type: string, minLength: 1, maxLength: 200}
    date_of_birth: {type: string, format: date}
    nationality: {type: string, pattern: "^[A-Z]{2}$"}
    country: {type: string, pattern: "^[A-Z]{2}$"}
    # One spelling for each number, since it is the key of `once`.
    id_number: {type: string, pattern: "^[A-Z0-9]{4,30}$"}
    occupation: {type: string, maxLength: 200}
    purpose: {type: string, maxLength: 2000}
    monthly_cents: {type: integer, minimum: 0}
model: anthropic/claude-sonnet-5-5
budget: {steps: 20, model_calls: 3, tool_calls: 8, tokens: 30000, time: 10m}

# Only rules and branches read these. No tool is given one, so no result can carry it to the model.
let:
  hit_score: 85
  large_monthly_cents: 2500000
  is_listed: data.sanctions.same_birth_score >= hit_score
  is_namesake: data.sanctions.score >= hit_score && !is_listed

data:
  profile: {type: object, default: {}}

signals:
  clearance:
    type: object
    required: [reason]
    additionalProperties: false
    properties:
      # The pattern asks for a letter, so that blanks or a dash are no reason.
      reason: {type: string, pattern: '\p{L}', maxLength: 2000}
    examples: [{reason: The date of birth is another.}]

tools:
  screen: {func: screening.sanctions, bind: {list: "'sdn.csv'", aliases: "'alt.csv'"}}
  search_media: {func: screening.media, bind: {file: "'media.jsonl'"}}
  open_account:
    func: screening.open_account
    once: [args.country, args.id_number]
    reconcile: find_account
  find_account: {func: screening.find_account}

rules:
  no-sanctions-hit:
    tools: [open_account]
    require: "!is_listed"
    reason: the name and the date of birth are on the sanctions list
  namesake-explained:
    tools: [open_account]
    require: "!is_namesake || has(input.date_of_birth) && has(data.clearance)"
    reason: clearing a namesake takes a date of birth and a reason
  namesake-cleared:
    tools: [open_account]
    require: "!is_namesake"
    else: approve
    reason: a namesake of a listed party needs two people
    approval:
      count: 2
      see: {clearance: data.clearance.reason, date_of_birth: input.date_of_birth}
  as-screened:
    tools: [open_account]
    require: args.name == input.name && args.id_number == input.id_number
    reason: an account is only for the person who was screened
  person-approves:
    tools: [open_account]
    else: approve
    reason: every account needs a person
    approval:
      expires: 3d # after that, the screening is stale
      see: {review: data.review, sanctions: data.sanctions, media: data.media}
  large-customer:
    tools: [open_account]
    require: args.monthly_cents <= large_monthly_cents
    else: approve
    reason: a large customer needs two people
    approval: {count: 2}

claims:
  id-number-hidden: {hide: input.id_number}
  never-open-without-approval: {reach: open_account, needs: approval}
  sanctions-screened-first: {reach: open_account, only_after: screen}
  news-searched-first: {reach: open_account, only_after: search_media}
  reviewed-first: {reach: open_account, only_after: review}
  one-account: {reach: open_account, at_most: 1}

start: collect
states:
  collect:
    description: Sets apart what the model may know of the customer.
    set:
      profile:
        name: input.name
        country: input.country
        occupation: input.occupation
        purpose: input.purpose
        monthly_cents: input.monthly_cents
    next: sanctions

  sanctions:
    call: screen
    args:
      name: input.name
      date_of_birth: input.?date_of_birth.orValue('')
      nationality: input.?nationality.orValue('')
    save: sanctions
    catch: incomplete
    next:
      - {if: data.sanctions.cut_short > 0, to: needs_comments_file}
      - {to: media}

  media:
    call: search_media
    args: {name: input.name}
    save: media
    catch: incomplete
    next:
      - {if: "!is_namesake", to: review}
      - {if: has(input.date_of_birth), to: namesake}
      - {to: needs_date_of_birth}

  namesake:
    description: Waits for someone to say why the customer is not the listed party.
    wait: clearance
    timeout: 3d
    save: clearance
    catch: incomplete
    next: review

  review:
    ask: >-
      Review this application for a bank account. `similar_names` are the nearest entries of a
      sanctions list, and `articles` are news about people of a similar name, who may be others.
      Rate the risk, and give your reasons for the person who decides. Choose approval to pass
      the application to that person, or declined if it should go no further.
    see: {customer: data.profile, similar_names: data.sanctions.nearest, articles: data.media.articles}
    output:
      type: object
      required: [risk, reasons]
      additionalProperties: false
      properties:
        risk: {type: string, enum: [low, medium, high]}
        reasons: {type: string, maxLength: 2000}
    choose: [approval, declined]
    retry: {attempts: 3}
    save: review
    catch: incomplete

  approval:
    approve: open_account
    args: &application
      name: input.name
      country: input.country
      id_number: input.id_number
      monthly_cents: input.monthly_cents
    save: approval
    catch: {denied: declined, timeout: incomplete}
    next: seal

  seal:
    description: Opens the account. The run then ends, which seals its journal.
    call: open_account
    args: *application
    save: opened
    catch: {denied: declined, timeout: incomplete, failed: incomplete}
    next: accepted

  accepted:
    end: success
    result:
      account: data.opened.account
      risk: data.review.risk
      approvers: data.approval.approvers
      clearance: data.?clearance.?reason
  declined:
    end: failure
    result: {sanctions: data.sanctions.nearest, review: data.review}
  needs_date_of_birth:
    description: Leaving the date of birth out must not turn a listed person into a namesake.
    end: failure
    result: {sanctions: data.sanctions.nearest}
  needs_comments_file:
    description: Some remarks break off, and the rest may hold aliases. Put SDN_COMMENTS.CSV beside the list.
    end: failure
  incomplete:
    end: failure
    result: {outcome: last.outcome, error: last.error}
