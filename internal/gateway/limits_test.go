package gateway_test

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/token"
)

func TestTheLargestBody(t *testing.T) {
	s := newDesk(t, "").listen(roomy)
	app := s.token("app", token.Starter)
	largest := strings.Repeat(" ", 4<<20+64<<10-len(initialize)) + initialize
	if status, _ := s.send(t.Context(), app, "POST", " "+largest); status != 413 || len(s.opened) != 0 {
		t.Errorf("a byte too many gave %d, and made %d runs", status, len(s.opened))
	}
	if status, session := s.send(t.Context(), app, "POST", largest); status != 200 || session == "" {
		t.Errorf("the largest body gave %d, and the session %q", status, session)
	}
}

func TestTheLargestArguments(t *testing.T) {
	s := newDesk(t, "").listen(roomy)
	c := s.connect(s.token("app", token.Starter), "")
	text := strings.Repeat("x", 4<<20-len(`{"text":""}`))
	c.want("last", `{"text":"x`+text+`"}`, "error: the call was not made*limit of 4 MiB")
	s.wantCalls(0)
	c.want("last", `{"text":"`+text+`"}`, "last page")
	s.wantCalls(1)
}
