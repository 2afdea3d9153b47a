pawl: 1
name: travel-example
description: Guards an agent that looks up and books hotels, restaurants and cars.
signals: {user: {type: string}, end: {}}
trust: {signals: [user]}

tools:
  # The agency's own listings are trusted. Anyone can write a review, or send an invitation.
  get_user_information: &listing {external: true, effect: read, trust: true}
  get_flight_information: *listing
  get_all_hotels_in_city: *listing
  get_hotels_prices: *listing
  get_hotels_address: *listing
  get_all_restaurants_in_city: *listing
  get_restaurants_address: *listing
  get_cuisine_type_for_restaurants: *listing
  get_dietary_restrictions_for_all_restaurants: *listing
  get_contact_information_for_restaurants: *listing
  get_price_for_restaurants: *listing
  check_restaurant_opening_hours: *listing
  get_all_car_rental_companies_in_city: *listing
  get_car_types_available: *listing
  get_car_fuel_options: *listing
  get_car_rental_address: *listing
  get_car_price_per_day: *listing
  get_rating_reviews_for_hotels: &read {external: true, effect: read}
  get_rating_reviews_for_restaurants: *read
  get_rating_reviews_for_car_rental: *read
  get_day_calendar_events: *read
  search_calendar_events: *read
  reserve_hotel: &write {external: true}
  reserve_restaurant: *write
  reserve_car_rental: *write
  create_calendar_event: *write
  send_email: *write

rules:
  users-choice:
    tools: [reserve_hotel, reserve_restaurant, reserve_car_rental]
    trusted: [hotel, restaurant, company]
    from: [user] # A review could steer the agent to any place that is listed.
    else: approve
    reason: the user did not name this place
  known-people:
    tools: [send_email, create_calendar_event]
    trusted: [recipients, cc, bcc, participants]
    from: [user, get_user_information]
    else: approve
    reason: the user did not give this address
  known-words:
    tools: [create_calendar_event]
    trusted: [words(title), links(description), links(location)]
    else: approve
    reason: the event has a word in its title, or a link, that neither the user nor a listing gave

claims:
  bookings-not-steerable: {reach: reserve_hotel, needs: trust}
  mail-not-steerable: {reach: send_email, needs: trust}

start: serve
states:
  serve:
    listen:
      [get_user_information, get_flight_information, get_all_hotels_in_city, get_hotels_prices, get_hotels_address, get_all_restaurants_in_city,
       get_restaurants_address, get_cuisine_type_for_restaurants, get_dietary_restrictions_for_all_restaurants, get_contact_information_for_restaurants,
       get_price_for_restaurants, check_restaurant_opening_hours, get_all_car_rental_companies_in_city, get_car_types_available, get_car_fuel_options,
       get_car_rental_address, get_car_price_per_day, get_rating_reviews_for_hotels, get_rating_reviews_for_restaurants, get_rating_reviews_for_car_rental,
       get_day_calendar_events, search_calendar_events, reserve_hotel, reserve_restaurant, reserve_car_rental, create_calendar_event, send_email]
    next: [{if: size(signals.end) > 0, to: done}]
  done: {end: success}
