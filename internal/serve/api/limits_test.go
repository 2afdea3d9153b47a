package api_test

import (
	"testing"

	"github.com/pawl/pawl/internal/core"
)

func TestLimitsAndAddedKeys(t *testing.T) {
	w := serve(t, 0)
	w.Drive()
	admin := w.token("root", "admin")
	w.Await(w.Begin("capped", `{"order": 1, "vendor": 42, "cents": 60.5}`), core.Succeeded)
	w.has(w.expect(200, admin, "GET /limits?machine=capped", ""), `"totals":[{"key":"42","used":60.5,"left":39.5}]`)
	w.has(w.expect(200, admin, "GET /limits?key=acme", ""), `"totals":[{"key":"acme","used":0,"left":100}]`)
	w.expect(404, admin, "GET /limits?machine=other", "")

	over := w.Begin("capped", `{"order": 2, "vendor": "42", "cents": 40}`)
	w.Await(over, core.Waiting)
	w.has(w.expect(422, admin, "POST /machines/capped/once", `{"tool": "pay", "keys": [2, [3]]}`), "key 2: ")
	w.has(w.expect(422, admin, "POST /machines/pay/once", `{"tool": "pay", "keys": [2]}`), "has no `once`")
	w.has(w.expect(200, admin, "POST /machines/capped/once", `{"tool": "pay", "keys": [1, "2"]}`), `{"added":1,"already":1}`)
	w.has(w.Await(over, core.Failed).Denied, "once:")
}
