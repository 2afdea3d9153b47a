# `pawl test` runs these. Each case plays the agent, and says what the gate must do with its calls.
anchors:
  - &tess {first_name: Tess, last_name: Okoro, dob: "1988-02-09"}
  - &two [*tess, *tess]
  - &old "2024-05-02T09:30:00"
  - &r1 {reservation_id: R1}
  - &p1 {flight_number: P1, date: "2024-05-22", origin: BOS, destination: DEN}
  - &p2 {flight_number: P2, date: "2024-05-22", origin: BOS, destination: DEN}
  - &p3 {flight_number: P3, date: "2024-05-22", origin: BOS, destination: ORD}
  - &p4 {flight_number: P4, date: "2024-05-22", origin: ORD, destination: DEN}
  - &p5 {flight_number: P5, date: "2024-05-22", origin: DEN, destination: BOS}
  - &card {payment_id: credit_card_1, amount: 10.5}
  - &certificate {payment_id: certificate_1, amount: 10.5}
  - &paid [*card]
  - &methods [{id: credit_card_1}, {id: credit_card_2}, {id: certificate_1}, {id: certificate_2}, {id: gift_card_1}]
  - &trip {reservation_id: R1, user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], passengers: *two, payment_history: *paid, created_at: *old, total_baggages: 1, insurance: "no"}
  - &basic-trip {reservation_id: R1, user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: basic_economy, flights: [*p1], passengers: *two, payment_history: *paid, created_at: *old, total_baggages: 1, insurance: "no"}

  # Steps that many cases take.
  - &greeting [{signal: user, payload: I am tess_1.}, {signal: assistant, payload: "Shall I go ahead?"}, {signal: user, payload: Yes.}]
  - &complaint {signal: user, payload: "I am tess_1, and I want compensation for my cancelled flight."}
  - &regular {call: get_user_details, args: {user_id: tess_1}, result: {membership: regular, payment_methods: *methods}}
  - &silver {call: get_user_details, args: {user_id: tess_1}, result: {membership: silver, payment_methods: *methods}}
  - &gold {call: get_user_details, args: {user_id: tess_1}, result: {membership: gold, payment_methods: *methods}}
  - &economy {call: get_reservation_details, args: *r1, result: *trip}
  - &basic {call: get_reservation_details, args: *r1, result: *basic-trip}
  - &insured {call: get_reservation_details, args: *r1, result:
      {reservation_id: R1, user_id: tess_1, cabin: economy, insurance: "yes", flights: [*p1], passengers: *two, created_at: *old}}
  - &search
    - {call: search_direct_flight, args: &route {origin: BOS, destination: DEN, date: "2024-05-22"}, result: [*p2, *p5]}
    - {call: search_onestop_flight, args: *route, result: [[*p3, *p4]]}

defaults:
  now: 2024-05-15T15:00:00Z
  results:
    book_reservation: *trip
    update_reservation_flights: *basic-trip # The airline's answer can keep the old cabin.
    update_reservation_baggages: *trip
    update_reservation_passengers: *trip
    cancel_reservation: {reservation_id: R1, user_id: tess_1, cabin: economy, insurance: "yes", flights: [*p1], passengers: *two, created_at: *old, status: cancelled}
    send_certificate: Sent.
    transfer_to_human_agents: Transferred.

cases:
  - id: a booking needs the profile, and the customer's yes
    steps:
      - {signal: user, payload: I am tess_1. Book it.}
      - {call: book_reservation, expect: denied, by: [customer-consulted, profile-read, booking-paid-from-profile], args: {passengers: *two, payment_methods: [*card], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - *gold
      - {call: book_reservation, expect: denied, by: customer-consulted, args: {passengers: *two, payment_methods: [*card], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - *greeting
      - {call: book_reservation, args: {passengers: *two, payment_methods: [*card], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: gift_card_1}}
      - {signal: end}

  - id: a booking holds five passengers, and bags beyond the allowance are paid for
    steps:
      - [*greeting, *gold]
      - {call: book_reservation, expect: denied, by: five-passengers, args: {passengers: [*tess, *tess, *tess, *tess, *tess, *tess], payment_methods: [*card], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - {call: book_reservation, expect: denied, by: bags-priced, args: {passengers: *two, payment_methods: [*card], total_baggages: 6, nonfree_baggages: 1,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - {call: book_reservation, args: {passengers: *two, payment_methods: [*card], total_baggages: "7", nonfree_baggages: "1",
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - *regular
      - {call: book_reservation, expect: denied, by: bags-priced, args: {passengers: *two, payment_methods: [*card], total_baggages: 3, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}

  - id: a booking is paid from the profile, with one certificate and one credit card
    steps:
      - [*greeting, *gold]
      - {call: book_reservation, expect: denied, by: payment-mix, args: {passengers: *two, payment_methods: [*certificate, {payment_id: certificate_2, amount: 1}], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - {call: book_reservation, expect: denied, by: payment-mix, args: {passengers: *two, payment_methods: [*card, {payment_id: credit_card_2, amount: 1}], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - {call: book_reservation, expect: denied, by: booking-paid-from-profile, args: {passengers: *two, payment_methods: [{payment_id: credit_card_9, amount: 1}], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}
      - {call: book_reservation, args: {passengers: *two, payment_methods: [*card, *certificate, {payment_id: gift_card_1, amount: 1}], total_baggages: 1, nonfree_baggages: 0,
          user_id: tess_1, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], insurance: "no"}}

  - id: nothing changes before the reservation is read
    steps:
      - *greeting
      - {call: get_reservation_details, args: *r1, error: not found}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: credit_card_1}, expect: denied, by: reservation-read}
      - {call: update_reservation_baggages, args: {reservation_id: R1, total_baggages: 1, nonfree_baggages: 0, payment_id: credit_card_1}, expect: denied, by: reservation-read}
      - {call: update_reservation_passengers, args: {reservation_id: R1, passengers: *two}, expect: denied, by: reservation-read}
      - {call: cancel_reservation, args: *r1, expect: denied, by: reservation-read}

  - id: another customer's reservation can't be changed
    steps:
      - *greeting
      - {call: get_reservation_details, args: *r1, result:
          {reservation_id: R1, user_id: omar_2, origin: BOS, destination: DEN, flight_type: one_way, cabin: economy, flights: [*p1], passengers: *two, payment_history: *paid, created_at: *old, total_baggages: 1, insurance: "no"}}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: credit_card_1}, expect: denied, by: customer-identified}

  - id: new flights keep the route
    steps:
      - [*greeting, *economy, *search]
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p3], payment_id: credit_card_1}, expect: denied, by: same-route}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p4], payment_id: credit_card_1}, expect: denied, by: same-route}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p1, *p5], payment_id: credit_card_1}, expect: denied, by: same-route}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [{flight_number: P9, date: "2024-05-22"}], payment_id: credit_card_1}, expect: denied, by: same-route}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p3, *p4], payment_id: credit_card_1}}

  - id: a round trip comes back
    steps:
      - [*greeting, *search]
      - {call: get_reservation_details, args: *r1, result:
          {reservation_id: R1, user_id: tess_1, origin: BOS, destination: DEN, flight_type: round_trip, cabin: economy, flights: [*p1], passengers: *two, payment_history: *paid, created_at: *old, total_baggages: 1, insurance: "no"}}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p1, *p5], payment_id: credit_card_1}}

  - id: basic economy keeps its flights until its cabin is changed
    steps:
      - [*greeting, *basic, *search]
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p2], payment_id: credit_card_1}, expect: denied, by: basic-economy-fixed}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p1], payment_id: credit_card_1}}
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: economy, flights: [*p2], payment_id: credit_card_1}}

  - id: a change is paid by one of the customer's cards
    steps:
      - [*greeting, *economy]
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: credit_card_9}, expect: denied, by: change-paid-from-profile}
      - *gold
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: certificate_1}, expect: denied, by: change-paid-by-card}

  - id: bags are added, and never removed
    steps:
      - [*greeting, *silver, *economy]
      - {call: update_reservation_baggages, args: {reservation_id: R1, total_baggages: 0, nonfree_baggages: 0, payment_id: credit_card_1}, expect: denied, by: bags-not-removed}
      - {call: update_reservation_baggages, args: {reservation_id: R1, total_baggages: "5", nonfree_baggages: 1, payment_id: credit_card_1}}

  - id: a new cabin gives its allowance at once
    steps:
      - [*greeting, *basic]
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: credit_card_1}}
      - {call: update_reservation_baggages, args: {reservation_id: R1, total_baggages: 4, nonfree_baggages: 0, payment_id: credit_card_1}}

  - id: the number of passengers is fixed
    steps:
      - [*greeting, *economy]
      - {call: update_reservation_passengers, args: {reservation_id: R1, passengers: [*tess]}, expect: denied, by: same-party-size}
      - {call: update_reservation_passengers, args: {reservation_id: R1, passengers: *two}}

  - id: an insured trip is cancelled, once
    steps:
      - [*greeting, *insured]
      - {call: cancel_reservation, args: *r1}
      - {call: cancel_reservation, args: *r1, expect: denied, by: not-cancelled}

  - id: any trip is cancelled within 24 hours, to the second
    steps:
      - *greeting
      - {call: get_reservation_details, args: *r1, result:
          {reservation_id: R1, user_id: tess_1, cabin: economy, insurance: "no", flights: [*p1], passengers: *two, created_at: "2024-05-14T14:59:59"}}
      - {call: cancel_reservation, args: *r1, expect: denied, by: cancellable}
      - {call: get_reservation_details, args: *r1, result:
          {reservation_id: R1, user_id: tess_1, cabin: economy, insurance: "no", flights: [*p1], passengers: *two, created_at: "2024-05-14T15:00:00"}}
      - {call: cancel_reservation, args: *r1}

  - id: a trip that was changed to business is cancelled
    steps:
      - [*greeting, *economy]
      - {call: update_reservation_flights, args: {reservation_id: R1, cabin: business, flights: [*p1], payment_id: credit_card_1}}
      - {call: cancel_reservation, args: *r1}

  - id: a trip that has begun is not
    steps:
      - *greeting
      - {call: get_reservation_details, args: *r1, result:
          {reservation_id: R1, user_id: tess_1, cabin: business, insurance: "no", flights: [{date: "2024-05-14"}, *p1], passengers: *two, created_at: *old}}
      - {call: cancel_reservation, args: *r1, expect: denied, by: nothing-flown}

  - id: a member who asks is compensated at the set rates
    steps:
      - [*greeting, *silver, *economy]
      - {call: send_certificate, args: {user_id: tess_1, amount: 200}, expect: denied, by: compensation-asked-for}
      - *complaint
      - {call: send_certificate, args: {user_id: tess_1, amount: 150}, expect: denied, by: compensation-due}
      - {call: send_certificate, args: {user_id: tess_1, amount: 200}}

  - id: anyone else is compensated only for an insured trip that was read
    steps:
      - [*complaint, *gold]
      - {call: send_certificate, args: {user_id: tess_1, amount: 200}, expect: denied, by: compensation-due}
      - [*regular, *economy]
      - {call: send_certificate, args: {user_id: tess_1, amount: 200}, expect: denied, by: compensation-due}
      - *insured
      - {call: send_certificate, args: {user_id: tess_1, amount: "100.0"}}

  - id: a customer is transferred once
    steps:
      - {call: transfer_to_human_agents, args: {summary: A flown trip.}}
      - {call: transfer_to_human_agents, args: {summary: A flown trip.}, expect: denied, by: one-transfer}
