package web

import (
	"net/http"
	"testing"

	"github.com/pawl/pawl/internal/runner/token"
)

func TestTriggersAreShown(t *testing.T) {
	f := newFixture(t)
	f.expect(f.send(f.session("ann", token.Viewer), "/machines/idle", nil), http.StatusOK,
		"at 0 9 29 2 * in Europe/Paris", "-02-29 09:00 CET", "signed with POKE_SECRET, if event.body.tag != '<b>'", "POST /api/v1/machines/idle/triggers/poke")
}
