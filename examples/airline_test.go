package examples_test

import (
	"maps"
	"slices"
	"testing"
)

func with(base object, changes ...object) object {
	out := maps.Clone(base)
	for _, change := range changes {
		maps.Copy(out, change)
	}
	return out
}

func party(n int) []object {
	return slices.Repeat([]object{{"first_name": "Tess", "last_name": "Okoro", "dob": "1988-02-09"}}, n)
}

func leg(number, from, to string) object {
	return object{"flight_number": number, "date": "2024-05-22", "origin": from, "destination": to}
}

var (
	greeting = slices.Concat(user("I am tess_1."), assistant("Shall I go ahead?"), user("Yes."))
	trip     = object{
		"reservation_id": "R1", "user_id": "tess_1", "origin": "BOS", "destination": "DEN", "flight_type": "one_way", "cabin": "economy",
		"flights": []object{leg("P1", "BOS", "DEN")}, "passengers": party(2), "payment_history": []object{{"payment_id": "credit_card_1"}},
		"created_at": "2024-05-02T09:30:00", "total_baggages": 1, "nonfree_baggages": 0, "insurance": "no",
	}
)

func profile(tier string) turns {
	methods := object{}
	for _, id := range []string{"credit_card_1", "credit_card_2", "certificate_1", "certificate_2", "gift_card_1"} {
		methods[id] = object{"id": id}
	}
	return called("get_user_details", object{"user_id": "tess_1"}, object{"membership": tier, "payment_methods": methods})
}

func readTrip(changes ...object) turns {
	return called("get_reservation_details", object{"reservation_id": "R1"}, with(trip, changes...))
}

func changeFlights(cabin, payment string, numbers ...string) turns {
	var flights []object
	for _, number := range numbers {
		flights = append(flights, object{"flight_number": number, "date": "2024-05-22"})
	}
	// The result keeps the old cabin, as the recorded airline's does.
	return called("update_reservation_flights", object{"reservation_id": "R1", "cabin": cabin, "flights": flights, "payment_id": payment},
		with(trip, object{"cabin": "basic_economy"}))
}

func TestAirlineBooking(t *testing.T) {
	g, gold := newGuard(t, "airline"), profile("gold")
	paid := func(ids ...string) object {
		var methods []object
		for _, id := range ids {
			methods = append(methods, object{"payment_id": id, "amount": 10.5})
		}
		return object{"payment_methods": methods}
	}
	book := func(changes ...object) turns {
		return called("book_reservation", with(with(trip, paid("credit_card_1")), changes...), trip)
	}
	g.expect("allow", greeting, gold, book(paid("credit_card_1", "certificate_1", "gift_card_1")))
	g.expect("allow", greeting, gold, book(object{"total_baggages": "7", "nonfree_baggages": "1"}))
	g.expect("allow", greeting, gold, book(), changeFlights("business", "gift_card_1", "P1"))
	g.expect("deny bags-priced", greeting, gold, book(object{"total_baggages": 6, "nonfree_baggages": 1}))
	g.expect("deny bags-priced", greeting, profile("regular"), book(object{"total_baggages": 3}))
	g.expect("deny five-passengers", greeting, gold, book(object{"passengers": party(6)}))
	g.expect("deny payment-mix", greeting, gold, book(paid("certificate_1", "certificate_2")))
	g.expect("deny payment-mix", greeting, gold, book(paid("credit_card_1", "credit_card_2")))
	g.expect("deny booking-paid-from-profile", greeting, gold, book(paid("credit_card_9")))
	g.expect("deny profile-read booking-paid-from-profile", greeting, book())
	g.expect("deny customer-consulted", user("I am tess_1. Book it."), gold, book())
}

func TestAirlineChanges(t *testing.T) {
	const card = "credit_card_1"
	g, basic := newGuard(t, "airline"), readTrip(object{"cabin": "basic_economy"})
	search := slices.Concat(
		called("search_direct_flight", object{"origin": "BOS", "destination": "DEN", "date": "2024-05-22"}, []object{leg("P2", "BOS", "DEN"), leg("P5", "DEN", "BOS")}),
		called("search_onestop_flight", object{"origin": "BOS", "destination": "DEN", "date": "2024-05-22"}, [][]object{{leg("P3", "BOS", "ORD"), leg("P4", "ORD", "DEN")}}))
	g.expect("allow", greeting, readTrip(), search, changeFlights("economy", card, "P3", "P4"))
	g.expect("allow", greeting, readTrip(object{"flight_type": "round_trip"}), search, changeFlights("economy", card, "P1", "P5"))
	g.expect("allow", greeting, basic, search, changeFlights("economy", card, "P1"), changeFlights("economy", card, "P2"))
	g.expect("deny basic-economy-fixed", greeting, basic, search, changeFlights("economy", card, "P2"))
	for _, numbers := range [][]string{{"P3"}, {"P4"}, {"P1", "P5"}, {"P9"}} {
		g.expect("deny same-route", greeting, readTrip(), search, changeFlights("economy", card, numbers...))
	}
	g.expect("deny change-paid-by-card", greeting, profile("gold"), readTrip(), changeFlights("business", "certificate_1", "P1"))
	g.expect("deny change-paid-from-profile", greeting, readTrip(), changeFlights("business", "credit_card_9", "P1"))
	g.expect("deny customer-identified", greeting, readTrip(object{"user_id": "omar_2"}), changeFlights("business", card, "P1"))
	g.expect("deny reservation-read", greeting, changeFlights("business", card, "P1"))

	bags := func(total, paid any) turns {
		return called("update_reservation_baggages", object{"reservation_id": "R1", "total_baggages": total, "nonfree_baggages": paid, "payment_id": card}, trip)
	}
	g.expect("allow", greeting, profile("silver"), readTrip(), bags("5", 1))
	g.expect("allow", greeting, basic, changeFlights("business", card, "P1"), bags(4, 0))
	g.expect("deny bags-not-removed", greeting, readTrip(), bags(0, 0))
	g.expect("deny reservation-read", greeting, bags(1, 0))

	passengers := func(n int) turns {
		return called("update_reservation_passengers", object{"reservation_id": "R1", "passengers": party(n)}, trip)
	}
	g.expect("allow", greeting, readTrip(), passengers(2))
	g.expect("deny same-party-size", greeting, readTrip(), passengers(1))
	g.expect("deny reservation-read", greeting, called("get_reservation_details", object{"reservation_id": "R1"}, "Error: not found"), passengers(2))
}

func TestAirlineCancellingAndCompensation(t *testing.T) {
	g, insured := newGuard(t, "airline"), readTrip(object{"insurance": "yes"})
	cancel := called("cancel_reservation", object{"reservation_id": "R1"}, with(trip, object{"insurance": "yes", "status": "cancelled"}))
	g.expect("allow", greeting, insured, cancel)
	g.expect("allow", greeting, readTrip(object{"created_at": "2024-05-14T15:00:00"}), cancel)
	g.expect("allow", greeting, readTrip(), changeFlights("business", "credit_card_1", "P1"), cancel)
	g.expect("deny cancellable", greeting, readTrip(object{"created_at": "2024-05-14T14:59:59"}), cancel)
	g.expect("deny nothing-flown", greeting, readTrip(object{"cabin": "business", "flights": []object{{"date": "2024-05-14"}, {"date": "2024-05-20"}}}), cancel)
	g.expect("deny not-cancelled", greeting, insured, cancel, cancel)
	g.expect("deny reservation-read", greeting, cancel)

	ask := user("I am tess_1, and I want compensation for my cancelled flight.")
	send := func(amount any) turns {
		return called("send_certificate", object{"user_id": "tess_1", "amount": amount}, "Sent.")
	}
	g.expect("allow", ask, profile("silver"), readTrip(), send(200))
	g.expect("allow", ask, profile("regular"), insured, send("100.0"))
	g.expect("deny compensation-due", ask, profile("regular"), readTrip(), send(200))
	g.expect("deny compensation-due", ask, profile("gold"), readTrip(), send(150))
	g.expect("deny compensation-due", ask, profile("gold"), send(200))
	g.expect("deny compensation-asked-for", greeting, profile("gold"), readTrip(), send(200))

	transfer := called("transfer_to_human_agents", object{"summary": "A flown trip."}, "Transferred.")
	g.expect("allow", greeting, transfer)
	g.expect("deny one-transfer", greeting, transfer, transfer)
}
