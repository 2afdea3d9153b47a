package web

import (
	"net/http"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner/token"
)

func TestLimitsAndRivalsAreShown(t *testing.T) {
	f := newFixture(t)
	f.Await(f.Begin("capped", `{"order": 1, "vendor": "<b>acme", "cents": 60}`), core.Succeeded)
	first, second := f.Begin("capped", `{"order": 2, "vendor": "x", "cents": 101}`), f.Begin("capped", `{"order": 2, "vendor": "y", "cents": 101}`)
	f.Await(first, core.Waiting)
	f.Await(second, core.Waiting)
	session := f.session("judge", token.Approver)
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "also wanted by the waiting run "+string(first), "also wanted by the waiting run "+string(second), "this call needs 101")
	f.expect(f.send(session, "/machines/capped", nil), http.StatusOK, "All runs together", "<b>acme: 60 used, 40 left")
	f.expect(f.send(f.session("client", token.Starter), "/machines/capped", nil), http.StatusOK, "All runs together", "!acme")
}
