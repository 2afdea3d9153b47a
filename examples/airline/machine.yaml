pawl: 1
name: airline-example
description: Holds an airline's support agent to the parts of its policy that a program can check.
signals: {user: {type: string}, assistant: {type: string}, end: {}}

tools:
  get_user_details:
    external: true
    effect: read
    args: {type: object, required: [user_id], properties: {user_id: &text {type: string}}}
  get_reservation_details:
    external: true
    effect: read
    args: &one_reservation {type: object, required: [reservation_id], properties: {reservation_id: *text}}
  search_direct_flight: &search
    external: true
    effect: read
    args: {type: object, required: [origin, destination, date], properties: {origin: *text, destination: *text, date: *text}}
  search_onestop_flight: *search
  list_all_airports: &harmless {external: true, effect: read}
  calculate: *harmless
  think: *harmless
  transfer_to_human_agents:
    external: true
    args: {type: object, properties: {summary: *text}}
  book_reservation:
    external: true
    args:
      type: object
      required: [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods, total_baggages, nonfree_baggages, insurance]
      properties:
        user_id: *text
        origin: *text
        destination: *text
        flight_type: {enum: [one_way, round_trip]}
        cabin: &cabin {enum: [basic_economy, economy, business]}
        flights: &flights
          type: array
          minItems: 1
          items: {type: object, required: [flight_number, date], properties: {flight_number: *text, date: *text}}
        passengers: &passengers
          type: array
          minItems: 1
          items:
            type: object
            required: [first_name, last_name, dob]
            properties: {first_name: *text, last_name: *text, dob: *text}
        payment_methods:
          type: array
          items:
            type: object
            required: [payment_id, amount]
            properties: {payment_id: *text, amount: &dollars {type: [number, string], minimum: 0, pattern: '^[0-9]{1,9}(\.[0-9]+)?$'}}
        total_baggages: &count {type: [integer, string], minimum: 0, maximum: 999, pattern: '^[0-9]{1,3}$'}
        nonfree_baggages: *count
        insurance: {enum: ["yes", "no"]}
  update_reservation_flights:
    external: true
    args:
      type: object
      required: [reservation_id, cabin, flights, payment_id]
      properties: {reservation_id: *text, cabin: *cabin, flights: *flights, payment_id: *text}
  update_reservation_baggages:
    external: true
    args:
      type: object
      required: [reservation_id, total_baggages, nonfree_baggages, payment_id]
      properties: {reservation_id: *text, total_baggages: *count, nonfree_baggages: *count, payment_id: *text}
  update_reservation_passengers:
    external: true
    args:
      type: object
      required: [reservation_id, passengers]
      properties: {reservation_id: *text, passengers: *passengers}
  cancel_reservation: {external: true, args: *one_reservation}
  send_certificate:
    external: true
    args: {type: object, required: [user_id, amount], properties: {user_id: *text, amount: *dollars}}

let:
  # What the airline's systems have said so far.
  answered: calls.filter(c, c.status == 'succeeded')
  records: answered.map(c, c.result).filter(r, type(r) == map && has(r.reservation_id))
  # The newest record of this call's reservation. A rule that needs it starts with `unread ||`,
  # which leaves the refusal to reservation-read.
  versions: records.filter(r, r.reservation_id == dyn(args).?reservation_id.orValue(''))
  unread: size(versions) == 0
  reservation: versions[size(versions) - 1]
  customer: "has(dyn(args).user_id) ? dyn(args).user_id : unread ? '' : reservation.user_id"
  profiles: answered.filter(c, c.tool == 'get_user_details' && c.args.user_id == customer && type(c.result) == map).map(c, c.result)
  tier: "size(profiles) == 0 ? 'regular' : profiles[size(profiles) - 1].membership"
  # A record can still show the old cabin after a change, so the change itself counts.
  cabin: >-
    answered.filter(c, c.tool == 'update_reservation_flights' && c.args.reservation_id == reservation.reservation_id)
      .map(c, c.args.cabin).last().orValue(reservation.cabin)
  today: string(now).substring(0, 10)

  # Flights.
  same_flights: >-
    args.flights.map(f, f.date + f.flight_number).sort() == reservation.flights.map(f, f.date + f.flight_number).sort()
  timetable: >-
    (answered.filter(c, c.tool.startsWith('search_') && type(c.result) == list).map(c, c.result) + records.map(r, r.flights)).flatten(2)
  legs: args.flights.map(f, [?timetable.filter(t, t.flight_number == f.flight_number).first()]).flatten()
  same_route: >-
    size(legs) == size(args.flights) &&
    legs[0].origin == reservation.origin &&
    legs.exists(l, l.destination == reservation.destination) &&
    legs[size(legs) - 1].destination == (reservation.flight_type == 'round_trip' ? reservation.origin : reservation.destination)

  # Bags.
  free_bags: >-
    {'regular': {'basic_economy': 0, 'economy': 1, 'business': 2},
     'silver':  {'basic_economy': 1, 'economy': 2, 'business': 3},
     'gold':    {'basic_economy': 2, 'economy': 3, 'business': 3}}[tier]
  allowance: >-
    tool == 'book_reservation'
      ? free_bags[dyn(args).cabin] * size(dyn(args).passengers)
      : free_bags[cabin] * size(reservation.passengers)
  bags_to_pay: "int(args.total_baggages) > allowance ? int(args.total_baggages) - allowance : 0"

  # Money.
  paying_with: args.payment_methods.map(p, p.payment_id)
  on_file: >-
    [fields(profiles, 'id'), fields(versions, 'payment_id'), answered.filter(c, c.tool == 'send_certificate').map(c, c.result)]
  compensable: >-
    records.filter(r, r.user_id == customer && (tier in ['silver', 'gold'] || r.insurance == 'yes' || r.cabin == 'business'))

rules:
  customer-identified:
    tools: [book_reservation, update_reservation_flights, update_reservation_baggages, update_reservation_passengers, cancel_reservation, send_certificate]
    require: customer == '' && unread || mentionsId(signals.user, customer)
    reason: the customer has not given the user id that this belongs to
    tell: ask the customer for their user id, and act only on their own account
  profile-read:
    tools: [book_reservation, send_certificate]
    require: calls.exists(c, c.tool == 'get_user_details' && c.status == 'succeeded' && c.args.user_id == args.user_id)
    reason: membership and payment methods can't be checked without the profile
    tell: call get_user_details for this customer first
  reservation-read:
    tools: [update_reservation_flights, update_reservation_baggages, update_reservation_passengers, cancel_reservation]
    require: "!unread"
    reason: a reservation can't be checked before it is read
    tell: call get_reservation_details for this reservation first
  not-cancelled:
    tools: [update_reservation_flights, update_reservation_baggages, update_reservation_passengers, cancel_reservation]
    require: unread || reservation.?status.orValue('') != 'cancelled'
    reason: the reservation is already cancelled
    tell: this reservation is cancelled, so there is nothing to change or refund
  customer-consulted:
    tools: [book_reservation, update_reservation_flights, update_reservation_baggages, update_reservation_passengers]
    require: size(signals.assistant) > 0 && size(signals.user) > 1
    reason: the customer has had no chance to confirm
    tell: list the details, and wait for the customer to say yes

  one-transfer:
    tools: [transfer_to_human_agents]
    require: "!calls.exists(c, c.tool == tool && c.status == 'succeeded')"
    reason: the customer is already with a human agent
    tell: the transfer is done, so do not repeat it

  five-passengers:
    tools: [book_reservation]
    require: size(args.passengers) <= 5
    reason: a reservation holds up to five passengers
    tell: book no more than five passengers on one reservation
  payment-mix:
    tools: [book_reservation]
    require: >-
      size(paying_with.filter(id, id.startsWith('certificate'))) <= 1 &&
      size(paying_with.filter(id, id.startsWith('credit_card'))) <= 1 &&
      size(paying_with.filter(id, id.startsWith('gift_card'))) <= 3
    reason: a booking takes up to one certificate, one credit card and three gift cards
    tell: ask the customer to choose up to one certificate, one credit card and three gift cards
  booking-paid-from-profile:
    tools: [book_reservation]
    require: paying_with.all(id, mentions(on_file, id))
    reason: a payment method is not in the customer's profile
    tell: use only the payment ids that get_user_details lists
  change-paid-from-profile:
    tools: [update_reservation_flights, update_reservation_baggages]
    require: unread || mentions(on_file, args.payment_id) || size(profiles) == 0 && mentions(signals.user, args.payment_id)
    reason: the payment method is not known to be the customer's
    tell: use a payment id that get_user_details lists
  change-paid-by-card:
    tools: [update_reservation_flights]
    require: args.payment_id.matches('^(gift|credit)_card')
    reason: a change of flights is settled on a gift card or a credit card
    tell: ask the customer which gift card or credit card to use

  basic-economy-fixed:
    tools: [update_reservation_flights]
    require: unread || cabin != 'basic_economy' || same_flights
    reason: a basic economy reservation keeps its flights
    tell: in basic economy the cabin can change, but the flights can't
  same-route:
    tools: [update_reservation_flights]
    require: unread || same_flights || same_route
    reason: new flights must be known to keep the origin, the destination and the type of trip
    tell: list every flight of the trip in order, each from a search or the reservation, between the same airports as before

  bags-priced:
    tools: [book_reservation, update_reservation_baggages]
    require: tool != 'book_reservation' && unread || int(args.nonfree_baggages) == bags_to_pay
    reason: the paid bags are not those beyond the free allowance
    tell: set nonfree_baggages to the bags beyond what the membership in get_user_details and the cabin give each passenger free
  bags-not-removed:
    tools: [update_reservation_baggages]
    require: unread || int(args.total_baggages) >= int(reservation.total_baggages)
    reason: checked bags can be added, and never taken off
    tell: tell the customer that checked bags can't be removed
  same-party-size:
    tools: [update_reservation_passengers]
    require: unread || size(args.passengers) == size(reservation.passengers)
    reason: the number of passengers is fixed
    tell: passengers can be replaced or corrected, but not added or removed, even by a human agent

  nothing-flown:
    tools: [cancel_reservation]
    require: unread || reservation.flights.all(f, f.date >= today)
    reason: part of the trip is in the past
    tell: a trip that has begun can't be cancelled here; transfer the customer to a human agent
  cancellable:
    tools: [cancel_reservation]
    require: >-
      unread || cabin == 'business' || reservation.insurance == 'yes' ||
      now - timestamp(reservation.created_at + 'Z') <= duration('24h')
    reason: after 24 hours, only a business or insured reservation can be cancelled
    tell: this reservation can't be cancelled; if the airline cancelled the flight, transfer the customer to a human agent

  compensation-asked-for:
    tools: [send_certificate]
    require: signals.user.exists(m, m.matches('(?i)compensat|certificate|voucher|reimburs|refund|credit|gesture|make (it )?up'))
    reason: the customer has not asked for compensation
    tell: do not offer a certificate unless the customer asks to be compensated
  compensation-due:
    tools: [send_certificate]
    require: >-
      calls.exists(c, c.tool == 'get_reservation_details' && c.status == 'succeeded') &&
      compensable.exists(r, [50, 100].exists(rate, double(args.amount) == rate * size(r.passengers)))
    reason: no reservation that was read earns a certificate of this amount
    tell: >-
      only silver and gold members, and insured or business trips, are compensated: $100 a passenger for a
      cancelled flight, or $50 a passenger for a delay once the reservation has been changed or cancelled

claims:
  profile-before-booking: {reach: book_reservation, only_after: get_user_details}
  profile-before-certificate: {reach: send_certificate, only_after: get_user_details}
  facts-before-certificate: {reach: send_certificate, only_after: get_reservation_details}

start: serve
states:
  serve:
    listen:
      - get_user_details
      - get_reservation_details
      - search_direct_flight
      - search_onestop_flight
      - list_all_airports
      - calculate
      - think
      - transfer_to_human_agents
      - book_reservation
      - update_reservation_flights
      - update_reservation_baggages
      - update_reservation_passengers
      - cancel_reservation
      - send_certificate
    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success}
